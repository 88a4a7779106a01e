"""Record: each device's tape of pending instructions, the storages that they name, and running them."""
