"""The conformance suite: pytest modules that run on the current device."""
