"""A command that starts an agent through the relay, and what became of the agents it started."""

import json
import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

_RELAY = Path(__file__).with_name("relay.py")
# Inherited by all that an agent starts, so that orphans are found too, and nobody else's process.
_MARKER = "AGENT_RIG_LAUNCHER"


class Launcher:
    def __init__(self, folder: Path, program: Path, env: dict[str, str]) -> None:
        folder.mkdir()
        self._folder, self._launch = folder, {"program": str(program)}
        self._env = {**env, _MARKER: str(folder)}
        self.command = [sys.executable, "-I", str(_RELAY), str(folder)]
        self.set_env()

    def set_env(self, **changes: str | None) -> None:
        """Processes that start from now on get the first environment, with these changes.

        A variable that is None is as the client gives it.
        """
        launch = {**self._launch, "env": {**self._env, **changes}}
        (self._folder / "launch.json").write_text(json.dumps(launch))

    def wire(self) -> list[dict[str, Any]]:
        """Every message so far, in order, as {dir, t, pid, msg}; "out" is client to agent."""
        records = []
        for log in self._folder.glob("*.jsonl"):
            for line in log.read_text().split("\n")[:-1]:  # The last may be half written.
                record = json.loads(line)
                text = record.pop("line")
                if text.endswith("\n"):  # Otherwise its writer was killed part-way.
                    records.append({**record, "pid": int(log.stem), "msg": json.loads(text)})
        return sorted(records, key=lambda record: record["t"])

    def all_pids(self) -> list[int]:
        marker = os.fsencode(f"{_MARKER}={self._folder}")
        pids = []
        for name in filter(str.isdigit, os.listdir("/proc")):
            with suppress(OSError):  # Gone by now, or another user's.
                if marker in Path("/proc", name, "environ").read_bytes().split(b"\0"):
                    pids.append(int(name))
        return pids

    def pids(self) -> list[int]:
        return [pid for pid in self.all_pids() if (self._folder / f"{pid}.jsonl").exists()]

    def kill(self) -> None:
        deadline = time.monotonic() + 10
        while pids := self.all_pids():
            if time.monotonic() > deadline:
                raise TimeoutError(f"processes {pids} survived SIGKILL")
            for pid in pids:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            time.sleep(0.02)
