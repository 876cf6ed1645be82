"""Git worktrees that we make for sessions. All of it blocks: call it off the event loop."""
