"""Whether git, and not the agent, may have written some of what changed during a turn."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from reprise_nvim.checkpoints.ignore import head_log
from reprise_nvim.model.entries import ToolCall
from reprise_nvim.store.projects import upwards

_BRINGS = re.compile(
    r"""\bgit(?:\s+-[Cc]\s+(?:"[^"]*"|'[^']*'|\S+)|\s+--\S+)*\s+
    (?: (?:checkout|switch)(?!(?:\s+-q)?\s+-[bBcC]\s) | stash(?!\s+(?:list|show))
      | reset\s[^;&|\n]*--(?:hard|merge|keep) | restore(?!\s+--staged\s+[^-\s])
      | pull | merge | rebase | cherry-pick | revert | am | clone | submodule | worktree\s+add
      | show\s[^;&|\n]*\s> )(?![\w-])""",
    re.VERBOSE,
)
_MOVE = re.compile(
    rb"^(\w+) (\w+) [^\t\n]* (\d+) [-+]\d+\t(?!commit(?: \((?:amend|initial)\))?:)", re.MULTILINE
)


def by_command(calls: Iterable[ToolCall]) -> bool:
    """Some of these leave no trace in git's log."""
    commands = (call.command or call.title * (call.action == "execute") for call in calls)
    return any(map(_BRINGS.search, commands))


def by_moving_head(files: Iterable[str], since: float, until: float) -> bool:
    """Whether a repository that holds one of them went to a commit other than by making it.

    That also shows what a script did, or the user in another terminal.
    """
    folders = {up for folder in set(map(os.path.dirname, files)) for up in upwards(folder)}
    return any(
        old != new and old.strip(b"0") and int(since) <= int(at) <= until
        for folder in folders
        for old, new, at in _MOVE.findall(head_log(Path(folder), since))
    )
