"""`garray.scipy` against SciPy."""
