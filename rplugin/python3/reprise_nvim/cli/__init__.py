"""The `reprise` command: the history without Neovim, for people and for agents."""
