"""The SQLite store, which every Neovim of the user shares."""
