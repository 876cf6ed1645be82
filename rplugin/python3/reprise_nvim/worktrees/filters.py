"""Files of which a clean filter hides a part from git, as nbstripout does a notebook's output."""

import os
import tempfile
from collections.abc import Collection
from pathlib import Path

from reprise_nvim.worktrees import trees
from reprise_nvim.worktrees.git import Git, joined

_LOSSLESS = {"lfs"}  # and too costly to try out


def as_on_disk(git: Git, tree: str, paths: Collection[str] | None = None) -> tuple[str, set[str]]:
    """The tree of git's folder with such files unfiltered, so that all of each is merged.

    That needs a filter which changes nothing on checkout. Also the files for which it does.
    """
    keys = git.fields("config", "-z", "--name-only", "--get-regexp", r"^filter\.", may_fail=True)
    if not (names := {key.partition(".")[2].rpartition(".")[0] for key in keys} - _LOSSLESS):
        return tree, set()
    entries = trees.entries(git, tree)
    asked = joined(entries if paths is None else paths)
    said = git.fields("check-attr", "-z", "--stdin", "filter", stdin=asked)
    filtered = [
        path
        for path, name in zip(said[::3], said[2::3], strict=True)
        if name in names and path in entries and is_regular(git.folder / path)
    ]
    stripped, opaque = list[str](), set[str]()
    with tempfile.TemporaryDirectory(prefix="reprise-") as scratch:
        trees.check_out(git, tree, filtered, Path(scratch))
        for path in filtered:
            checked_out = _plain(Path(scratch, path).read_bytes())
            if checked_out == _plain((git.folder / path).read_bytes()):
                continue
            if checked_out == _plain(trees.text(git, entries[path])):
                stripped.append(path)
            else:
                opaque.add(path)
    off = [f"filter.{n}.{key}" for n in names for key in ("clean=", "process=", "required=false")]
    return trees.with_files(git, tree, stripped, off), opaque


def is_regular(path: Path) -> bool:
    return not os.path.islink(path) and os.path.isfile(path)


def _plain(text: bytes) -> bytes:
    return text.replace(b"\r\n", b"\n")
