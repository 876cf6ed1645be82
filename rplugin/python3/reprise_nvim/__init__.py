"""The remote plugin of reprise.nvim. pynvim's host finds the plugin class here."""

from reprise_nvim.editor.plugin import Plugin

__all__ = ["Plugin"]
