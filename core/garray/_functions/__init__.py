"""NumPy's functions, in the sections of its reference, composed from `garray._array` so that they fuse everywhere."""
