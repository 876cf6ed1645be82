"""Install conda-forge packages into a folder, with no conda at hand."""

import argparse
import asyncio
import os
import sys
from pathlib import Path


async def install(prefix: Path, specs: list[str]) -> None:
    import rattler  # Slow to import, and most runs find the folder up to date.

    records = await rattler.solve(
        ["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, prefix, show_progress=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="programs end up in PREFIX/bin")
    parser.add_argument("specs", nargs="+", metavar="spec", help="such as nvim=0.12.2")
    arguments = parser.parse_args()
    prefix = arguments.prefix.resolve()

    # Packages have their prefix written into them, so a folder that has moved is stale too.
    wanted = "\n".join([str(prefix), *arguments.specs, ""])
    stamp = prefix / "installed.txt"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    names = " ".join(arguments.specs)
    print(f"Installing {names} from conda-forge into {arguments.prefix}", flush=True)
    stamp.unlink(missing_ok=True)
    # Forgetting what is installed makes every package be linked afresh.
    for record in prefix.glob("conda-meta/*.json"):
        record.unlink()
    try:
        asyncio.run(install(prefix, arguments.specs))
    except Exception as error:  # The errors of rattler share no base class.
        sys.exit(f"Could not install {names} from conda-forge: {error}")
    stamp.write_text(wanted)
    os._exit(0)  # The threads of rattler can crash an interpreter that shuts down around them.


if __name__ == "__main__":
    main()
