"""The array, and the few primitives from which every NumPy function is composed."""
