"""Runs git, cut off from the user's variables and configuration."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from reprise_nvim.checkpoints.values import CheckpointError

TIMEOUT_SECONDS = 60

# Without HOME, git finds none of the user's configuration, attributes or ignore files.
_ISOLATED = {"GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1", "GIT_FLUSH": "0"}
_HOME_VARIABLES = ("HOME", "XDG_CONFIG_HOME")


def run_git(
    args: Sequence[str],
    *,
    git_dir: Path,
    cwd: Path,
    stdin: bytes = b"",
    index: Path | None = None,
    user_config: bool = False,
    may_fail: bool = False,
    exit_codes: Sequence[int] = (0,),
    keep_fds: Sequence[int] = (),
) -> bytes:
    """Return git's output. With `may_fail`, a failure gives no output instead of an error."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    if not user_config:
        env = {name: env[name] for name in env if name not in _HOME_VARIABLES} | _ISOLATED
    env["GIT_DIR"] = str(git_dir)
    if index:
        env["GIT_INDEX_FILE"] = str(index)
    try:
        done = subprocess.run(
            ["git", *args],
            cwd=cwd,
            env=env,
            input=stdin,
            capture_output=True,
            timeout=TIMEOUT_SECONDS,
            pass_fds=keep_fds,
            check=False,
        )
    except FileNotFoundError as error:
        if error.filename != "git":
            raise
        raise CheckpointError("Checkpoints need git, which is not on PATH.") from error
    except subprocess.TimeoutExpired as error:
        raise CheckpointError(f"git gave no answer in {TIMEOUT_SECONDS} s in {cwd}.") from error
    if done.returncode in exit_codes:
        return done.stdout
    if may_fail:
        return b""
    reason = done.stderr.decode(errors="replace").strip() or f"exit code {done.returncode}"
    raise CheckpointError(f"git failed in {cwd}: {reason}")


def split_fields(output: bytes) -> list[str]:
    """Split the output of a command run with `-z`."""
    return os.fsdecode(output).split("\0")[:-1]
