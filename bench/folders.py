"""What is measured of work on a project's files. The floor is git itself."""

import contextlib
import itertools
import statistics
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from time import monotonic

import content
import projects
import stores
from editor import FLOOR, Editor, Figures, Run, start
from neovim import BenchError

import blame
from reprise_nvim.checkpoints.engine import Checkpoints
from reprise_nvim.checkpoints.values import Limits
from reprise_nvim.store.connection import connect
from reprise_nvim.store.files import FILE_NAME

SNAPSHOTS = 7
NO_LIMIT = 10_000_000


def _timed(editor: Editor, code: str, *args: object) -> Figures:
    """Until the code, or what it has started, calls `probe.done()`."""
    figures: Figures = {}
    with editor.costs(figures), editor.stalls(figures):
        figures["took"] = editor.until_done(code, *args)
    return figures


@contextlib.contextmanager
def _after_a_turn(run: Run, files: int) -> Iterator[Editor]:
    with start(run) as editor:
        editor.open()
        editor.lua("require('reprise').setup({ checkpoints = { max_files = ... } })", NO_LIMIT)
        editor.lua("probe.driver.send(...)", f"edit {files}")
        editor.poll("the turn", lambda: editor.lua("return probe.count_lines('files changed')"))
        editor.settle()
        yield editor


def undo(run: Run, files: int) -> Figures:
    run = projects.of_files(run, files)
    if run.client == FLOOR:
        content.edit_files(run.project, files)
        return {"took": projects.git(run.project, "checkout", ".")}
    with _after_a_turn(run, files) as editor:
        figures = _timed(editor, "probe.done_at_notice('reverted'); vim.cmd('Reprise undo')")
    projects.git(run.project, "diff", "--exit-code")
    return figures


def review(run: Run, files: int) -> Figures:
    with _after_a_turn(projects.of_files(run, files), files) as editor:
        editor.lua("probe.watch_stalls()")
        figures = editor.until_shown(content.EDITED, "vim.cmd('Reprise review')")
        # A review tends its keys after every event, so under the probe it never comes to rest.
        editor.poll("the list", lambda: editor.lua("return probe.last_line('reprise-review')"))
        editor.sleep(0.5)
        figures |= editor.lua("return probe.stalls()")
        return figures


def worktree(run: Run, files: int) -> Figures:
    run = projects.of_files(run, files)
    if run.client == FLOOR:
        with tempfile.TemporaryDirectory() as scratch:
            return {"took": projects.git(run.project, "worktree", "add", "--detach", scratch)}
    with start(run) as editor:
        editor.open()
        figures = _timed(editor, "probe.done_in_state('draft'); vim.cmd('Reprise worktree')")
        made = Path(editor.lua("return require('reprise').status().cwd"))
        if made == run.project or not projects.source_file(made, files - 1).exists():
            raise BenchError(f"{made} is no whole worktree")
        return figures


def _work_a_turn(root: Path, files: int, round_: int) -> None:
    for number in range(round_, files, files // 20):
        projects.write(projects.source_file(root, number), f"edited_{number} = {round_}\n" * 50)
    for number in range(5):
        projects.write(root / f"src/package{number}/new{round_}.py", f"added = {number}\n")
        projects.source_file(root, 100 + round_ * 5 + number).unlink()


def _edit_ignore_rules(root: Path, _files: int, round_: int) -> None:
    with (root / ".gitignore").open("a") as file:
        file.write(f"*.new{round_}\n")


def snapshot(run: Run, files: int) -> Figures:
    """The engine keeps nothing in memory, so these are also the times after a restart."""
    root, names = projects.of_files(run, files).project, map(str, itertools.count())
    with tempfile.TemporaryDirectory() as data_dir:
        session = Checkpoints(data_dir, Limits(files=NO_LIMIT)).session("bench", root)

        def look() -> float:
            if run.client == FLOOR:
                return projects.git(root, "status")
            began = monotonic()
            session.snapshot(next(names))
            return 1000 * (monotonic() - began)

        def median_after(edit: Callable[[Path, int, int], None]) -> float:
            times = []
            for round_ in range(SNAPSHOTS):
                edit(root, files, round_)
                times.append(look())
            return statistics.median(times)

        return {
            "first": look(),
            "took": median_after(lambda *_: None),
            "after_edits": median_after(_work_a_turn),
            "after_ignore": median_after(_edit_ignore_rules),
        }


def blame_a_line(run: Run, turns: int) -> Figures:
    path = run.workspace / f"busy-{turns}" / "busy.py"

    def build(data_dir: Path) -> None:
        with contextlib.closing(connect(data_dir / FILE_NAME)) as db:
            blame.make_a_busy_file(db, path, turns)

    with start(run, stores.prepared(run, f"blame-{turns}", build)) as editor:
        editor.open()
        line = path.read_text().split("\n").index(f"turn_{turns - 1}_0 = None") + 1
        place = {"path": str(path), "line": line}
        code = "require('reprise').blame(..., function(origin) probe.done(assert(origin)) end)"
        return _timed(editor, code, place)
