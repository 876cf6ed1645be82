"""What the host tells an editor and asks of it. What an editor asks for is in editor/intents/.

`make lint` holds Lua to the types of both. A field that is None is nil there, and the reverse.
"""

from dataclasses import dataclass
from typing import Literal, Protocol

from reprise_nvim.hosts.wire import Held
from reprise_nvim.model.fields import Json
from reprise_nvim.model.ids import SessionId

Level = Literal["info", "warn", "error"]
StateName = Literal["connecting", "draft", "running", "waiting", "idle", "stored", "failed"]
Work = Literal["none", "turn", "background", "other"]


@dataclass
class SessionStatus:
    id: SessionId
    agent: str
    title: str
    state: StateName
    cwd: str
    worktree: str | None
    main_folder: str | None  # the top of the one that the worktree was made from
    stand_in: str | None  # the folder to read in place of `cwd`, while the worktree is not there
    draft: bool | None
    provider_session_id: str | None
    pinned: bool | None
    archived: bool | None
    queued: int | None
    requests: int | None
    mode: str | None
    model: str | None
    usage: Json | None
    doing: str | None
    step: str | None
    started_at: float | None
    took: float | None
    activity: str | None
    added: int | None
    removed: int | None
    merged: str | None  # "merged" or "partly merged", while a merge into the main folder stands


class Events(Protocol):
    def session(
        self,
        id: SessionId,
        patch: list[Json] | None = None,
        more: bool | None = None,
        status: SessionStatus | None = None,
        work: Work | None = None,
        detached: bool | None = None,
        left_to_others: bool | None = None,
        commands: list[Json] | None = None,
        settable: dict[str, list[str]] | None = None,
    ) -> None:
        """Whatever has changed. With `more`, the next patch waits for the `drawn` intent.

        With `left_to_others`, its work would outlive this editor, but not a certain other.
        """

    def elsewhere(self, sessions: list[Held]) -> None:
        """What other hosts hold, and what has ended unseen: `finished`, `failed` or `stopped`.

        One at work in a host that we cannot call is `unreachable`.
        """

    def question(self, id: SessionId, title: str) -> None: ...
    def turn_started(self, id: SessionId) -> None: ...
    def turn_ended(self, id: SessionId, outcome: str) -> None: ...
    def work_ended(self, id: SessionId) -> None: ...
    def plan_approved(self, id: SessionId) -> None: ...
    def failed(self, id: SessionId, text: str, in_transcript: bool) -> None: ...
    def location(self, id: SessionId, place: Json) -> None: ...
    def deleted(self, id: SessionId) -> None: ...
    def notify(self, text: str, level: Level) -> None: ...
    def progress(self, text: str) -> None: ...
    def disk_changed(self) -> None: ...
    def history_changed(self) -> None: ...


class Procedures(Protocol):
    async def cwd(self) -> str: ...
    async def read_file(self, path: str) -> Json | None: ...
    async def write_file(self, path: str, text: str, seen: Json) -> Json: ...
    async def open_url(self, url: str) -> None: ...
    async def run_in_terminal(self, cmd: list[str], env: list[bytes], cwd: str) -> int:
        """`env` is the whole environment, each variable as NAME=value. Gives the exit code."""

    async def ask_credential(self, prompt: str, secret: bool) -> str | None:
        """None if the user left the dialog. A secret is not shown, and is kept nowhere."""

    async def ask_field(
        self,
        prompt: str,
        choices: list[str],
        chosen: list[int],
        multiple: bool,
        optional: bool,
        default: str,
    ) -> str | list[int] | None:
        """The text, or the indexes of `choices`, from 0. None if the user left the dialog."""
