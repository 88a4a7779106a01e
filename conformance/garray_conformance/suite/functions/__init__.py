"""Each of NumPy's functions against NumPy's own."""
