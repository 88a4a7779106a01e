"""Reverse-mode gradients of whatever a function records on the tape.

`recording` notes a step for each entry that depends on the arguments, and `residuals` keeps the values that those steps
will need. The backward pass takes the steps last first, and adds up `adjoints` with ordinary entries.
"""
