"""Universal functions: the class, and its methods."""
