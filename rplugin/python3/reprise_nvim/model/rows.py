"""History rows."""

from dataclasses import dataclass

from reprise_nvim.model.ids import ProviderSessionId, SessionId


@dataclass(kw_only=True, slots=True)
class Row:
    id: SessionId
    agent: str
    history: str  # with the provider id, the row's identity; aliases of one agent share it
    provider_id: ProviderSessionId | None = None
    agent_title: str = ""
    user_title: str = ""
    cwd: str
    updated_at: float = 0.0  # the last real turn
    listed_at: float = 0.0  # the agent's own `updatedAt`
    synced_at: float = 0.0  # our last activity in it
    stored: bool = False  # we hold its text, and not only its listing
    heard: bool = False  # a model has seen a prompt, so the provider id is for life
    pinned: bool = False
    archived: bool = False
    parent: SessionId | None = None  # what it was forked or handed off from

    @property
    def title(self) -> str:
        return self.user_title or self.agent_title

    @property
    def changed_outside(self) -> bool:
        return self.stored and self.listed_at > self.synced_at


@dataclass(frozen=True)
class Listed:
    """A session as `session/list` reports it."""

    provider_id: ProviderSessionId
    cwd: str
    title: str
    updated_at: float
    other_folders: tuple[str, ...] = ()


def provider_session_id_for_history_load(row: Row) -> ProviderSessionId | None:
    """The id to load a row by. The row's own id means nothing to an agent: never fall back."""
    return row.provider_id
