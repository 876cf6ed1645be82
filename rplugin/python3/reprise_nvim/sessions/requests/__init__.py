"""What a session does about the requests of its agent."""
