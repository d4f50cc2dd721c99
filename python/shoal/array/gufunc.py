"""Generalised ufuncs. As an attribute of `shoal.array`, this name is the class and not the module."""

from shoal.array._algorithms._gufunc import apply_gufunc, as_gufunc, gufunc

__all__ = ["apply_gufunc", "as_gufunc", "gufunc"]
