"""Puts kept changes in the user's git index. Nothing else of ours writes to their repository.

Git runs as it would for the user, with their configuration and filters, in the repository that is
nearest to each file.
"""

import os
import stat
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

TIMEOUT_SECONDS = 60

_PLACES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")  # as when git itself started Neovim
_PLAIN, _RUNNABLE, _SYMLINK = "100644", "100755", "120000"


class NotStagedError(Exception):
    """Why one file stays as it is in the index."""


@dataclass(frozen=True)
class Entry:
    mode: str
    oid: str


class File:
    """A path, as the index of its repository has it."""

    def __init__(self, path: Path, variables: Mapping[str, str]) -> None:
        self._path = path
        self._env = {name: value for name, value in variables.items() if name not in _PLACES}
        self._env["GIT_LITERAL_PATHSPECS"] = "1"
        self._top = next(folder for folder in path.parents if folder.is_dir())
        self._top = Path(os.fsdecode(self._git("rev-parse", "--show-toplevel")[:-1]))
        self._name = os.path.relpath(path, self._top)
        self._keeps_crlf = False
        self.entry = self._read_entry()

    def text(self, like: bytes) -> bytes | None:
        """As it would be checked out, with the line ends of `like` if git takes them as equal."""
        if not self.entry:
            return None
        data = self._git("cat-file", "--filters", f"--path={self._name}", self.entry.oid)
        if not self.holds(data):
            raise NotStagedError("git would rewrite its other lines")
        plain = data.replace(b"\r\n", b"\n")
        alike = plain.replace(b"\n", b"\r\n") if b"\r\n" in like else plain
        return alike if alike != data and self.holds(alike) else data

    def holds(self, data: bytes) -> bool:
        return self.entry is not None and self._hash(data, self.entry.mode) == self.entry.oid

    def put(self, data: bytes, mode: str, instead_of: "File | None" = None) -> bool:
        """Whether that changed the index."""
        gone = instead_of if instead_of and instead_of.entry else None
        if gone and not self.entry:
            self._keeps_crlf = gone._keeps_crlf
        entry = Entry(mode, self._hash(data, mode, "-w"))
        if gone and gone._top != self._top:
            raise NotStagedError("moved between repositories")
        if changed := entry != self.entry or gone is not None:
            self._update((gone._removal() if gone else "") + f"{mode} {entry.oid}\t{self._name}\0")
        return changed

    def remove(self) -> bool:
        if self.entry:
            self._update(self._removal())
        return self.entry is not None

    def on_disk(self) -> tuple[bytes, str]:
        """Its bytes or its link's target, and its mode as git has modes."""
        if self._path.is_symlink():
            return os.fsencode(os.readlink(self._path)), _SYMLINK
        return self._path.read_bytes(), self.mode_on_disk()

    def mode_on_disk(self) -> str:
        if self._git("config", "--type=bool", "--default=true", "core.fileMode") == b"false\n":
            return _RUNNABLE if self.entry and self.entry.mode == _RUNNABLE else _PLAIN
        return _RUNNABLE if self._path.stat().st_mode & stat.S_IXUSR else _PLAIN

    def _read_entry(self) -> Entry | None:
        rows = self._git("ls-files", "--stage", "-v", "--eol", "-z", "--", self._name)
        for row in rows.split(b"\0")[:-1]:
            fields, line_ends, name = os.fsdecode(row).split("\t", 2)
            tag, mode, oid, stage = fields.split()
            if name != self._name:
                raise NotStagedError("a folder in the index")
            if stage != "0":
                raise NotStagedError("has a merge conflict")
            if tag != "H":  # A new entry would lose the mark.
                mark = "skip-worktree" if tag in "Ss" else "assume-unchanged"
                raise NotStagedError(f"is marked {mark}")
            in_index, _, attribute, *_ = line_ends.split()
            is_guessed = attribute in ("attr/", "attr/text=auto")
            self._keeps_crlf = is_guessed and in_index in ("i/crlf", "i/mixed")
            return Entry(mode, oid)
        return None

    def _removal(self) -> str:
        return f"0 {'0' * len(self.entry.oid)}\t{self._name}\0" if self.entry else ""

    def _update(self, rows: str) -> None:
        self._git("update-index", "-z", "--index-info", stdin=os.fsencode(rows))

    def _hash(self, data: bytes, mode: str, *options: str) -> str:
        """`git add` leaves the line ends of a file that has CRLF in the index, unless told that it
        is text. `hash-object` does not look there."""
        as_it_is = mode == _SYMLINK or (self._keeps_crlf and not self._has_filter())
        filters = "--no-filters" if as_it_is else f"--path={self._name}"
        config = ("-c", "core.autocrlf=false") if self._keeps_crlf else ()
        found = self._git(*config, "hash-object", *options, filters, "--stdin", stdin=data)
        return found.decode().strip()

    def _has_filter(self) -> bool:
        names = ("filter", "ident", "working-tree-encoding")
        values = self._git("check-attr", "-z", *names, "--", self._name).split(b"\0")[2::3]
        return not set(values) <= {b"unspecified", b"unset"}

    def _git(self, *args: str, stdin: bytes = b"") -> bytes:
        try:
            done = subprocess.run(
                ["git", *args],
                cwd=self._top,
                env=self._env,
                input=stdin,
                capture_output=True,
                timeout=TIMEOUT_SECONDS,
                check=False,
            )
        except subprocess.TimeoutExpired as error:
            raise NotStagedError(f"git gave no answer in {TIMEOUT_SECONDS} s") from error
        if done.returncode:
            reason = done.stderr.decode(errors="replace").strip().partition("\n")[0]
            raise NotStagedError(reason.removeprefix("fatal: ").partition(" (or any")[0])
        return done.stdout


def stage_text(
    file: File, source: File | None, based_on: str, text: bytes, *, with_mode: bool
) -> bool:
    """`text` is the index's blob `based_on`, with the kept hunks."""
    entry = file.entry or (source and source.entry)
    if not entry or entry.oid != based_on:
        raise NotStagedError("the index changed meanwhile")
    return file.put(text, file.mode_on_disk() if with_mode else entry.mode, source)


def stage_whole(file: File, source: File | None, old: bytes | None, *, exists: bool) -> bool:
    """For a change that has no hunks. `old` is what the file was before it, if there was one."""
    if not exists:
        return file.remove()
    data, mode = file.on_disk()
    base = source if source and not file.entry else file
    is_new = old is None and (not file.entry or file.holds(b""))  # `git add -N` leaves it empty
    if not (is_new or file.holds(data) or (old is not None and base.holds(old))):
        raise NotStagedError("had other unstaged changes" if base.entry else "was not tracked")
    return file.put(data, mode, source)
