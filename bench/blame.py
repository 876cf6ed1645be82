"""Replays a repository's commits as turns, and compares `:Reprise blame` with `git blame`.

Run: .venv/bin/python bench/blame.py [repository] [--commits N] [--unseen N]
Exits with 1 if they agree on under 95% of the lines.
"""

import argparse
import contextlib
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "rplugin/python3"))

from reprise_nvim.checkpoints.engine import Checkpoints
from reprise_nvim.history import blame
from reprise_nvim.model.entries import Body, Changes, Prompt
from reprise_nvim.model.ids import SessionId
from reprise_nvim.model.rows import Row
from reprise_nvim.review import chronicle
from reprise_nvim.review.ledger import after, before, row_of
from reprise_nvim.store import transcripts
from reprise_nvim.store.connection import Connection, connect, transaction
from reprise_nvim.store.files import FILE_NAME

LEAST_AGREEMENT = 0.95
TURNS_PER_SESSION = 10
BUSY_FILE_LINES = 2000


class Turns:
    """Records what happens to a folder as the host does, but with no agent."""

    def __init__(self, db: Connection, folder: Path) -> None:
        self.db, self.folder, self.count = db, folder, 0
        self.checkpoints = Checkpoints(db.path.parent)

    @contextlib.contextmanager
    def turn(self, prompt: str) -> Iterator[None]:
        number, index = divmod(self.count, TURNS_PER_SESSION)
        session, run = SessionId(f"{self.folder.name} {number}"), f"{self.folder.name} {self.count}"
        store, self.count = self.checkpoints.session(session, self.folder), self.count + 1
        asked = Prompt(body=Body(prompt), run=run, at=time.time())
        store.snapshot(before(run))
        yield
        store.snapshot(after(run), covering=before(run))
        listed = Changes(run=run, files=list(map(row_of, store.changes(before(run), after(run)))))
        row = Row(id=session, agent="git", history="git", cwd=str(self.folder), stored=True)
        written = [
            (position + 1, position, transcripts.pack(entry))
            for position, entry in enumerate((asked, listed), 2 * index)
        ]
        with transaction(self.db):
            transcripts.save(self.db, transcripts.Batch(row, 2 * index + 2, written))
            for due in chronicle.next_due(self.db):
                chronicle.keep(self.db, {due.key: chronicle.work_out(self.checkpoints, due)})


def git(folder: Path, *args: str) -> str:
    return os.fsdecode(subprocess.check_output(["git", *args], cwd=folder))


def replay(turns: Turns, source: Path, most: int | None, unseen: int) -> set[str]:
    """Return the commits that were turns. Every `unseen`th is made by the user instead."""
    folder, seen = turns.folder, set()
    git(folder.parent, "clone", "-q", "--shared", "--no-checkout", str(source), folder.name)
    commits = git(folder, "rev-list", "--first-parent", "--reverse", "HEAD").split()
    if most and most < len(commits):
        git(folder, "read-tree", "-u", "--reset", commits[-most - 1])
        commits = commits[-most:]
    for number, commit in enumerate(commits, 1):
        is_turn = not unseen or number % unseen
        with turns.turn(commit) if is_turn else contextlib.nullcontext():
            git(folder, "read-tree", "-u", "--reset", commit)  # a checkout would be no turn's work
        seen.update([commit] if is_turn else [])
    return seen


def compare(turns: Turns, seen: set[str]) -> tuple[Counter[str], list[float]]:
    counts, times = Counter[str](), []
    for name in git(turns.folder, "ls-files", "-z").split("\0")[:-1]:
        path = turns.folder / name
        if path.is_symlink() or not (lines := blame.read_lines(str(path))):
            continue
        output = git(turns.folder, "blame", "--first-parent", "--porcelain", "--", name)
        commits = re.findall(r"^([0-9a-f]{40}) \d+ \d+", output, re.MULTILINE)
        start = time.process_time()
        found = blame.origins(turns.db, str(path), lines)
        times.append((time.process_time() - start) * 1000)
        for commit, origin in zip(commits, found, strict=False):
            expected, given = commit if commit in seen else None, origin and origin.prompt
            counts["agree" if given == expected else "wrong" if given else "silent"] += 1
    return counts, times


def make_a_busy_file(db: Connection, path: Path, count: int) -> None:
    """The user edits it too, after every other turn."""
    path.parent.mkdir(exist_ok=True)
    turns = Turns(db, path.parent)
    lines = [f"value_{number} = compute({number})" for number in range(BUSY_FILE_LINES)]
    for number in range(count):
        if number % 2 == 0:
            lines.insert(number * 37 % len(lines), f"by_hand_{number} = True")
            lines[number * 91 % len(lines)] += "  # checked"
            path.write_text("\n".join(lines))
        with turns.turn(f"turn {number}"):
            at = number * 53 % len(lines)
            lines[at : at + 2] = [f"turn_{number}_{line} = None" for line in range(5)]
            path.write_text("\n".join(lines))


def stored_bytes(db: Connection) -> int:
    columns = "length(outline) + length(edits) + length(text) + length(sample) + length(path)"
    total: int = db.execute(f"SELECT coalesce(sum({columns}), 0) FROM deltas").fetchone()[0]
    return total


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("repository", nargs="?", type=Path, default=Path(__file__).parents[1])
    parser.add_argument("--commits", type=int, metavar="N", help="replay only the last N")
    parser.add_argument(
        "--unseen", type=int, default=0, metavar="N", help="every Nth commit is the user's own edit"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        os.environ["HOME"] = os.environ["XDG_CONFIG_HOME"] = str(scratch / "home")
        with contextlib.closing(connect(scratch / "data" / FILE_NAME)) as db:
            turns = Turns(db, scratch / "project")
            seen = replay(turns, options.repository.resolve(), options.commits, options.unseen)
            (counts, times), stored = compare(turns, seen), stored_bytes(db)
    total, times = max(counts.total(), 1), times or [0]
    print(f"{len(seen)} turns, {len(times)} files, {total:,} lines, {stored // 1000:,} kB stored")
    for outcome in ("agree", "wrong", "silent"):
        print(f"{outcome}: {counts[outcome]:,} ({counts[outcome] / total:.2%})")
    print(f"a file: median {statistics.median(times):.0f} ms of CPU, worst {max(times):.0f}")
    return int(counts["agree"] / total < LEAST_AGREEMENT)


if __name__ == "__main__":
    sys.exit(main())
