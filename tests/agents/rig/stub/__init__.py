"""A stand-in for the model APIs that the four agents call."""
