"""An agent as the user configured it."""

from dataclasses import dataclass, field

from reprise_nvim.model import fields
from reprise_nvim.model.fields import Json
from reprise_nvim.model.settings import Value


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

    def session_params(self, cwd: str, capabilities: Json) -> Json:
        """What new, load, resume and fork all carry, as far as the agent supports it."""
        transports = fields.child(capabilities, "mcpCapabilities")
        servers = [s for s in self.mcp_servers if "type" not in s or transports.get(s["type"])]
        params: Json = {"cwd": cwd, "mcpServers": servers}
        offered = fields.child(capabilities, "sessionCapabilities").get("additionalDirectories")
        if self.additional_directories and offered is not None:
            params["additionalDirectories"] = self.additional_directories
        return params

    @property
    def secrets(self) -> dict[str, str]:
        """Named values that may be credentials."""
        pairs = (p for s in self.mcp_servers for p in (*s.get("env", ()), *s.get("headers", ())))
        return {**{pair["name"]: pair["value"] for pair in pairs}, **self.env}


@dataclass(frozen=True)
class Timeouts:
    """In seconds."""

    start: float
    request: float
    cancel: float
    idle: float
