"""Prefect tasks. Each is one shard's work: read, compute, commit."""
