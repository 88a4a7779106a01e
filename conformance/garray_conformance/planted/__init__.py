"""The suite's own test: faults are planted in a device over NumPy, and the suite must catch each."""
