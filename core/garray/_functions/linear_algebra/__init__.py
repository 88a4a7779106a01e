"""The linear algebra of the main namespace."""
