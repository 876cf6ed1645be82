"""The use cases: draft, send, restore, list and the rest."""
