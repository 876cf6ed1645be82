"""Prepared git projects of many small source files."""

import os
import subprocess
import time
from dataclasses import replace
from pathlib import Path

import stores
from editor import Run

GIT_ENVIRONMENT = {"PATH": os.defpath, "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull}


def git(folder: Path, *args: str) -> float:
    """Return how many milliseconds it took."""
    command = ["git", "-c", "user.name=Bench", "-c", "user.email=bench@example.com", *args]
    start = time.monotonic()
    subprocess.run(command, cwd=folder, env=GIT_ENVIRONMENT, check=True, capture_output=True)
    return 1000 * (time.monotonic() - start)


def source_file(root: Path, number: int) -> Path:
    return root / f"src/package{number // 250}/module{number // 10}/file{number}.py"


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def of_files(run: Run, count: int) -> Run:
    """The run, in a project that is as it was committed."""

    def build(root: Path) -> None:
        for number in range(count):
            write(source_file(root, number), f"value_{number} = compute({number})\n" * 50)
        for number in range(count // 10):
            write(root / f"node_modules/package{number // 10}/file{number}.js", "ignored\n")
        patterns = ["node_modules/", "__pycache__/", *(f"*.kind{number}" for number in range(30))]
        write(root / ".gitignore", "\n".join(patterns) + "\n")
        git(root, "init")
        git(root, "add", ".")
        git(root, "-c", "gc.auto=0", "commit", "-m", "First")
        git(root, "gc")

    root = stores.prepared(run, f"{count}-files", build)
    git(root, "checkout", ".")
    git(root, "clean", "-fd")
    git(root, "worktree", "prune")
    time.sleep(1)  # git reads a file again while its time is that of the index
    git(root, "status")
    return replace(run, folder=root.name)
