"""Snapshots of a working folder, kept in a private git repository. Start at `engine`."""
