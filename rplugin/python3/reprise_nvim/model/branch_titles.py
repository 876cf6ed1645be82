"""A branch's title: “Branch 2, turn 3: its first prompt ‹ the conversation”.

What sets it apart comes first, since titles are cut at the end. It quotes no turn that the branch
does not hold, so nothing of a deleted session stays behind in it.
"""

import re
from collections.abc import Sequence

from reprise_nvim.model.fields import one_line

MARK = " ‹ "  # also in lua/reprise/history/list.lua
_TITLE = re.compile(rf"(Branch (\d+), turn \d+)(?:: (.*?))?(?:{MARK}([^‹]*))?")


def new(source: str, turn: int, family: Sequence[str]) -> str:
    """`source` and `family` are titles. The original counts as the first."""
    taken = (int(found[2]) for found in map(_TITLE.fullmatch, family) if found)
    number = max(1, len(family), *taken) + 1
    found = _TITLE.fullmatch(source)
    stem = (found[4] or found[3] or "") if found else source
    stem = one_line(stem.replace("‹", "<"), 40) if turn > 1 else ""
    return f"Branch {number}, turn {turn}" + (MARK + stem if stem else "")


def with_prompt(title: str, prompt: str) -> str:
    """One that names a prompt already, or that the user gave, stays."""
    if not (found := _TITLE.fullmatch(title)) or found[3]:
        return title
    return f"{found[1]}: {one_line(prompt.replace('‹', '<'), 60)}{title[found.end(1) :]}"


def own_part(title: str) -> str:
    return title.partition(MARK)[0] if _TITLE.fullmatch(title) else title
