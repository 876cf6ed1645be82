"""What the command accepts, and its help."""

import argparse
import os
import re
from collections.abc import Sequence

from reprise_nvim.model.version import VERSION

SHOWN = 20
"""Rows in a search for a person, unless it names a limit."""

_ABOUT = "Search and read the conversations that reprise.nvim has stored. It needs no Neovim."
_EXAMPLES = """\
examples:
  reprise search retry backoff
  reprise show 3f9a1c07 --turn 2
  reprise blame src/client.py:42
  reprise running
  claude mcp add reprise -- reprise mcp

`reprise COMMAND --help` has more. To start Neovim with the plugin, run reprise-nvim.
"""
_EXIT_CODES = """
exit codes:
  0  done
  1  nothing was found
  2  wrong arguments, or the store or a file cannot be read
"""
_SEARCH = """\
examples:
  reprise search OverflowError
  reprise search --all --agent codex why do we retry twice
  reprise search -- --force
  reprise search --json parser | jq -r '.[].title'
"""
_SHOW = """\
examples:
  reprise show 3f9a1c07 | less
  reprise show 3f9a1c07 --turn 2-4
  reprise show --json 3f9a1c07 > conversation.json
"""
_BLAME = """\
examples:
  reprise blame src/client.py
  reprise blame src/client.py:42
  reprise blame --sessions src/client.py
"""
_RUNNING = """\
It exits with 0 also if nothing runs.

examples:
  reprise running
  reprise running --json | jq -r '.[] | select(.state == "waiting") | .title'
"""
_STOP = """\
A stopped turn is marked as cut off, and can be undone. Its queued prompts are kept, not sent.

examples:
  reprise stop 3f9a1c07
  reprise stop
"""
_MCP = """\
Its tools are search_history, read_session and sessions_for_file. They change no conversation.
An agent that has them can read any other agent's prompts and answers in the same project.
Commands, their output, attachments and the text of git-ignored files are withheld.

examples:
  claude mcp add --scope user reprise -- reprise mcp
  codex mcp add reprise -- reprise mcp
"""


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = _parser()
    parsed, rest = parser.parse_known_args(arguments)
    # argparse leaves over the words that follow an option which follows a word.
    end = rest.index("--") if "--" in rest else len(rest)
    if parsed.command == "search" and not any(word.startswith("-") for word in rest[:end]):
        parsed.words += rest[:end] + rest[end + 1 :]
    elif rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    if parsed.command is None:
        parser.exit(2, parser.format_help())
    return parsed


def _parser() -> argparse.ArgumentParser:
    raw = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(
        prog="reprise", description=_ABOUT, epilog=_EXAMPLES + _EXIT_CODES, formatter_class=raw
    )
    parser.add_argument("--version", action="version", version=f"reprise {VERSION}")
    _add_data_dir(parser, None)
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", title="commands")

    def command(name: str, does: str, examples: str, json: str = "") -> argparse.ArgumentParser:
        made = commands.add_parser(
            name, help=does, description=does, epilog=examples + _EXIT_CODES, formatter_class=raw
        )
        _add_data_dir(made, argparse.SUPPRESS)
        if json:
            made.add_argument("--json", action="store_true", help=f"print {json}")
        return made

    add = command(
        "search", "Find conversations by their words.", _SEARCH, "the rows of Lua's sessions()"
    ).add_argument
    add("words", nargs="*", metavar="WORD", help="with none, the newest are listed")
    add("--all", action="store_true", help="search every project")
    add("--project", type=_folder, metavar="DIR", help="search its project, not the current one")
    add("--agent", metavar="NAME", help="only this agent's sessions")
    add("--limit", type=_count, metavar="N", help=f"at most N (default: {SHOWN}; all with --json)")

    add = command(
        "show", "Print a conversation as Markdown.", _SHOW, "what :Reprise export writes as JSON"
    ).add_argument
    add("session", metavar="SESSION", help="its id, or the start of it")
    add("--turn", type=_turns, metavar="N[-M]", help="only these turns, counted from 1")

    add = command(
        "blame", "Say which turn wrote each line of a file.", _BLAME, "JSON, with null for unknown"
    ).add_argument
    add(
        "file",
        metavar="FILE[:LINE]",
        help="the file as it is on disk; FILE:LINE:COLUMN works too",
    )
    add("--sessions", action="store_true", help="list the conversations that changed it")

    command("running", "List the sessions at work, in any Neovim or in none.", _RUNNING, "JSON")

    add = command(
        "stop", "Cut off running sessions.", _STOP, "those that were stopped"
    ).add_argument
    about = "its id, or the start of it; with none, all that `running` lists"
    add("sessions", nargs="*", type=_id, metavar="SESSION", help=about)

    add = command("mcp", "Serve a project's history to an agent, over stdio.", _MCP).add_argument
    add("--project", type=_folder, metavar="DIR", help="serve its project, not the current one")
    add("--session", metavar="ID", help="the session that asks, which is left out")
    return parser


def _add_data_dir(parser: argparse.ArgumentParser, default: str | None) -> None:
    where = "the plugin's data_dir (default: $REPRISE_DATA_DIR, or where Neovim keeps it)"
    parser.add_argument("--data-dir", metavar="DIR", default=default, help=where)


def _folder(text: str) -> str:
    if not os.path.isdir(path := os.path.expanduser(text)):
        raise argparse.ArgumentTypeError(f"{text} is not a folder")
    return os.path.abspath(path)


def _id(text: str) -> str:
    if not text:  # as from an unset variable, which must not come to mean all
        raise argparse.ArgumentTypeError("expected a session's id, not an empty string")
    return text


def _count(text: str) -> int:
    if not re.fullmatch("[1-9][0-9]{0,8}", text):
        raise argparse.ArgumentTypeError(f"expected a number from 1 to 999999999, not {text!r}")
    return int(text)


def _turns(text: str) -> tuple[int, int]:
    first, dash, last = text.partition("-")
    turns = _count(first), _count(last if dash else first)
    if turns[0] > turns[1]:
        raise argparse.ArgumentTypeError(f"{text} ends before it begins")
    return turns
