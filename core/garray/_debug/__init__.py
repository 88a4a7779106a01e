"""Debugging aids. Each attaches to the tapes only while it is on, so recording pays nothing for it otherwise."""
