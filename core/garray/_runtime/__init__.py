"""Finding backends, choosing devices, and reporting on them."""
