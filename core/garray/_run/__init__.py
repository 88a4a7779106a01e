"""Running: bind a plan to sizes and memory; compile, allocate, launch and commit; recover from a failure."""
