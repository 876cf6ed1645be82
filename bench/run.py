"""Measures this plugin beside the floor, and prints Markdown. Exits with 1 if a target is missed.

Run: make bench ARGS="[ROW ...] [--runs N] [--scale]". Needs Linux.
A peer joins in when its folders are given: CODECOMPANION_DIR with PLENARY_DIR, or AGENTIC_DIR.
"""

import argparse
import itertools
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import report
from editor import FLOOR, NVIM, OURS, PEERS, Run
from neovim import BenchError
from rows import ROWS, Row


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="rows:\n" + "\n".join(f"  {row.name:<15}{row.describe()}" for row in ROWS),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help="default: all")
    add("--runs", type=int, metavar="N", help="the medians of N runs; default: 1 to 5, by row")
    add("--scale", action="store_true", help="compare each row with ten times its size")
    add("--alone", action="store_true", help="leave out the floor and the peers")
    add("--keep", type=Path, metavar="DIR", help="keep the prepared stores here, and reuse them")
    add("--profile", type=Path, metavar="DIR", help="write the host's cProfile to DIR/ROW.prof")
    options = parser.parse_args()
    if unknown := set(options.rows) - {row.name for row in ROWS}:
        parser.error(f"no row is named {', '.join(sorted(unknown))}; --help lists them")
    if options.runs is not None and options.runs < 1:
        parser.error("--runs must be at least 1")
    for name in itertools.chain(*PEERS.values()):
        if name in os.environ and not Path(os.environ[name], "lua").is_dir():
            parser.error(f"{name} must name a plugin's folder, and {os.environ[name]} has no lua/")
    for names in PEERS.values():
        if names[0] in os.environ and not all(name in os.environ for name in names):
            parser.error(f"{' and '.join(names)} are needed together")
    return options


def machine() -> str:
    version = subprocess.run([NVIM, "--version"], capture_output=True, text=True, check=True)
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{version.stdout.splitlines()[0]}, Python {platform.python_version()}, "
        f"{os.cpu_count()} cores of {models[0] if models else platform.machine()}, "
        f"load average {os.getloadavg()[1]:.1f}."
    )


def measure(
    rows: Sequence[Row], clients: Sequence[str], options: argparse.Namespace, workspace: Path
) -> report.Results:
    results, scales = report.Results(), (1, report.SCALE) if options.scale else (1,)
    for row in rows:
        # The clients take turns, so that a noisy minute hits them all.
        runs = range(options.runs or row.runs)
        for _, client, scale in itertools.product(runs, clients, scales):
            key = (row.name, client, scale)
            if key in results.failed or not row.is_for(client):
                continue
            profile = options.profile and options.profile.resolve() / f"{row.name}.prof"
            began = time.monotonic()
            try:
                figures = row.measure(Run(client, workspace, profile), row.size * scale)
            except BenchError as error:
                results.failed.add(key)
                progress = f"failed: {error}"
            else:
                results.runs.setdefault(key, []).append(figures)
                progress = " ".join(f"{name}={report.number(x)}" for name, x in figures.items())
            took = time.monotonic() - began
            print(f"{row.name} {scale}x {client} ({took:.0f} s): {progress}", file=sys.stderr)
    return results


def main() -> int:
    options = parse()
    rows = [row for row in ROWS if row.name in options.rows or not options.rows]
    rows = [row for row in rows if row.scales or not options.scale]
    peers = [peer for peer, names in PEERS.items() if names[0] in os.environ]
    clients = [OURS] if options.alone or options.scale else [FLOOR, OURS, *peers]
    if options.profile:
        options.profile.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="bench-") as scratch:
        os.environ["REPRISE_SOCKET_DIR"] = f"{scratch}/hosts"  # a socket's path must be short
        results = measure(rows, clients, options, (options.keep or Path(scratch)).resolve())
    if options.scale:
        tables = [report.growth(results, rows)]
    else:
        tables = [report.targets(results, rows, clients), report.costs(results)]
    print(machine(), *tables, sep="\n\n")
    return int(report.MISSED in tables[0])


if __name__ == "__main__":
    sys.exit(main())
