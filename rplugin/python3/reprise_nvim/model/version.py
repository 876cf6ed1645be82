"""The plugin's version. A plugin manager installs no package whose metadata would have it."""

VERSION = "0.2.0"
