"""Runs git in the user's repositories: with their configuration and filters, but no hook."""

import os
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from reprise_nvim.checkpoints.git import split_fields
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import scrub

Variables = Mapping[str, str]

_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "core.splitIndex=false",  # it would leave a shared index for each scratch one
    "core.safecrlf=false",
    "core.ignoreStat=false",
    "submodule.recurse=false",
    "gc.auto=0",
)
_OF_ANOTHER_REPOSITORY = (
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY"),
    *("GIT_PREFIX", "GIT_NAMESPACE", "GIT_LITERAL_PATHSPECS"),
)
_OURS = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0"}
_AUTHOR = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "reprise"), ("EMAIL", "reprise@localhost"))
}


class WorktreeError(RepriseError):
    def __init__(self, text: str) -> None:
        super().__init__(scrub(text))


@dataclass(frozen=True)
class Git:
    folder: Path
    env: Variables = field(default_factory=lambda: os.environ, repr=False)
    index: Path | None = None
    """One to use in place of the repository's own."""

    def at(self, folder: str | Path) -> "Git":
        return Git(self.folder / folder, self.env)

    def run(self, *args: str, stdin: bytes = b"", may_fail: bool = False) -> bytes:
        """With `may_fail`, a failure gives no output instead of an error."""
        env = {k: v for k, v in self.env.items() if k not in _OF_ANOTHER_REPOSITORY} | _OURS
        if self.index:
            env["GIT_INDEX_FILE"] = str(self.index)
        settings = [word for setting in _SETTINGS for word in ("-c", setting)]
        try:
            done = subprocess.run(
                ["git", *settings, *args],
                cwd=self.folder,
                env=env,
                input=stdin,
                capture_output=True,
                start_new_session=True,  # a filter must not ask on Neovim's terminal
                check=False,
            )
        except OSError as error:
            if error.filename == "git":
                raise WorktreeError("Worktrees need git, which is not on PATH.") from error
            raise WorktreeError(f"Cannot run git in {self.folder}: {error.strerror}") from error
        if done.returncode == 0 or may_fail:
            return b"" if done.returncode else done.stdout
        reason = done.stderr.decode(errors="replace").strip() or f"exit code {done.returncode}"
        raise WorktreeError(f"git {args[0]} failed in {self.folder}: {reason}")

    def line(self, *args: str, stdin: bytes = b"", may_fail: bool = False) -> str:
        return os.fsdecode(self.run(*args, stdin=stdin, may_fail=may_fail)).removesuffix("\n")

    def fields(self, *args: str, stdin: bytes = b"", may_fail: bool = False) -> list[str]:
        """For a command that is run with `-z`."""
        return split_fields(self.run(*args, stdin=stdin, may_fail=may_fail))

    def resolve(self, name: str) -> str:
        """Empty if there is no such object."""
        return self.line("rev-parse", "--quiet", "--verify", name, may_fail=True)

    def path(self, name: str) -> Path:
        """Where git keeps one of its own files for this folder."""
        return Path(os.path.realpath(self.folder / self.line("rev-parse", "--git-path", name)))

    def commit(self, tree: str, parents: Iterable[str], message: str) -> str:
        """A commit of ours, on no branch. It needs no identity and no key of the user's."""
        flags = [word for each in dict.fromkeys(parents) if each for word in ("-p", each)]
        git = replace(self, env={**self.env, **_AUTHOR})
        return git.line("commit-tree", "--no-gpg-sign", *flags, "-m", message, tree)


def joined(paths: Iterable[str]) -> bytes:
    """As input for a command that is run with `-z`."""
    return b"".join(os.fsencode(path) + b"\0" for path in paths)
