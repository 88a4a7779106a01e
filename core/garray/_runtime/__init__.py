"""Finding backends, choosing and claiming devices, and the accounts of their memory."""
