"""Entries as lines and marks, and the patches that keep a buffer up to date."""
