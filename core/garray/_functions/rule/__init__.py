"""What is not ours goes to NumPy: one rule, in front of every public function."""
