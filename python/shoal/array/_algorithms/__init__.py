"""Blocked algorithms: products, linear algebra, transforms, and functions that see their neighbours."""
