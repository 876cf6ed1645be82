"""The options that Lua has validated, as the host needs them."""

from dataclasses import dataclass
from pathlib import Path

from reprise_nvim.agent.errors import AgentError
from reprise_nvim.agent.spec import AgentSpec, Timeouts
from reprise_nvim.model.fields import Json
from reprise_nvim.model.rows import Row


@dataclass(frozen=True)
class Config:
    data_dir: Path
    agents: dict[str, AgentSpec]
    listed: list[str]
    """The default agent and those named in setup(): a refresh always asks them."""
    timeouts: Timeouts
    checkpoints: Json

    @classmethod
    def from_data(cls, data: Json) -> "Config":
        return cls(
            Path(data["data_dir"]),
            {name: AgentSpec(name, **spec) for name, spec in data["agents"].items()},
            data["listed"],
            Timeouts(**data["timeouts"]),
            data["checkpoints"],
        )

    def agent(self, name: str) -> AgentSpec:
        if name not in self.agents:
            raise AgentError(f"No agent named {name} is configured. Add it to `agents` in setup().")
        return self.agents[name]

    def agent_for(self, row: Row) -> AgentSpec:
        """The row's agent, or else an alias of it."""
        aliases = (name for name, spec in self.agents.items() if spec.history == row.history)
        return self.agent(row.agent if row.agent in self.agents else next(aliases, row.agent))
