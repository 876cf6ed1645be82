"""The entry point. A command imports only what it needs, since imports are most of its time."""

import argparse
import gc
import os
import sys
from pathlib import Path

from reprise_nvim.cli import arguments, output
from reprise_nvim.model.errors import RepriseError

FAILED, INTERRUPTED = 2, 130


def main() -> None:
    gc.disable()  # imports make little garbage, and only the server lives long
    given = arguments.parse(sys.argv[1:])
    try:
        code = _run(given)
        gc.freeze()  # or the exit would go through every object
        sys.exit(code)
    except (RepriseError, OSError) as error:
        output.tell(str(error))
        sys.exit(FAILED)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)


def _run(given: argparse.Namespace) -> int:
    data_dir = _data_dir(given.data_dir)
    if given.command == "mcp":
        return _serve(data_dir, given)
    if given.command == "search":
        from reprise_nvim.cli.search import run
    elif given.command in ("running", "stop"):
        from reprise_nvim.cli.running import run
    elif given.command == "show":
        from reprise_nvim.cli.show import run
    else:
        from reprise_nvim.cli.blame import run
    if given.data_dir is not None and not data_dir.is_dir():
        raise RepriseError(f"--data-dir: {data_dir} is not a folder.")
    return output.write(run(data_dir, given), as_json=given.json)


def _data_dir(named: str | None) -> Path:
    """By default, what Neovim makes of `stdpath("data") .. "/reprise"`."""
    variable = os.environ.get
    home = variable("XDG_DATA_HOME") or "~/.local/share"
    default = os.path.join(home, variable("NVIM_APPNAME") or "nvim", "reprise")
    folder = named or variable("REPRISE_DATA_DIR") or default
    return Path(os.path.abspath(os.path.expanduser(folder)))


def _serve(data_dir: Path, given: argparse.Namespace) -> int:
    from reprise_nvim.cli.recall import Recall

    try:
        from reprise_nvim.cli.server import serve
    except ImportError as error:
        raise RepriseError(
            f"{sys.executable} lacks the MCP SDK, version 2 ({error}). Run :Reprise install in "
            "Neovim; or, if that Python is your own, install the plugin's requirements.txt into it."
        ) from error
    gc.freeze()
    gc.enable()
    if sys.stdin.isatty():
        output.tell("this is a server, for an agent to start. See `reprise mcp --help`.")
    serve(Recall(data_dir, given.project or os.getcwd(), given.session))
    return 0
