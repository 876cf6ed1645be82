"""Times snapshots of a 10,000-file git project. Exits with 1 if a median is over the target.

Run: .venv/bin/python bench/checkpoints.py
"""

import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "rplugin/python3"))

from reprise_nvim.checkpoints.engine import Checkpoints

FILES = 10_000
RUNS = 15
TARGET_MS = 150


def source_file(root: Path, number: int) -> Path:
    return root / f"src/package{number // 250}/module{number // 10}/file{number}.py"


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def build_project(root: Path) -> None:
    for number in range(FILES):
        write(source_file(root, number), f"value_{number} = compute({number})\n" * 150)
    for number in range(1000):
        write(root / f"node_modules/package{number // 10}/file{number}.js", "ignored\n")
    patterns = ["node_modules/", "__pycache__/", *(f"*.kind{number}" for number in range(30))]
    write(root / ".gitignore", "\n".join(patterns) + "\n")
    for command in (["init", "-q"], ["add", "."]):
        subprocess.run(["git", *command], cwd=root, check=True)


def change_nothing(root: Path, run: int) -> None:
    pass


def work_a_turn(root: Path, run: int) -> None:
    for number in range(run, FILES, FILES // 20):
        write(source_file(root, number), f"edited_{number} = {run}\n" * 150)
    for number in range(5):
        write(root / f"src/package{number}/new{run}.py", f"added = {run}, {number}\n")
        source_file(root, 100 + run * 5 + number).unlink()


def edit_ignore_rules(root: Path, run: int) -> None:
    with (root / ".gitignore").open("a") as file:
        file.write(f"*.new{run}\n")


def milliseconds(action: Callable[..., object], *args: str) -> float:
    start = time.perf_counter()
    action(*args)
    return (time.perf_counter() - start) * 1000


def measure(scratch: Path) -> float:
    root = scratch / "project"
    build_project(root)
    # The engine keeps nothing in memory, so these are also the times after a restart.
    session = Checkpoints(scratch / "data").session("bench", root)
    print(f"{FILES:,} files, first read: {milliseconds(session.warm_up):.0f} ms")
    names = map(str, itertools.count())
    medians = []
    for label, edit in [
        ("nothing changed", change_nothing),
        ("20 edited, 5 added, 5 deleted", work_a_turn),
        ("top .gitignore edited", edit_ignore_rules),
    ]:
        times = []
        for run in range(RUNS):
            edit(root, run)
            times.append(milliseconds(session.snapshot, next(names)))
        medians.append(statistics.median(times))
        verdict = "within the target" if medians[-1] <= TARGET_MS else "OVER THE TARGET"
        print(f"{label}: median {medians[-1]:.0f} ms, worst {max(times):.0f} of {RUNS}: {verdict}")
    return max(medians)


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        for name in [name for name in os.environ if name.startswith("GIT_")]:
            del os.environ[name]
        os.environ["HOME"] = os.environ["XDG_CONFIG_HOME"] = f"{scratch}/home"
        slowest = measure(Path(scratch))
    print(f"snapshot: {slowest:.0f} ms (slowest median; target {TARGET_MS} ms)")
    print(f"load average: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    return int(slowest > TARGET_MS)


if __name__ == "__main__":
    sys.exit(main())
