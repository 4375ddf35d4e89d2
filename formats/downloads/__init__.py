"""The standard data sets and models that are fetched by name."""
