"""How much of the disk worktrees take."""

import time
from pathlib import Path
from typing import NamedTuple

from reprise_nvim.worktrees.ignored import files_under
from reprise_nvim.worktrees.worktree import Worktree


class Size(NamedTuple):
    bytes: int
    whole: bool  # else the time ran out, and there is more


def size_of(worktree: Worktree, seconds: float) -> Size:
    total, deadline = 0, time.monotonic() + seconds
    for folder in (Path(worktree.top), worktree.beside("kept")):
        for _, status in files_under(folder):
            total += status.st_blocks * 512
            if time.monotonic() > deadline:
                return Size(total, False)
    return Size(total, True)
