"""The options that Lua has validated, as the host needs them."""

import sys
from importlib.util import find_spec
from pathlib import Path

from reprise_nvim.agent.errors import AgentError
from reprise_nvim.agent.spec import AgentSpec, Timeouts
from reprise_nvim.model.fields import Json
from reprise_nvim.model.rows import Row

COMMAND = Path(__file__).resolve().parents[1] / "__main__.py"
REQUEST_TIMEOUT = 3600
NO_SDK = "`recall` has no effect: this Python lacks the MCP SDK. See :checkhealth reprise."


class Config:
    def __init__(self, data: Json) -> None:
        self.data_dir = Path(data["data_dir"])
        self.update(data)

    def update(self, data: Json) -> None:
        self._lacks_sdk = bool(data.get("recall")) and find_spec("mcp") is None
        server = [sys.executable, "-I", str(COMMAND), "mcp", f"--data-dir={self.data_dir}"]
        recall = server if data.get("recall") and not self._lacks_sdk else []
        self.agents = {
            name: AgentSpec(name, **spec, recall=recall) for name, spec in data["agents"].items()
        }
        self.listed: list[str] = data["listed"]
        """The default agent and those named in setup(): a refresh always asks them."""
        self.timeouts = Timeouts(**data["timeouts"])
        self.checkpoints: Json = data["checkpoints"]
        self.worktree_setup: list[str] | None = data.get("worktree_setup")
        self.shows_source = data.get("markdown") == "source"
        self.continues = data.get("on_quit") == "continue"
        detached = data.get("detached", {})
        self.notify_command: list[str] | None = detached.get("notify")
        self.request_timeout: float = detached.get("request_timeout", REQUEST_TIMEOUT)
        self.sets_detached = bool(self.notify_command) or self.request_timeout != REQUEST_TIMEOUT
        self.options = data

    def recall_warning(self) -> str:
        """Once, if sessions go without the server that they should have."""
        lacks, self._lacks_sdk = self._lacks_sdk, False
        return NO_SDK if lacks else ""

    def agent(self, name: str) -> AgentSpec:
        if name not in self.agents:
            raise AgentError(f"No agent named {name} is configured. Add it to `agents` in setup().")
        return self.agents[name]

    def agent_for(self, row: Row) -> AgentSpec:
        """The row's agent, or else an alias of it."""
        aliases = (name for name, spec in self.agents.items() if spec.history == row.history)
        return self.agent(row.agent if row.agent in self.agents else next(aliases, row.agent))
