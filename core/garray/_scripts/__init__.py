"""`garray run` and `%load_ext garray`: programs written for NumPy, run on garray with no edit."""
