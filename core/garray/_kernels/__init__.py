"""`@garray.kernel`: a Python function, translated to a `Procedure` and run at every index of a space."""
