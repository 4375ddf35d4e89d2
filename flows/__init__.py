"""Prefect flows, and the server and Dask cluster that they run on."""
