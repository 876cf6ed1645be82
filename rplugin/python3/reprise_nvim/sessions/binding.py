"""A session's tie to one provider session on one agent process: it receives what that sends."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from reprise_nvim.agent import quirks
from reprise_nvim.agent.filler import FILLER
from reprise_nvim.agent.link import Link
from reprise_nvim.agent.transport import OnResult
from reprise_nvim.model import fields, settings
from reprise_nvim.model.entries import ToolCall
from reprise_nvim.model.fields import Json
from reprise_nvim.model.fold import scoped_to
from reprise_nvim.model.hunks import main_place
from reprise_nvim.model.ids import ProviderSessionId
from reprise_nvim.model.reconcile import forgotten_turns, merge_replay
from reprise_nvim.model.replay import ReplayBuilder
from reprise_nvim.model.turns import without_refused
from reprise_nvim.sessions.hub import Hub
from reprise_nvim.sessions.serving import Server
from reprise_nvim.sessions.session import Phase, Session

TRAILING_MERGE_SECONDS = 0.02


class Binding:
    def __init__(self, hub: Hub, session: Session, link: Link, on_lost: Callable[[str], None]):
        self.link = link
        self.provider_id: ProviderSessionId | None = None
        self.opened = False
        """The agent has the session open for us."""
        known = session.settings
        unset = [replace(option, value="") for option in known.options]
        self.settings = settings.Settings(unset, known.commands, known.usage)
        """The agent's present values. They become the session's once the stored ones are back."""
        self._hub, self._session, self._on_lost = hub, session, on_lost
        self._server = Server(hub, session, link)
        self._translator = quirks.Translator()
        self._replay: ReplayBuilder | None = None
        self._replaying = self._merged = False
        self._merge_timer: asyncio.TimerHandle | None = None

    def route(self, provider_id: ProviderSessionId) -> None:
        self.provider_id = provider_id
        self.link.routes.add(provider_id, self)

    def close_route(self) -> None:
        if self.provider_id and self.link.routes.receivers.get(self.provider_id) is self:
            self.link.routes.remove(self.provider_id)
        self.drop_replay()

    def close(self) -> None:
        self.close_route()
        self._server.close()

    async def request(
        self, method: str, params: Json, *, patient: bool = False, on_result: OnResult | None = None
    ) -> Json:
        """A `patient` request can take any time: a turn, or a sign-in."""
        timeout = None if patient else self.link.timeouts.request
        self.link.callers.append(self)
        try:
            return await self.link.request(method, params, timeout, on_result)
        finally:
            self.link.callers.remove(self)

    def begin_replay(self) -> None:
        self._replay, self._replaying, self._merged = ReplayBuilder(FILLER), True, False

    def merge_replay(self) -> int:
        """Return how many turns the replay added. What trails it is merged as it comes."""
        if self._merge_timer:
            self._merge_timer.cancel()
        is_first, self._merge_timer, self._merged = not self._merged, None, True
        if self._replay is None:
            return 0
        transcript = self._session.transcript
        entries = without_refused(self._replay.entries(), self._session.queue)
        if is_first and (count := forgotten_turns(transcript, entries)):
            self._warn_of_forgotten(count)
        return merge_replay(transcript, entries)

    def _warn_of_forgotten(self, count: int) -> None:
        transcript, turns = self._session.transcript, "turn" if count == 1 else f"{count} turns"
        text = (
            f"{self.link.spec.name} no longer has the last {turns} above. "
            ":Reprise handoff carries the whole transcript into a new session."
        )
        if all(str(entry.body) != text for entry in transcript.last_turn()):
            transcript.note("warning", text)

    def end_replay(self) -> None:
        """A prompt goes out. From now on, only what continues the replay's last entry is replay."""
        if self._merge_timer:
            self.merge_replay()
        self._replaying = False

    def drop_replay(self) -> None:
        self.end_replay()
        self._replay = None

    def on_update(self, update: Json, subagent: str) -> bool:
        update, session = self._translator.translate(update), self._session
        kind = update["sessionUpdate"]
        if kind == "subagent_update":
            self._server.place_subagent(update, subagent)
        if subagent:
            if not self._replaying:
                session.assembler.apply_from_subagent(subagent, update)
                if kind in ("tool_call", "tool_call_update"):
                    self._after_tool_update(scoped_to(subagent, update))
        elif kind in settings.UPDATE_KINDS:
            self.settings.apply(update)
            if session.phase is Phase.ATTACHED:
                session.keep_settings()
        elif kind == "session_info_update":
            session.row.agent_title = title_of(update) or session.row.agent_title
            session.row_changed()
        elif self._replay and (self._replaying or self._replay.continues(update)):
            self._replay.feed(update)
            if self._merged and not self._merge_timer:
                loop = asyncio.get_running_loop()
                self._merge_timer = loop.call_later(TRAILING_MERGE_SECONDS, self.merge_replay)
        elif kind != "user_message_chunk":  # live, that only echoes our own prompt
            session.assembler.apply(update)
            if kind in ("tool_call", "tool_call_update"):
                self._after_tool_update(update)
            return kind in ("agent_message_chunk", "agent_thought_chunk")
        return False

    def _after_tool_update(self, update: Json) -> None:
        session = self._session
        call = session.transcript.find(ToolCall, fields.text(update, "toolCallId"))
        if call is None:
            return
        self._server.terminals.connect(call)
        finished = update.get("status") in ("completed", "failed")
        if finished and call.action not in ("read", "search", "think", "fetch"):
            self._hub.editor.emit("disk_changed")
        if (finished or "locations" in update) and (place := main_place(call)):
            self._hub.editor.emit("location", id=session.row.id, **place)

    async def on_request(self, method: str, params: Json, subagent: str) -> Json:
        return await self._server.serve(method, params, subagent)

    def on_lost(self, reason: str) -> None:
        self._on_lost(reason)


def title_of(info: Json) -> str:
    title = fields.one_line(fields.text(info, "title"))
    return "" if quirks.is_placeholder_title(title) else title
