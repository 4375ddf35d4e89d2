"""Where a run's images come from, when it is not a folder or a file that one process reads."""
