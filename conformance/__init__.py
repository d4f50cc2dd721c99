"""Dask's own tests, run against Shoal."""
