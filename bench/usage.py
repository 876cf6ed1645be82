"""What a process has used so far, all its threads together. Linux only."""

import re
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Usage:
    cpu_ms: float = 0
    resident_mb: float = 0
    written_mb: float = 0
    """To files and pipes."""


def usage(pid: int | None) -> Usage:
    if not pid:
        return Usage()
    process = Path(f"/proc/{pid}")
    resident_kb, written = _field(process / "status", "VmRSS"), _field(process / "io", "wchar")
    return Usage(cpu_ms(pid), resident_kb / 1024, written / 2**20)


def cpu_ms(pid: int) -> float:
    clock = ~pid << 3 | 2  # what clock_getcpuclockid(3) returns; /proc counts only in 10 ms
    return time.clock_gettime(clock) * 1000


def wakeups(pid: int) -> int:
    threads = Path(f"/proc/{pid}/task").iterdir()
    return sum(_field(thread / "status", "voluntary_ctxt_switches") for thread in threads)


def faults_of_ended_children(pid: int) -> int:
    """No process runs without a page fault, so this moves whenever a child has come and gone."""
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[8])


def _field(file: Path, name: str) -> int:
    return int(re.findall(rf"^{name}:\s+(\d+)", file.read_text(), re.MULTILINE)[0])
