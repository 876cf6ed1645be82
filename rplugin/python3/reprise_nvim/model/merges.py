"""How a merge's list of files is told from a turn's: by its run, which names a *place*.

A place is a folder in which a session changes files. The names of a run's snapshots begin with the
run, so they name its place too.
"""

OWN = ""
"""The session's folder."""
MAIN = "main"
"""The top of the folder that its worktree was made from."""
WHOLE = "whole"
"""The top of its worktree, if the session's folder lies deeper."""

FOLDER = "folder"
"""In each row of a merge's list: what its path is relative to."""
UNFINISHED = "unfinished"
"""In each row of a merge's list, until all of its files are written."""


def in_place(place: str, name: str) -> str:
    return f"{place}:{name}"


def place_of(name: str) -> str:
    return name.rpartition(":")[0]


def is_merge(run: str) -> bool:
    """Into the main folder, or from it."""
    return ":" in run
