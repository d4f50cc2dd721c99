"""The rest of NumPy's functions, built from the basics."""
