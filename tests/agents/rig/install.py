"""Installs the real agents, and a Node that can run them, under .tools/."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
PREFIX = ROOT / ".tools" / "agents"
NODE_PREFIX = ROOT / ".tools" / "node"
# Holds the agents' commands, and a link to the Node that they run on.
BIN = PREFIX / "node_modules" / ".bin"

MINIMUM_NODE = 22
PACKAGES = {
    "@agentclientprotocol/codex-acp": "2.13.0",
    "@agentclientprotocol/claude-agent-acp": "0.101.0",
    "opencode-ai": "1.19.5",
    "@google/gemini-cli": "0.72.0",
    "@moonshot-ai/kimi-code": "2.1.0",
    "@qwen-code/qwen-code": "0.24.4",
    "@github/copilot": "1.0.102",
}


def install() -> None:
    """Do whatever is missing; with everything in place, nothing is downloaded."""
    node = _find_node() or _install_node()
    stamp = PREFIX / "installed.json"
    if not stamp.exists() or json.loads(stamp.read_text()) != PACKAGES:
        stamp.unlink(missing_ok=True)
        _install_agents(node)
        stamp.write_text(json.dumps(PACKAGES))
    link = BIN / "node"
    if link.resolve() != node.resolve():
        link.unlink(missing_ok=True)
        link.symlink_to(node)


def _find_node() -> Path | None:
    for path in (str(NODE_PREFIX / "bin"), None):
        node = shutil.which("node", path=path)
        if node and shutil.which("npm", path=path):
            # A version manager's shim needs the user's HOME, so ask for the real program.
            script = "JSON.stringify([parseInt(process.versions.node), process.execPath])"
            major, program = json.loads(subprocess.check_output([node, "-p", script]))
            if major >= MINIMUM_NODE:
                return Path(program)
    return None


def _install_node() -> Path:
    print(f"No Node {MINIMUM_NODE}+ with npm found; installing one in {NODE_PREFIX}", flush=True)
    installer = ROOT / "scripts" / "conda_install.py"
    subprocess.run([sys.executable, installer, NODE_PREFIX, "nodejs=24"], check=True)
    return NODE_PREFIX / "bin" / "node"


def _install_agents(node: Path) -> None:
    print(f"Installing the agents in {PREFIX} (about 1.8 GB)", flush=True)
    PREFIX.mkdir(parents=True, exist_ok=True)
    (PREFIX / "package.json").write_text(json.dumps({"private": True, "dependencies": PACKAGES}))
    subprocess.run(
        ["npm", "install", "--no-package-lock", "--no-audit", "--no-fund"],
        cwd=PREFIX,
        env={**os.environ, "PATH": f"{node.parent}{os.pathsep}{os.environ['PATH']}"},
        check=True,
    )
