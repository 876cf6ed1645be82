"""The `reprise-nvim` command: Neovim, with the plugin ready on this interpreter."""

import os
import site
import sys
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent


def runtime_path() -> Path:
    """The folder that holds lua/, plugin/ and doc/: inside a wheel, or around a checkout."""
    bundled = PACKAGE / "runtime"
    return bundled if bundled.is_dir() else PACKAGE.parents[2]


def vim_string(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def startup_arguments() -> list[str]:
    folder = vim_string(str(runtime_path()).replace(",", r"\,") + ",")
    add_to_runtimepath = f"let &runtimepath = {folder} .. &runtimepath"
    before_config = add_to_runtimepath
    # The host runs isolated, blind to `pip install --user`. There, the plugin finds its own Python.
    if not PACKAGE.is_relative_to(Path(site.getusersitepackages()).resolve()):
        before_config += f" | let g:reprise_python = {vim_string(sys.executable)}"
    # lazy.nvim resets 'runtimepath', which drops the folder before plugins are loaded.
    after_config = (
        f"if !exists('g:loaded_reprise') | {add_to_runtimepath}"
        " | runtime plugin/reprise.lua | endif"
    )
    return ["--cmd", before_config, "-c", after_config]


def main() -> None:
    arguments = sys.argv[1:]
    if arguments == ["--runtimepath"]:
        print(runtime_path())
        return
    try:
        os.execvp("nvim", ["nvim", *startup_arguments(), *arguments])
    except OSError as error:
        sys.exit(
            f"reprise-nvim: cannot start nvim ({error.strerror}). Put Neovim 0.11 or newer on PATH."
        )
