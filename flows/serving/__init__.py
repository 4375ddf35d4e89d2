"""The Prefect server, its deployments and its UI, and running a flow under it."""
