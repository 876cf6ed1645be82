"""A session's tie to one provider session on one agent process: it takes in what that sends."""

import asyncio
from collections.abc import Callable

from reprise_nvim.agent.channel import Channel
from reprise_nvim.agent.client import AgentClient
from reprise_nvim.agent.process import Spawner
from reprise_nvim.agent.serving import Server
from reprise_nvim.agent.terminal import Terminals
from reprise_nvim.model.entries import Notice, Prompt, ToolCall
from reprise_nvim.model.fold import Assembler
from reprise_nvim.model.hunks import main_place
from reprise_nvim.model.ids import SessionId
from reprise_nvim.model.reconcile import fingerprint, forgotten_turns, merge_replay
from reprise_nvim.model.turns import without_refused
from reprise_nvim.sessions.background import Background
from reprise_nvim.sessions.branching import HANDED_TURNS
from reprise_nvim.sessions.editors import Editors
from reprise_nvim.sessions.outbox import first_title
from reprise_nvim.sessions.places import number_diffs
from reprise_nvim.sessions.record import OTHER_FOLDERS, Note
from reprise_nvim.sessions.requests.files import Files
from reprise_nvim.sessions.requests.forms import Forms
from reprise_nvim.sessions.requests.permissions import Permissions
from reprise_nvim.sessions.requests.terminals import Displays
from reprise_nvim.sessions.session import Session

TRAILING_MERGE_SECONDS = 0.02
MERGED_REPLAY = Note("merged_replay", "")


class Binding:
    def __init__(
        self,
        session: Session,
        agent: AgentClient,
        editors: Editors,
        on_lost: Callable[[str], None] = lambda _: None,
        look: Callable[[], None] = lambda: None,
    ) -> None:
        self.agent, self.folder = agent, session.workspace.folder
        self._session, self._tell, self._on_lost = session, editors.tell, on_lost
        self._displays = Displays(session.record, lambda: self.background.on_terminal_ended())
        spawner = Spawner(agent.children, session.workspace.environment)
        self._terminals = Terminals(spawner, self._displays.open)
        self.background: Background = Background(
            session, self._terminals, lambda: agent.timeouts, look
        )
        files = Files(session, editors, self.other_folders)
        handlers = Permissions(session, editors.tell), files, Forms(session, editors)
        server = Server(session.workspace.folder, *handlers, self._terminals)
        self.channel = Channel(agent, self, self.background, server, session.options.settings)
        self.no_answer: Notice | None = None
        """Says that the last turn had none. One may yet come."""
        self._merged = False
        self._merge_timer: asyncio.TimerHandle | None = None

    def close(self) -> None:
        self.end_replay(for_good=True)
        self.channel.unroute()
        self.background.end()
        self._terminals.close()

    def merge_replay(self) -> int:
        """Return how many turns the replay added. What trails it is merged as it comes."""
        if self._merge_timer:
            self._merge_timer.cancel()
        is_first, self._merge_timer, self._merged = not self._merged, None, True
        if self.channel.replay is None:
            return 0
        transcript = self._session.transcript
        entries = without_refused(self.channel.replay.entries(), list(self._session.queue))
        if is_first and (count := forgotten_turns(transcript, entries)):
            self._warn_of_forgotten(count)
        record = self._session.record
        merged = record.get(MERGED_REPLAY)
        record.put(MERGED_REPLAY, fingerprint(entries))
        return merge_replay(transcript, entries, merged, record.get(HANDED_TURNS))

    def end_replay(self, *, for_good: bool) -> None:
        if self._merge_timer:
            self.merge_replay()
        self.channel.end_replay(for_good=for_good)

    def _warn_of_forgotten(self, count: int) -> None:
        transcript, turns = self._session.transcript, "turn" if count == 1 else f"{count} turns"
        text = (
            f"{self.agent.spec.name} no longer has the last {turns} above. "
            ":Reprise handoff carries the whole transcript into a new session."
        )
        if all(str(entry.body) != text for entry in transcript.last_turn()):
            transcript.note("warning", text)

    def assembler(self) -> Assembler:
        if self.no_answer:
            self._session.transcript.withdraw(self.no_answer)
            self.no_answer = None
        return self._session.record.assembler

    def other_folders(self) -> list[str]:
        listed = self._session.record.get(OTHER_FOLDERS)
        return list(dict.fromkeys((*self.agent.spec.additional_directories, *listed)))

    def asker(self) -> SessionId | None:
        """None while we only fetch its text: no model runs then, so nothing needs recall."""
        return self._session.id if self._session.state.binding is self else None

    def on_tool(self, ref: str, *, new: bool, finished: bool, located: bool) -> None:
        if (call := self._session.transcript.find(ToolCall, ref)) is None:
            return
        self._displays.connect(call)
        if number_diffs(call, self.folder):
            self._session.transcript.touch(call)
        self._session.state.on_edit(call)
        self.background.on_call(call, new=new)
        if finished and call.action not in ("read", "search", "think", "fetch"):
            self._tell.disk_changed()
        if (finished or located) and (place := main_place(call)):
            self._tell.location(id=self._session.id, place=place)

    def on_settings(self) -> None:
        self._session.options.keep(self.channel)

    def on_title(self, title: str | None) -> None:
        """None takes the agent's title back. Our own, passed on, does not replace it."""
        row, entries = self._session.row, self._session.transcript.entries
        if title is None:
            prompts = (str(entry.body) for entry in entries if isinstance(entry, Prompt))
            row.agent_title = first_title(next(prompts, ""))
        elif title not in ("", row.user_title):
            row.agent_title = title
        self._session.record.row_changed()

    def on_replayed(self) -> None:
        if self._merged and not self._merge_timer:
            loop = asyncio.get_running_loop()
            self._merge_timer = loop.call_later(TRAILING_MERGE_SECONDS, self.merge_replay)

    def on_lost(self, reason: str) -> None:
        self._on_lost(reason)
