"""Arrays to and from files and dataframes."""

from shoal.array._storage._store import store

__all__ = ["store"]
