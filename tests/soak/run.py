"""The soak: kills, quits, a shared store, generated messages and undo. See docs/reliability.md."""

import argparse
import contextlib
import os
import random
import signal
import sys
import tempfile
import time
import traceback
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path[:1] = [str(ROOT / "tests"), str(ROOT / "rplugin/python3")]

from soak import kills, leaving, messages, sharing, undoing  # noqa: E402
from soak.rig import Rig  # noqa: E402

# How much each part does in a full run and in a short one: kills, quits, turns, messages, walks.
PARTS = {
    "kills": (kills.run, 200, 8),
    "leaving": (leaving.run, 200, 6),
    "sharing": (sharing.run, 5, 1),
    "messages": (messages.run, 100_000, 4_000),
    "undo": (undoing.run, 5_000, 20),
}


def soak(name, seed, short):
    """Return how many violations there were."""
    part, full_size, short_size = PARTS[name]
    began, summary = time.monotonic(), "stopped early"
    with tempfile.TemporaryDirectory(prefix="reprise-soak-", ignore_cleanup_errors=True) as folder:
        rig = Rig(folder)
        try:
            summary = part(rig, random.Random(seed), short_size if short else full_size)
            for editor in rig.editors:
                editor.close()
            rig.check_ended(rig.strays)
        except Exception:
            rig.check(False, traceback.format_exc())
        finally:
            for editor in rig.editors:
                editor.process.kill()
            for pid in rig.strays():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
    took, load = time.monotonic() - began, os.getloadavg()[0]
    print(f"{name}: {summary}; {len(rig.violations)} violations ({took:.0f} s, load {load:.1f})")
    return len(rig.violations)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--short", action="store_true", help="a run of under a minute")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", choices=PARTS)
    options = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")
    names = [options.only] if options.only else PARTS
    return sum(soak(name, options.seed, options.short) for name in names)


if __name__ == "__main__":
    sys.exit(1 if main() else 0)
