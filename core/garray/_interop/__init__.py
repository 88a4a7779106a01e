"""Living with other libraries: NumPy's dispatch, and memory that is shared without a copy."""
