"""What an agent does after its turn has ended: subagents, commands, and a model that wakes.

Some agents say when they are at work. For the others, updates that keep coming show it.
"""

import asyncio
import time
from collections.abc import Callable

from reprise_nvim.agent.spec import Timeouts
from reprise_nvim.agent.terminal import Terminals
from reprise_nvim.model.entries import UNFINISHED_STATUSES, Activity, ToolCall
from reprise_nvim.model.fields import one_line
from reprise_nvim.model.work import Piece, Stretch
from reprise_nvim.sessions.record import AT_WORK
from reprise_nvim.sessions.session import Session

QUIET_SECONDS = 3.0
"""So long without a sign, an agent that does not say so counts as done."""
OPEN_CALL_SECONDS = 120.0
"""The same, while a call that it made or reported on after the turn is unfinished."""
STRAGGLING_SECONDS = 0.4
"""Text that comes for no longer than this is only late."""
HANDOVER_SECONDS = 1.0
"""The end of one piece of work often wakes the model."""


class Background:
    def __init__(
        self,
        session: Session,
        terminals: Terminals,
        timeouts: Callable[[], Timeouts],
        look: Callable[[], None],
    ) -> None:
        """`look` asks for a look at the files: the agent has woken, or has paused."""
        self._session, self._terminals = session, terminals
        self._timeouts, self._look = timeouts, look
        self.stretch: Stretch | None = None
        """Since the files were last looked at. None until this binding's first turn has ended."""
        self.stopping = False
        self.heard_at = time.monotonic()
        self._subagents: list[str] = []
        self._tasks: list[str] = []
        self._commands: list[ToolCall] = []  # that the agent runs itself, and streams to us
        self._open_calls: set[ToolCall] = set()
        self._model_runs = self._woken = False
        self._lively_until = self._late_since = 0.0
        self._timer: asyncio.TimerHandle | None = None

    @property
    def acting(self) -> bool:
        """A model is at work, and not only a command."""
        return self._model_runs or bool(self._subagents) or time.monotonic() < self._lively_until

    @property
    def commands(self) -> list[str]:
        """Those that only closing the session ends."""
        titles = [*self._tasks, *(call.command or call.title for call in self._commands)]
        return [one_line(title, 80) for title in titles]

    def pieces(self) -> list[Piece]:
        found = (self._session.transcript.find(Activity, ref) for ref in self._subagents)
        subagents = [Piece(one_line(each.title, 80), each.ref) for each in found if each]
        commands = (*self.commands, *(one_line(line, 80) for line in self._terminals.running()))
        return [*subagents, *(Piece(f"$ {command}") for command in commands)]

    def silence(self) -> int:
        """For how many seconds a turn has sent nothing, once that is worth telling."""
        seconds = time.monotonic() - self.heard_at
        waits = self._in_turn and not self._session.questions
        return int(seconds) if waits and seconds >= self._timeouts().silence else 0

    def on_text(self) -> None:
        now, last = time.monotonic(), self.heard_at
        self.heard_at = now
        if self._in_turn:
            return
        if not self._late_since or now - last > QUIET_SECONDS:
            self._late_since = now
        goes_on = self.acting or now - self._late_since > STRAGGLING_SECONDS
        self._stir(self._patience() if goes_on else 0)

    def on_step(self) -> None:
        self.heard_at = time.monotonic()
        self._stir(self._patience())

    def on_heard(self) -> None:
        self.heard_at = time.monotonic()

    def on_call(self, call: ToolCall, *, new: bool) -> None:
        self.heard_at, unfinished = time.monotonic(), call.status in UNFINISHED_STATUSES
        if call in self._commands:
            if not unfinished:
                self._commands.remove(call)
                self._stir(HANDOVER_SECONDS)
        elif not self._in_turn:
            ends_late = not (new or unfinished or call in self._open_calls)
            if self.stretch and ends_late and call.action == "execute":
                self.stretch.commands = True  # it has run all along
            (self._open_calls.add if unfinished else self._open_calls.discard)(call)
            self._stir(0 if ends_late and not self.acting else self._patience())

    def on_model(self, *, running: bool) -> None:
        self._model_runs, self._lively_until = running and not self._in_turn, 0
        if running or self._session.state.in_background:
            self._stir(0)

    def on_tasks(self, titles: list[str]) -> None:
        self._tasks = titles
        self._stir(HANDOVER_SECONDS)

    def on_subagent(self, ref: str, *, running: bool) -> None:
        if running != (ref in self._subagents):
            (self._subagents.append if running else self._subagents.remove)(ref)
            self._stir(HANDOVER_SECONDS)

    def on_terminal_ended(self) -> None:
        self._stir(0)

    def begin_turn(self) -> None:
        self._model_runs, self._lively_until, self._late_since = False, 0, 0
        self.heard_at, self.stopping, self._woken = time.monotonic(), False, False
        self._open_calls.clear()
        self._review()

    def end_turn(self, unfinished: list[ToolCall | Activity]) -> list[ToolCall | Activity]:
        """Return those of the turn's entries that are known to go on."""
        calls = [entry for entry in unfinished if isinstance(entry, ToolCall)]
        self._commands += [
            call
            for call in calls
            if call.status == "in_progress" and call.terminal and call not in self._commands
            if not (call.nested or self._terminals.made(call.terminal))
        ]
        self.stretch = Stretch(lull=not self.acting)
        self._stir(0, changed=False)
        return [*filter(self._goes_on, calls), *(e for e in unfinished if e.ref in self._subagents)]

    def take_stretch(self) -> Stretch | None:
        """What there is to know for a look at the files, if they may have changed."""
        stretch = self.stretch
        if stretch is None or not (stretch.stirred or stretch.commands):
            return None
        self.stretch = Stretch(not self.acting, bool(self.commands or self._terminals.running()))
        self._woken = False
        return stretch

    def rest(self) -> None:
        """The files have been looked at, so a session with no more work is idle."""
        if not (self.acting or self.commands or self._in_turn):
            self._session.state.set_background(False)
        self._keep_note()

    def begin_stopping(self) -> None:
        self.stopping = True
        self._open_calls.clear()
        self._terminals.stop_all()
        self._lively_until = time.monotonic() + HANDOVER_SECONDS

    def end(self) -> None:
        """The agent lets go of the session, and that ends whatever it was doing."""
        if self._timer:
            self._timer.cancel()
        self._keep_note()
        self._session.record.mark_work_ended()

    @property
    def _in_turn(self) -> bool:
        turn = self._session.state.turn
        return turn is not None and not turn.prompt.outcome

    def _goes_on(self, call: ToolCall) -> bool:
        asks = any(question.call is call for question in self._session.questions)
        delegated = any(call.ref.startswith(f"{ref}/") for ref in self._subagents)
        return asks or delegated or call in self._commands or self._terminals.runs(call.terminal)

    def _patience(self) -> float:
        if self.stopping:
            return HANDOVER_SECONDS
        longest = max(QUIET_SECONDS, min(OPEN_CALL_SECONDS, self._timeouts().idle))
        return longest if self._open_calls else QUIET_SECONDS

    def _stir(self, lively_for: float, *, changed: bool = True) -> None:
        if self.stretch and not self._in_turn:
            if lively_for:
                self._lively_until = time.monotonic() + lively_for
            self.stretch.commands |= bool(self.commands or self._terminals.running())
            if changed or self.acting:
                self.stretch.note_acting()
            if self.acting and self.stretch.lull and not self._woken:
                self._woken = True
                self._look()
            if self.acting or self.commands:
                self._session.state.set_background(True)
        self._keep_note()
        self._wake_in(max(self._lively_until - time.monotonic(), 0) or STRAGGLING_SECONDS / 2)

    def _keep_note(self) -> None:
        """So that whoever opens the session after a kill can say what was cut off."""
        record, titles = self._session.record, [piece.title for piece in self.pieces()]
        if not titles and self._session.state.in_background and self.acting:
            titles = ["the agent's activity after its turn"]
        if titles != list(record.get(AT_WORK)):
            record.put(AT_WORK, titles)

    def _wake_in(self, seconds: float) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(seconds, self._review)

    def _review(self) -> None:
        now, session = time.monotonic(), self._session
        if self._in_turn:
            session.record.changed()  # its silence has grown
            period = self._timeouts().silence
            due = self.heard_at + period - now
            self._wake_in(due if due > 0 else min(60, period))
        elif now < self._lively_until or (session.questions and session.state.in_background):
            self._wake_in(max(self._lively_until - now, HANDOVER_SECONDS))
        elif not self.acting and self.stretch:
            calls = (each for each in session.transcript.unfinished() if isinstance(each, ToolCall))
            session.transcript.give_up_on([call for call in calls if not self._goes_on(call)])
            self._open_calls.clear()
            if self.stretch.stirred or (session.state.in_background and not self.commands):
                self._look()
