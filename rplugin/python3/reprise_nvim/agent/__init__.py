"""Agent processes and the ACP connection to them."""
