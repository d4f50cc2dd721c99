"""Clients of other engines' clusters. Shoal plans and computes; the engine moves, stores and recovers."""
