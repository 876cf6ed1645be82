"""What is measured. Each function takes a size, uses a fresh Neovim, and returns its figures."""

import json
import statistics
import string
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import content
import stores
import usage
from editor import HERE, OURS, Editor, Figures, Run, start
from neovim import BenchError
from search import TYPED

from reprise_nvim.hosts import control
from reprise_nvim.store.files import FILE_NAME

TYPING_PAUSE_SECONDS = 0.04
SESSIONS_TO_WARM_UP = 50
COMMAND = HERE.parent / "rplugin/python3/reprise_nvim/__main__.py"
OPEN = "require('reprise').open(...)"
OPEN_PICKER = "vim.cmd('Reprise history')"


def percentile(values: list[float], percent: int) -> float:
    return statistics.quantiles(values, n=100, method="inclusive")[percent - 1]


def _step(editor: Editor, text: str, code: str, argument: str) -> Figures:
    figures: Figures = {}
    stores.flush_log(editor)
    with editor.costs(figures):
        with editor.stalls(figures):
            figures |= editor.until_shown(text, code, argument)
        stores.wait_until_found(editor, text)
    if put_off := stores.flush_log(editor):
        figures["written_mb"] += put_off
    return figures


def _prompt(editor: Editor, kind: str, size: int) -> Figures:
    return _step(editor, content.END_OF_ANSWER, "probe.driver.send(...)", f"{kind} {size}")


def _restore(editor: Editor, turns: int) -> Figures:
    editor.lua("probe.driver.history()")
    editor.poll("the history", lambda: editor.lua("return probe.choose ~= nil"))
    editor.settle()
    figures = _step(editor, content.END_OF_REPLAY, "probe.choose(...)", content.title(turns))
    return figures | {"tool_calls": editor.lua("return probe.count_lines('_mod.lua')")}


def answer(kind: str, run: Run, size: int) -> Figures:
    with start(run) as editor:
        editor.open()
        return _prompt(editor, kind, size)


def expand(kind: str, run: Run, size: int) -> Figures:
    """Expand a tool call, with the cursor on it, and go to the end of its output."""
    with start(run) as editor:
        editor.open()
        _prompt(editor, kind, size)
        editor.lua("vim.api.nvim_set_current_win(probe.window('reprise'))")
        editor.request("nvim_input", "<Esc>?build.sh<CR>")
        editor.settle()
        figures: Figures = {}
        with editor.costs(figures), editor.stalls(figures):
            editor.until_shown(content.END_OF_OUTPUT, "vim.api.nvim_input('<CR>G')")
        return figures


def stream(run: Run, chunks: int, turns: int = 0) -> Figures:
    with start(run, turns=turns) as editor:
        editor.open()
        if turns:
            _restore(editor, turns)
        figures = _prompt(editor, "stream", chunks)
        sent, shown = json.loads(editor.trace.read_text()), editor.screen.tags_shown_at
    # A last tag that scrolled past unseen counts as shown with the end of the answer.
    shown += [editor.screen.flushed_at] * (len(sent) - len(shown))
    delays = [1000 * (end - begin) for begin, end in zip(sent, shown, strict=True)]
    duration = figures.pop("shown")
    del figures["shown_cpu"]
    if "host_cpu" in figures:
        figures["host_share"] = 100 * figures["host_cpu"] / duration
    return figures | {"p50": percentile(delays, 50), "p99": percentile(delays, 99)}


def load(run: Run, turns: int, data_dir: Path | None = None) -> Figures:
    with start(run, data_dir, turns) as editor:
        editor.open()
        return _restore(editor, turns)


def _store_with_chat(run: Run, turns: int) -> Path:
    builder = Run(OURS, run.workspace)
    return stores.prepared(run, f"{turns}-turns", lambda folder: load(builder, turns, folder))


def open_stored(run: Run, turns: int) -> Figures:
    """The agent has no such chat, so it can only come from the store."""
    with start(run, _store_with_chat(run, turns)) as editor:
        editor.open()
        return _restore(editor, turns)


def scroll(run: Run, turns: int) -> Figures:
    with start(run, _store_with_chat(run, turns)) as editor:
        editor.open()
        _restore(editor, turns)
        editor.lua("vim.api.nvim_set_current_win(probe.window('reprise'))")
        editor.request("nvim_input", "<Esc>")
        editor.settle()
        figures: Figures = {}
        with editor.costs(figures), editor.stalls(figures):
            for percent in range(100, 0, -10):
                for keys in (
                    f"{percent}%",
                    *["<C-b>"] * 10,
                    "[[",
                    "30<C-w>>",
                    "<C-f>",
                    "30<C-w><lt>",
                ):
                    editor.request("nvim_input", keys)
                    editor.sleep(TYPING_PAUSE_SECONDS)
        return figures


