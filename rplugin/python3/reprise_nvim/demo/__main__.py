"""Runs the demo agent on stdio: python -I <this file> <sessions folder>."""

import asyncio
import sqlite3
import sys
from pathlib import Path
from types import ModuleType
from typing import cast


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(f"usage: python -I {sys.argv[0]} <sessions folder>")

    # The package is not installed. An empty stand-in for it makes this folder importable without
    # running the plugin's own __init__.py, and so without pynvim.
    package = ModuleType("reprise_nvim")
    package.__path__ = [str(Path(__file__).resolve().parents[1])]
    sys.modules.setdefault(package.__name__, package)

    import acp

    from reprise_nvim.demo.agent import DemoAgent
    from reprise_nvim.demo.memory import Memory

    try:
        memory = Memory(Path(sys.argv[1]))
    except (OSError, sqlite3.Error) as error:
        sys.exit(f"The demo agent cannot keep its sessions in {sys.argv[1]}: {error}")
    # The SDK answers "method not found" for the parts of the protocol that the agent leaves out.
    asyncio.run(acp.run_agent(cast(acp.Agent, DemoAgent(memory)), use_unstable_protocol=True))


if __name__ == "__main__":
    main()
