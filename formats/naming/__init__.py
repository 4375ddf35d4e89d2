"""Images' ids, and matching them between files and folders."""
