"""What turns did to the files: recording, comparing and undoing it."""
