"""Runs real agents offline, against a model stub, where only loopback exists."""
