"""Conversations as plain data. No I/O and no pynvim."""
