"""Compiles a hot loop or function to C, with Python's meaning. `docs/architecture.md` has the outline."""
