"""Is this device right (`suite`), and how fast is it (`bench`)?"""
