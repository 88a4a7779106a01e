"""NumPy's functions, a module for each family, composed from `garray._array` so that they fuse on every backend."""
