"""One real agent as a test sees it: its own model stub, throwaway HOME and recorded wire."""

from pathlib import Path
from typing import Any

from agents.rig import install, namespace
from agents.rig.client import RawClient
from agents.rig.launcher import Launcher
from agents.rig.profiles import PROFILES, Permissions
from agents.rig.stub.server import ModelStub


class RealAgent:
    """Starts no process itself: whoever runs `config["cmd"]` does, as often as they like.

    The wire and the pids are those of that command. Clients from `outside()` share its HOME, and
    so its sessions, but are recorded apart.
    """

    def __init__(self, name: str, folder: Path, project: Path, permissions: Permissions) -> None:
        namespace.require_only_loopback()
        self.name = name
        self.project = project
        self.home = folder / "home"
        self.stub = ModelStub()

        profile = PROFILES[name](self.stub.url, permissions)
        self.read_only_mode = profile.read_only_mode
        self.program, *self._arguments = profile.command
        for path, text in profile.files.items():
            (self.home / path).parent.mkdir(parents=True, exist_ok=True)
            (self.home / path).write_text(text)
        (folder / "tmp").mkdir(parents=True)
        self.home.mkdir(exist_ok=True)
        env = {
            "HOME": str(self.home),
            "TMPDIR": str(folder / "tmp"),
            "PATH": f"{install.BIN}:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
            **profile.env,
        }
        self.launcher = Launcher(folder / "wire", install.BIN / self.program, env)
        self._outside = Launcher(folder / "outside-wire", install.BIN / self.program, env)
        self._clients: list[RawClient] = []
        self.config = {"cmd": [*self.launcher.command, *self._arguments]}

    def wire(self) -> list[dict[str, Any]]:
        """Every message in order, as {dir, t, pid, msg}; dir is "out" to the agent, or "in"."""
        return self.launcher.wire()

    def sent(self, method: str) -> list[Any]:
        """The params of each request or notification of that method sent to the agent."""
        return self._params("out", method)

    def received(self, method: str) -> list[Any]:
        return self._params("in", method)

    def pids(self) -> list[int]:
        """The live processes that a client spawned."""
        return self.launcher.pids()

    def all_pids(self) -> list[int]:
        """Those and all their live descendants, orphaned or not."""
        return self.launcher.all_pids()

    def outside_pids(self) -> list[int]:
        """All live processes of the clients from `outside()`."""
        return self._outside.all_pids()

    def kill(self) -> None:
        """SIGKILL `all_pids()`, and wait until they are gone."""
        self.launcher.kill()

    def outside(self) -> RawClient:
        """Another client, with an agent process of its own. Use `with`, to free Codex's lock."""
        client = RawClient([*self._outside.command, *self._arguments], self.project)
        self._clients.append(client)
        return client

    def close(self) -> None:
        self.launcher.kill()
        self._outside.kill()
        for client in self._clients:
            client.close()
        self.stub.close()

    def _params(self, direction: str, method: str) -> list[Any]:
        messages = [record["msg"] for record in self.wire() if record["dir"] == direction]
        return [message.get("params") for message in messages if message.get("method") == method]


def make_project(folder: Path) -> Path:
    """A folder for sessions to work in, with a file that `EDIT notes.txt` can change."""
    folder.mkdir()
    (folder / "notes.txt").write_text("first\nold\nlast\n")
    return folder.resolve()
