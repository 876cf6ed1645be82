"""The remote plugin of reprise.nvim. pynvim's host finds the plugin class here.

The class is imported on demand, or `reprise-nvim` would load pynvim before each start of Neovim.
"""


def __dir__() -> list[str]:
    return ["Plugin"]


def __getattr__(name: str) -> type:
    if name != "Plugin":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from reprise_nvim.editor.plugin import Plugin

    return Plugin
