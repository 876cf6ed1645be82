"""Prepared stores, each built once in the workspace, and the check that a store has caught up."""

import contextlib
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

import search as builders  # which also puts the package on sys.path
from editor import OURS, Editor, Run
from neovim import BenchError
from usage import usage

from reprise_nvim.store import listing, search
from reprise_nvim.store.connection import connect
from reprise_nvim.store.files import FILE_NAME

NEWEST_TITLE = "3 turns"
MEGABYTES_PER_SESSION = 0.01


def prepared(run: Run, name: str, build: Callable[[Path], object]) -> Path:
    folder, partial = run.workspace / name, run.workspace / "partial"
    if not folder.exists():
        print(f"building the store {name}", file=sys.stderr)
        shutil.rmtree(partial, ignore_errors=True)
        run.project.mkdir(parents=True, exist_ok=True)
        build(partial)
        partial.rename(folder)
    return folder


def of_sessions(run: Run, count: int, megabytes_each: float = MEGABYTES_PER_SESSION) -> Path:
    work = builders.WORK_SHARE if megabytes_each == MEGABYTES_PER_SESSION else 0

    def build(folder: Path) -> None:
        builders.build_store(folder, count, count * megabytes_each, str(run.project), "load", work)
        builders.build_session(folder, 3, str(run.project), "load")

    return prepared(run, f"{count}-sessions-{count * megabytes_each:.0f}-MB", build)


def flush_log(editor: Editor) -> float:
    """Return the megabytes of writing that SQLite had put off, as it does until its log has 4."""
    if editor.run.client != OURS:
        return 0
    with contextlib.closing(connect(editor.data_dir / FILE_NAME)) as db:
        before = usage(os.getpid()).written_mb
        db.execute("PRAGMA wal_checkpoint(FULL)")
        return usage(os.getpid()).written_mb - before


def wait_until_found(editor: Editor, text: str) -> None:
    """Our host stores and indexes after drawing, and that work belongs to the step."""
    if editor.run.client != OURS:
        return
    with contextlib.closing(connect(editor.data_dir / FILE_NAME)) as db:
        editor.poll("the index", lambda: not search.behind(db), 0.05)
        if not listing.find(db, listing.Filter(text)):
            raise BenchError(f"{text} is on the screen, but a search does not find it")
