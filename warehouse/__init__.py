"""Parquet parts, the views over them and the published DuckDB file."""
