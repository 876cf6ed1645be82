"""The libraries that drawing needs. They take long to import, so that waits until they are used."""

import functools
import gc
import importlib
from importlib.util import find_spec

_PACKAGES = {
    "markdown_it": "markdown-it-py",
    "pygments": "pygments",
    "pyte": "pyte",
    "wcwidth": "wcwidth",
}


@functools.cache
def missing() -> list[str]:
    """The `python` option can name an interpreter that was set up for an earlier version."""
    return [package for module, package in _PACKAGES.items() if not find_spec(module)]


def load_ahead() -> None:
    """So that the first answer does not wait. Blocks, so call it in a thread."""
    importlib.import_module("reprise_nvim.view.markdown.flow")
    gc.freeze()  # or each full collection would walk all that was imported
