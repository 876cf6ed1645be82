"""An agent as the user configured it, and where it runs."""

import json
import os
import shutil
from dataclasses import dataclass, field

from reprise_nvim.agent.environment import OF_THE_HOST, Environment
from reprise_nvim.model import fields
from reprise_nvim.model.fields import Json
from reprise_nvim.model.ids import SessionId
from reprise_nvim.model.settings import Value

CODEX_WAIT_MS = 10_000


@dataclass(frozen=True)
class AgentSpec:
    name: str
    cmd: list[str]
    history: str
    env: dict[str, str] = field(default_factory=dict)
    install: str = ""
    options: dict[str, Value] = field(default_factory=dict)
    mcp_servers: list[Json] = field(default_factory=list)
    additional_directories: list[str] = field(default_factory=list)
    recall: list[str] = field(default_factory=list)
    """The command of our history server, if sessions are to have it."""
    # The pool fills in the rest. Equal specs can then share a process.
    folder: str = os.sep
    environment: Environment = OF_THE_HOST
    credentials: dict[str, str] = field(default_factory=dict, repr=False)
    """Variables that the user typed to sign in."""

    @property
    def added_variables(self) -> dict[str, str]:
        added = {**self.env, **self.credentials}
        return added | (
            _codex_waits({**self.environment.variables, **added}) if self.recall else {}
        )

    def block(self, more: dict[str, str]) -> list[bytes]:
        """All of its variables and `more`, each as NAME=value."""
        variables = {**self.environment.variables, "PWD": self.folder, **self.added_variables}
        return [os.fsencode(f"{name}={value}") for name, value in (variables | more).items()]

    def which(self, program: str) -> str | None:
        """The file that this agent's process would run."""
        if os.sep in program:
            return shutil.which(os.path.join(self.folder, program))
        path = os.get_exec_path({**self.environment.variables, **self.added_variables})
        folders = (os.path.join(self.folder, each) for each in path)
        return shutil.which(program, path=os.pathsep.join(folders))

    def session_params(self, cwd: str, capabilities: Json, asker: SessionId | None) -> Json:
        """What new, load, resume and fork all carry, as far as the agent supports it."""
        servers = [self._located(s) for s in self.mcp_servers if _connects_to(s, capabilities)]
        if self.recall and asker:
            servers.append(self._history_server(cwd, asker))
        params: Json = {"cwd": cwd, "mcpServers": servers}
        if self.additional_directories and _takes_directories(capabilities):
            params["additionalDirectories"] = self.additional_directories
        return params

    def unsupported(self, capabilities: Json) -> list[str]:
        """What `session_params` leaves out."""
        servers = (s for s in self.mcp_servers if not _connects_to(s, capabilities))
        names = [f"the MCP server {server['name']} ({server['type']})" for server in servers]
        if self.additional_directories and not _takes_directories(capabilities):
            names.append("additional_directories")
        return names

    def _history_server(self, cwd: str, asker: SessionId) -> Json:
        """Its arguments say all that it needs: agents may write a server's variables to disk."""
        name = "reprise"
        while any(server["name"] == name for server in self.mcp_servers):
            name += "_recall"
        program, *arguments = self.recall
        arguments += [f"--project={cwd}", f"--session={asker}"]
        return {"name": name, "command": program, "args": arguments, "env": []}

    def _located(self, server: Json) -> Json:
        """ACP wants the absolute path of a server's program."""
        if "command" not in server:
            return server
        command = os.path.expanduser(server["command"])
        found = os.sep not in command and self.which(command)
        return {**server, "command": found or command}

    @property
    def secrets(self) -> dict[str, str]:
        """Named values that may be credentials."""
        pairs = (p for s in self.mcp_servers for p in (*s.get("env", ()), *s.get("headers", ())))
        return {**{pair["name"]: pair["value"] for pair in pairs}, **self.env}


def _codex_waits(variables: dict[str, str]) -> dict[str, str]:
    """Codex begins a turn without a server that is slow to start, as the MCP SDK is.

    Only this setting also covers a load. No agent has a name before it runs, so all get it.
    """
    try:
        config = json.loads(variables.get("CODEX_CONFIG") or "{}")
    except ValueError:
        config = None
    if not isinstance(config, dict):  # Codex names that mistake
        return {}
    return {"CODEX_CONFIG": json.dumps({"mcp_optional_startup_grace_ms": CODEX_WAIT_MS, **config})}


def _connects_to(server: Json, capabilities: Json) -> bool:
    transports = fields.child(capabilities, "mcpCapabilities")
    return "type" not in server or bool(transports.get(server["type"]))


def _takes_directories(capabilities: Json) -> bool:
    offered = fields.child(capabilities, "sessionCapabilities").get("additionalDirectories")
    return offered is not None


@dataclass(frozen=True)
class Timeouts:
    """In seconds."""

    start: float
    request: float
    cancel: float
    idle: float
    silence: float
