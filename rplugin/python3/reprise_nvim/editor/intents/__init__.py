"""Importing these modules registers their intents."""

from reprise_nvim.editor.intents import agents, history, prompts, review, sessions

__all__ = ["agents", "history", "prompts", "review", "sessions"]