def come_back(run: Run, turns: int) -> Figures:
    """To a turn that runs in the host of a Neovim that was killed."""
    with tempfile.TemporaryDirectory() as folder, start(run, Path(folder), turns) as first:
        first.open()
        _restore(first, turns)
        first.until_shown(content.END_OF_ANSWER, "probe.driver.send('hold 2000')")
        session = first.lua("vim.cmd('Reprise detach'); return require('reprise').status().id")
        first.sleep(0.2)
        first.close()
        try:
            with start(run, Path(folder)) as editor:
                editor.open()
                figures: Figures = {}
                editor.lua("probe.watch_stalls()")
                figures |= editor.until_shown(content.END_OF_ANSWER, OPEN, session)
                figures |= editor.lua("return probe.stalls()")
                return figures
        finally:
            control.stop(Path(folder), [])


def command(run: Run, sessions: int) -> Figures:
    """The floor is a Python that does nothing."""
    data_dir, times = stores.of_sessions(run, sessions), []
    for words in TYPED[:3] * 3:
        search = [str(COMMAND), "search", "--data-dir", str(data_dir), *words.split()]
        arguments = [sys.executable, "-I", *(search if run.client == OURS else ["-c", ""])]
        began = time.monotonic()
        subprocess.run(arguments, cwd=run.project, check=True, capture_output=True)
        times.append(1000 * (time.monotonic() - began))
    return {"took": statistics.median(times)}


def picker(run: Run, sessions: int, *, cold: bool = False) -> Figures:
    with start(run, stores.of_sessions(run, sessions)) as editor:
        if cold:
            editor.setup()
        else:
            editor.open()
        figures: Figures = {}
        with editor.costs(figures), editor.stalls(figures):
            figures |= editor.until_shown(stores.NEWEST_TITLE, OPEN_PICKER)
        return figures


def _type(editor: Editor, keys: str) -> float:
    """Milliseconds from the keys until the picker has drawn their rows."""
    editor.sleep(TYPING_PAUSE_SECONDS)
    editor.lua("probe.notify_when_filled(..., 'reprise-history')", editor.channel)
    begin = time.monotonic()
    editor.request("nvim_input", keys)
    editor.wait("the rows", lambda: editor.notifications)
    editor.notifications.clear()
    return 1000 * (time.monotonic() - begin)


def search(run: Run, sessions: int) -> Figures:
    with start(run, stores.of_sessions(run, sessions)) as editor:
        editor.open()
        editor.until_shown(stores.NEWEST_TITLE, OPEN_PICKER)
        editor.settle()
        figures: Figures = {}
        letters, keys = [], []
        with editor.costs(figures), editor.stalls(figures):
            for letter in string.ascii_lowercase:
                letters.append(_type(editor, letter))
                _type(editor, "<BS>")
            for query in TYPED:
                keys += [_type(editor, key) for key in query]
                _type(editor, "<BS>" * len(query))
    typed = {"p50": percentile(keys, 50), "p95": percentile(keys, 95)}
    text_bytes = sessions * stores.MEGABYTES_PER_SESSION * 1e6
    figures["store_ratio"] = (editor.data_dir / FILE_NAME).stat().st_size / text_bytes
    return figures | typed | {"letter_p95": percentile(letters, 95)}


def startup(run: Run, _size: int) -> Figures:
    with start(run, started=False) as editor:
        pid = editor.process.pid
        faults = usage.faults_of_ended_children(pid)
        took = editor.setup()
        editor.finish_starting()
        editor.sleep(0.2)
        running = editor.request("nvim_get_proc_children", pid)
        ended = usage.faults_of_ended_children(pid) != faults
        return {"added": took, "processes": len(running) + ended}


def idle(run: Run, seconds: int) -> Figures:
    """After a turn, with the chat on the screen and the agent running."""
    with start(run) as editor:
        editor.lua("vim.o.updatetime = 100")  # Neovim's own single wake-up comes before we count
        editor.open()
        _prompt(editor, "burst", 200)
        editor.sleep(1.5)
        pids = dict(zip(("nvim_wakeups", "host_wakeups"), editor.pids(), strict=False))
        editor.sleep(0.5)
        before = {name: usage.wakeups(pid) for name, pid in pids.items()}
        editor.sleep(seconds)
        return {name: usage.wakeups(pid) - before[name] for name, pid in pids.items()}


def _visit(editor: Editor, ids: list[str]) -> None:
    for session_id in ids:
        editor.lua(OPEN, session_id)
        editor.poll("the session", editor.ready, 0.005)
        if editor.lua("return vim.fn.line('$', probe.window('reprise'))") < 100:
            raise BenchError(f"a session came up without its text\n{editor.screen}")
    editor.settle()


def sessions(run: Run, count: int) -> Figures:
    """Sessions of 100 kB each. The first ones fill every cache, and are not counted."""
    with start(run, stores.of_sessions(run, SESSIONS_TO_WARM_UP + count, 0.1)) as editor:
        editor.open()
        editor.lua("require('reprise').sessions({}, function(rows) probe.rows = rows end)")
        editor.poll("the rows", lambda: editor.lua("return probe.rows ~= nil"))
        ids = [row["id"] for row in editor.lua("return probe.rows")[1:]]
        _visit(editor, ids[:SESSIONS_TO_WARM_UP])
        figures: Figures = {}
        with editor.costs(figures), editor.stalls(figures):
            _visit(editor, ids[SESSIONS_TO_WARM_UP:])
        return figures
