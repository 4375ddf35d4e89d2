"""Each module's `run(data, scale)` returns rows that set a time beside a baseline's from the same run."""
