"""Which paths the user's own git would ignore. Their repository is only ever read."""

import codecs
import hashlib
import os
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from pathlib import Path

from reprise_nvim.checkpoints.cache import stamp_of
from reprise_nvim.checkpoints.git import run_git, split_fields
from reprise_nvim.checkpoints.repository import Repository

_PATHS_PER_CHECK = 2500
_HEAD = re.compile(rb"ref:\s*refs/|[0-9a-f]{40}")


@dataclass(frozen=True)
class _WorkTree:
    top: Path
    git_dir: Path | None
    ignore_case: str
    global_rules: bytes


class IgnoreRules:
    """The rules of one work tree, for its part of the root: the paths that start with `prefix`.

    `key` changes with any rule from outside that part.
    """

    def __init__(
        self, repository: Repository, root: Path, background: Executor, tree: _WorkTree, prefix: str
    ) -> None:
        self._repository, self._root, self._background = repository, root, background
        self._tree, self._prefix = tree, prefix
        self._name = digest(os.fsencode(prefix)).hex()[:16]
        self._excludes = tree.global_rules
        if tree.git_dir:
            # Later lines win, which is the order of precedence that git gives these two files.
            self._excludes += b"\n" + read_rules(_common_dir(tree.git_dir) / "info/exclude")
        above = [up / ".gitignore" for up in (root / prefix).parents if up.is_relative_to(tree.top)]
        rules = [self._excludes, *map(read_rules, above)]
        self.key = digest(self._name.encode(), tree.ignore_case.encode(), *rules)
        self._tracked = background.submit(self._read_tracked)

    @classmethod
    def of(cls, repository: Repository, root: Path, background: Executor) -> "IgnoreRules":
        (repository.path / "info/exclude").unlink(missing_ok=True)  # Earlier versions wrote one.
        top = next((up for up in (root, *root.parents) if _git_dir(up)), root)
        rules = cls(repository, root, background, _read_settings(repository, top), "")
        if top == root or not rules._check([root.name], root.parent):
            return rules
        # The project ignores the whole root, so the root is no part of it.
        return cls(repository, root, background, _read_settings(repository, root), "")

    def inside(self, prefix: str) -> "IgnoreRules":
        """The rules for a folder that holds a `.git`: its own, if that is a repository."""
        if not (git_dir := _git_dir(self._root / prefix)):
            return self
        tree = replace(self._tree, top=self._root / prefix, git_dir=git_dir)
        return IgnoreRules(self._repository, self._root, self._background, tree, prefix)

    def ignored(self, paths: Sequence[str]) -> Iterator[str]:
        """Git starts at once, and is waited for only when the answer is read."""
        names, cwd = [path.removeprefix(self._prefix) for path in paths], self._root / self._prefix
        starts = range(0, len(names), _PATHS_PER_CHECK)
        batches = [names[start : start + _PATHS_PER_CHECK] for start in starts]
        answers = self._background.map(self._check, batches, [cwd] * len(batches))
        return (self._prefix + name for answer in answers for name in answer)

    def tracks(self, path: str) -> bool:
        """Whether the user's repository tracks this file, or a file in this folder."""
        return holds(self._tracked.result(), path.removeprefix(self._prefix))

    def _read_tracked(self) -> list[str]:
        git_dir, cwd = self._tree.git_dir, self._root / self._prefix
        if not git_dir or not os.path.exists(index := git_dir / "index"):
            return []
        # Git writes a new index and renames it, so the same stamp means the same paths.
        key = digest(os.fsencode(cwd), stamp_of(index.stat()))
        saved = _read(self._repository.path / f"tracked-{self._name}")
        if saved.startswith(key):
            return sorted(split_fields(saved[len(key) :]))
        # Their index with our configuration, so their fsmonitor never runs. An index that cannot
        # be read without the rest of their repository counts as empty.
        output = run_git(
            [f"--work-tree={self._tree.top}", "ls-files", "-z"],
            git_dir=self._repository.path,
            cwd=cwd,
            index=index,
            may_fail=True,
        )
        if output:
            self._repository.write_file(f"tracked-{self._name}", key + output)
        return sorted(split_fields(output))

    def _check(self, paths: Sequence[str], cwd: Path) -> list[str]:
        excludes = self._repository.path / f"excludes-{self._name}"
        if self._excludes != _read(excludes):
            self._repository.write_file(excludes.name, self._excludes)
        options = ["-c", f"core.ignorecase={self._tree.ignore_case}"]
        options += ["-c", f"core.excludesfile={excludes}", f"--work-tree={self._tree.top}"]
        output = run_git(
            [*options, "check-ignore", "--no-index", "--stdin", "-z"],
            git_dir=self._repository.path,
            cwd=cwd,
            # "./" keeps a leading colon from being read as pathspec magic.
            stdin=os.fsencode("".join(f"./{path}\0" for path in paths)),
            exit_codes=(0, 1),
        )
        return [path.removeprefix("./") for path in split_fields(output)]


def _read_settings(repository: Repository, top: Path) -> _WorkTree:
    git_dir = _git_dir(top)
    output = run_git(
        ["config", "-z", "--get-regexp", r"^core\.(excludesfile|ignorecase)$"],
        git_dir=git_dir or repository.path,
        cwd=top,
        user_config=True,
        may_fail=True,
    )
    rows = (field.partition("\n") for field in split_fields(output))
    settings = {name: value if has_value else "true" for name, has_value, value in rows}
    config_home = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
    global_file = settings.get("core.excludesfile", f"{config_home}/git/ignore")
    rules = read_rules(top / os.path.expanduser(global_file))
    return _WorkTree(top, git_dir, settings.get("core.ignorecase", "false"), rules)


def stashes(root: Path, uncovered: Iterable[str]) -> set[bytes]:
    """The stashed commits of the root's repository, and of those whose `.git` is uncovered."""
    nested = ((root / path).parent for path in uncovered if path.endswith("/.git"))
    git_dirs = filter(None, map(_git_dir, (root, *root.parents, *nested)))
    logs = (_read(_common_dir(git_dir) / "logs/refs/stash") for git_dir in git_dirs)
    return {oid for log in logs for line in log.splitlines() for oid in line.split()[1:2]}


def head_log(top: Path, since: float) -> bytes:
    """The reflog of the work tree's HEAD. Empty unless it was written to after `since`."""
    if (git_dir := _git_dir(top)) and os.path.isfile(log := git_dir / "logs/HEAD"):
        return _read(log) if log.stat().st_mtime >= since else b""
    return b""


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
        return file.read_bytes() if os.path.isfile(file) else b""
    except OSError:
        return b""


def digest(*parts: bytes) -> bytes:
    return hashlib.sha256(b"\0".join(parts)).digest()


def _git_dir(top: Path) -> Path | None:
    """None unless git would take `.git` for a repository. In a linked work tree or a submodule,
    it is a file that says where that is."""
    if not os.path.exists(top / ".git"):
        return None
    pointer = os.fsdecode(read_rules(top / ".git")).rstrip("\r\n")
    git_dir = top / (pointer.removeprefix("gitdir: ") or ".git")
    has_folders = all(os.path.isdir(_common_dir(git_dir) / name) for name in ("objects", "refs"))
    return git_dir if has_folders and _HEAD.match(_read(git_dir / "HEAD")) else None


def _common_dir(git_dir: Path) -> Path:
    return git_dir / os.fsdecode(read_rules(git_dir / "commondir")).rstrip("\r\n")
