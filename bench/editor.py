"""One client in a fresh Neovim with a throwaway home, and the measuring of a step in it."""

import contextlib
import os
import select
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import profiling
from neovim import PATIENCE_SECONDS, BenchError, Neovim
from usage import cpu_ms, usage

HERE = Path(__file__).resolve().parent
NVIM = os.environ.get("REPRISE_TEST_NVIM") or str(HERE.parent / ".tools/bin/nvim")
OURS, FLOOR = "reprise", "floor"
PEERS = {"codecompanion": ("CODECOMPANION_DIR", "PLENARY_DIR"), "agentic": ("AGENTIC_DIR",)}
"""The variables that name the folders which each needs."""
QUIET_SECONDS, QUIET_SHARE = 0.15, 0.15

Figures = dict[str, float]


@dataclass(frozen=True)
class Run:
    client: str
    workspace: Path
    """Holds the project's folder and the prepared stores."""
    profile: Path | None = None
    folder: str = "project"

    @property
    def project(self) -> Path:
        return self.workspace / self.folder


class Editor(Neovim):
    def __init__(self, run: Run, home: Path, data_dir: Path | None, turns: int) -> None:
        self.run, self.data_dir, self.trace = run, data_dir or home / "data", home / "trace.json"
        folders = {name: os.path.abspath(os.environ[name]) for name in PEERS.get(run.client, ())}
        folders |= {"REPRISE_DIR": str(HERE.parent), "REPRISE_DATA_DIR": str(self.data_dir)}
        env = {"HOME": str(home), "TMPDIR": str(home), "PATH": os.defpath, "LANG": "C.UTF-8"}
        env["REPRISE_SOCKET_DIR"] = os.environ["REPRISE_SOCKET_DIR"]
        super().__init__(NVIM, run.project, env | folders)
        self._agent = [sys.executable, str(HERE / "load_agent.py"), str(self.trace), str(turns)]
        self._python = profiling.interpreter(home, run.profile) if run.profile else sys.executable
        self.lua((HERE / "probe.lua").read_text(), str(HERE / f"drivers/{run.client}.lua"))

    def setup(self, agent: list[str] | None = None) -> float:
        """Return how many milliseconds it took."""
        return float(self.lua("return probe.setup(...)", agent or self._agent, self._python))

    def open(self) -> None:
        self.setup()
        self.lua("probe.driver.open()")
        self.settle()

    def host(self) -> int | None:
        pid: int | None = self.lua("return probe.driver.host and probe.driver.host()")
        return pid

    def pids(self) -> list[int]:
        return [pid for pid in (self.process.pid, self.host()) if pid]

    def ready(self) -> bool:
        ready, error = self.lua("return { probe.driver.ready() and true or false, vim.v.errmsg }")
        if error:
            raise BenchError(error)
        return bool(ready)

    def settle(self) -> None:
        """Wait until the client is ready and at rest, so that work which it put off counts too."""

        def at_rest() -> bool:
            pids = self.pids()
            before = sum(map(cpu_ms, pids))
            self.sleep(QUIET_SECONDS)
            used = sum(map(cpu_ms, pids)) - before
            return used < 1000 * QUIET_SECONDS * QUIET_SHARE and self.ready()

        self.poll("the client to come to rest", at_rest, 0)

    def until_shown(self, text: str, code: str, *args: object) -> Figures:
        """The time, and the CPU time, from running the code until a frame has the text."""
        if self.screen.shows(text):
            raise BenchError(f"{text} is on the screen before the clock starts")
        cpu_before = sum(map(cpu_ms, self.pids()))
        start = time.monotonic()
        self.lua(code, *args)
        self.wait(f"{text} on the screen", lambda: self.screen.shows(text))
        shown = 1000 * (self.screen.flushed_at - start)
        return {"shown": shown, "shown_cpu": sum(map(cpu_ms, self.pids())) - cpu_before}

    def until_done(self, code: str, *args: object) -> float:
        """The milliseconds from running the code until `probe.done()` is called."""
        self.lua("probe.channel = ...", self.channel)
        self.notifications.clear()
        start = time.monotonic()
        self.lua(code, *args)
        self.wait("the work to be done", lambda: "done" in self.notifications)
        return 1000 * (time.monotonic() - start)

    @contextlib.contextmanager
    def costs(self, figures: Figures) -> Iterator[None]:
        """Add the CPU time, memory and writes of the block."""
        if self.run.profile and (pid := self.host()):
            os.kill(pid, profiling.RESTART)
        nvim_before, host_before = usage(self.process.pid), usage(self.host())
        yield
        nvim, host = usage(self.process.pid), usage(self.host())
        figures["nvim_cpu"] = nvim.cpu_ms - nvim_before.cpu_ms
        figures["nvim_mb"] = nvim.resident_mb
        figures["total_mb"] = nvim.resident_mb + host.resident_mb
        figures["added_mb"] = (
            figures["total_mb"] - nvim_before.resident_mb - host_before.resident_mb
        )
        if pid := self.host():
            figures["host_cpu"] = host.cpu_ms - host_before.cpu_ms
            figures["host_mb"] = host.resident_mb
            figures["written_mb"] = host.written_mb - host_before.written_mb
        if self.run.profile and pid:
            self.run.profile.unlink(missing_ok=True)
            os.kill(pid, profiling.WRITE)
            self.poll("the profile", self.run.profile.exists)

    @contextlib.contextmanager
    def stalls(self, figures: Figures) -> Iterator[None]:
        """Add the longest stall from the start of the block until the client is at rest."""
        self.lua("probe.watch_stalls()")
        yield
        self.settle()
        figures.update(self.lua("return probe.stalls()"))


@contextlib.contextmanager
def start(
    run: Run, data_dir: Path | None = None, turns: int = 0, *, started: bool = True
) -> Iterator[Editor]:
    """With `turns`, the agent has a chat of that many."""
    run.project.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="bench-", ignore_cleanup_errors=True) as home:
        with contextlib.closing(Editor(run, Path(home), data_dir, turns)) as editor:
            if started:
                editor.finish_starting()
            yield editor
            host = editor.process.poll() is None and editor.host()
            ending = host and os.pidfd_open(host)
        if ending:  # its cleaning up is not to fall into the next run
            select.select([ending], [], [], PATIENCE_SECONDS)
            os.close(ending)
