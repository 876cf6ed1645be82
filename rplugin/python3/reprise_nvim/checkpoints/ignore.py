"""Which paths the user's own git would ignore. Their repository is only ever read."""

import codecs
import hashlib
import os
from bisect import bisect_left
from collections.abc import Sequence
from concurrent.futures import Executor
from pathlib import Path

from reprise_nvim.checkpoints.cache import stamp_of
from reprise_nvim.checkpoints.git import run_git, split_fields
from reprise_nvim.checkpoints.repository import Repository

_PATHS_PER_CHECK = 2500
_TRACKED = "tracked-1"


class IgnoreRules:
    """The rules for one root as they are now. `key` changes with any rule from outside the root."""

    def __init__(self, repository: Repository, root: Path, background: Executor) -> None:
        self._background = background
        self._repository = repository
        self._root = root
        top = next((up for up in (root, *root.parents) if os.path.exists(up / ".git")), None)
        self._load(top or root, _git_dir(top) if top else None)
        if self._top != root and self._check([root.name], cwd=root.parent):
            # The project ignores the whole root, so the root is no part of it.
            self._load(root, None)
        self._tracked = background.submit(self._read_tracked)

    def ignored(self, paths: Sequence[str]) -> set[str]:
        starts = range(0, len(paths), _PATHS_PER_CHECK)
        batches = [paths[start : start + _PATHS_PER_CHECK] for start in starts]
        return set().union(*self._background.map(self._check, batches, [self._root] * len(batches)))

    def tracks(self, path: str) -> bool:
        """Whether the user's repository tracks this file, or a file in this folder."""
        return holds(self._tracked.result(), path)

    def _read_tracked(self) -> list[str]:
        if not self._git_dir or not os.path.exists(index := self._git_dir / "index"):
            return []
        # Git writes a new index and renames it, so the same stamp means the same paths.
        key = digest(os.fsencode(self._top), stamp_of(index.stat()))
        saved = _read(self._repository.path / _TRACKED)
        if saved.startswith(key):
            return sorted(split_fields(saved[len(key) :]))
        # Their index with our configuration, so their fsmonitor never runs. An index that cannot
        # be read without the rest of their repository counts as empty.
        output = run_git(
            [f"--work-tree={self._top}", "ls-files", "-z"],
            git_dir=self._repository.path,
            cwd=self._root,
            index=index,
            may_fail=True,
        )
        if output:
            self._repository.write_file(_TRACKED, key + output)
        return sorted(split_fields(output))

    def _load(self, top: Path, git_dir: Path | None) -> None:
        self._top, self._git_dir = top, git_dir
        settings = self._user_settings()
        self._ignore_case = settings.get("core.ignorecase", "false")
        config_home = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
        global_file = settings.get("core.excludesfile", f"{config_home}/git/ignore")
        excludes = read_rules(top / os.path.expanduser(global_file))
        if git_dir:
            # Later lines win, which is the order of precedence that git gives these two files.
            excludes += b"\n" + read_rules(_common_dir(git_dir) / "info/exclude")
        if excludes != read_rules(self._repository.path / "info/exclude"):
            self._repository.write_file("info/exclude", excludes)
        above = [up / ".gitignore" for up in self._root.parents if up.is_relative_to(top)]
        self.key = digest(self._ignore_case.encode(), excludes, *map(read_rules, above))

    def _user_settings(self) -> dict[str, str]:
        output = run_git(
            ["config", "-z", "--get-regexp", r"^core\.(excludesfile|ignorecase)$"],
            git_dir=self._git_dir or self._repository.path,
            cwd=self._top,
            user_config=True,
            may_fail=True,
        )
        rows = (field.partition("\n") for field in split_fields(output))
        return {name: value if has_value else "true" for name, has_value, value in rows}

    def _check(self, paths: Sequence[str], cwd: Path) -> set[str]:
        options = [f"--work-tree={self._top}", "-c", f"core.ignorecase={self._ignore_case}"]
        output = run_git(
            [*options, "check-ignore", "--no-index", "--stdin", "-z"],
            git_dir=self._repository.path,
            cwd=cwd,
            # "./" keeps a leading colon from being read as pathspec magic.
            stdin=os.fsencode("".join(f"./{path}\0" for path in paths)),
            exit_codes=(0, 1),
        )
        return {path.removeprefix("./") for path in split_fields(output)}


def holds(sorted_paths: Sequence[str], path: str) -> bool:
    """Whether the path, or one below it, is in the list."""
    at = bisect_left(sorted_paths, path)
    if at < len(sorted_paths) and sorted_paths[at] == path:
        return True
    at = bisect_left(sorted_paths, f"{path}/", at)
    return at < len(sorted_paths) and sorted_paths[at].startswith(f"{path}/")


def read_rules(file: Path) -> bytes:
    """As for git, a missing or unreadable file holds nothing."""
    return _read(file).removeprefix(codecs.BOM_UTF8)


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes() if file.is_file() else b""
    except OSError:
        return b""


def digest(*parts: bytes) -> bytes:
    return hashlib.sha256(b"\0".join(parts)).digest()


def _git_dir(top: Path) -> Path:
    """In a linked work tree or a submodule, `.git` is a file that says where the folder is."""
    pointer = os.fsdecode(read_rules(top / ".git")).rstrip("\r\n")
    return top / (pointer.removeprefix("gitdir: ") or ".git")


def _common_dir(git_dir: Path) -> Path:
    return git_dir / os.fsdecode(read_rules(git_dir / "commondir")).rstrip("\r\n")
