"""All sessions, open or not: searching, organising, and syncing with the agents."""
