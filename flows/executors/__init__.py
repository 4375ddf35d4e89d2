"""Where shards run: in this process and its helpers, or as Prefect tasks on a Dask cluster."""
