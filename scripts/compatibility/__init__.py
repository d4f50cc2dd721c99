"""Writes docs/compatibility.md."""
