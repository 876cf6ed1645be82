"""The remote plugin: the only code that imports pynvim."""
