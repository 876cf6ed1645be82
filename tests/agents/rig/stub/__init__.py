"""A stand-in for the model APIs that the agents call."""
