"""A session's mode, model and other options: what they are, and what the user wants them to be."""

import asyncio
from collections.abc import Mapping

from reprise_nvim.agent.channel import Channel
from reprise_nvim.agent.errors import AgentError, AgentRefusedError
from reprise_nvim.model.fields import Json
from reprise_nvim.model.questions import yes_or_no
from reprise_nvim.model.settings import Option, Settings, Value
from reprise_nvim.sessions.questions import Questions
from reprise_nvim.sessions.queue import PromptQueue
from reprise_nvim.sessions.record import Note, Record
from reprise_nvim.store import notes
from reprise_nvim.store.database import Connection

SETTINGS = Note[Json | None]("settings", None)


def last_offered(db: Connection, history: str) -> Settings:
    """What this agent offered in another session, without that session's values."""
    data = notes.newest(db, history, SETTINGS.name)
    return Settings.from_data(data).without_values() if data else Settings()


class Options:
    def __init__(self, record: Record, queue: PromptQueue, questions: Questions) -> None:
        self._record, self._queue, self._questions = record, queue, questions
        self.settings = Settings()
        self.wanted: dict[str, Value] = {}
        """What the user chose and the agent has not been told yet."""
        self.chosen: dict[str, Value] = {}
        """All that the user has chosen, told or not."""
        self._on_the_wire: dict[str, Value] = {}
        self._refused: set[tuple[str, Value]] = set()
        self._setting = asyncio.Lock()

    def choose(self, name: str, value: Value) -> None:
        self.wanted[name] = self.chosen[name] = value

    def value_after(self, option: Option) -> Value | None:
        """The next in a cycle, counting from the last one chosen, and without those refused."""
        present = (self._on_the_wire | self.wanted).get(option.id, option.value)
        values: list[Value] = [choice["value"] for choice in option.choices]
        at = values.index(present) if present in values else -1
        ahead = values[at + 1 :] + values[: max(at, 0)]
        allowed = [value for value in ahead if (option.id, value) not in self._refused]
        return next(iter(allowed or ahead), None)

    def read(self) -> None:
        if data := self._record.get(SETTINGS):
            self.settings = Settings.from_data(data)

    def keep(self, channel: Channel) -> None:
        """The agent's values are the session's only once the stored ones are back."""
        if self.settings is channel.settings:
            self._record.put(SETTINGS, self.settings.to_data())

    async def reapply(self, channel: Channel, defaults: Mapping[str, Value]) -> None:
        """The stored values win over the agent's; the defaults of setup() fill in for them."""
        stored = self.settings
        unset = {name: value for name, value in defaults.items() if not _is_set(stored, name)}
        values = {**stored.values(), **unset}
        modes = [name for name in values if _is_mode(name, stored, channel.settings)]
        for name, value in values.items():
            if name not in (*modes, *self.wanted) and (problem := await _set(channel, name, value)):
                self._record.transcript.note("warning", problem)
        chosen = await self.apply_wanted(channel)
        for name in modes:  # last, since a change of model can change the mode
            option = channel.settings.find(name)
            if not (option and option.id in chosen):
                await self._insist_on_mode(channel, name, values[name])
        self.settings = channel.settings
        self.keep(channel)

    async def apply_wanted(self, channel: Channel) -> set[str]:
        """Return the ids of the options that were set.

        After a refused change, queued prompts wait: they were meant for the other setting.
        """
        done = set()
        async with self._setting:
            while self.wanted:
                name = next(iter(self.wanted))
                value, known = self.wanted.pop(name), self.settings.find(name)
                # After a load, an agent can report its default and still be in the stored mode.
                changes = bool(known and known.value not in ("", known.value_of(value)))
                self._on_the_wire = {name: value}
                try:
                    problem = await _set(channel, name, value, even_if_reported=changes)
                finally:
                    self._on_the_wire = {}
                if problem:
                    self._refused.add((name, value))
                    self._record.transcript.note("error", problem)
                    self._queue.hold("user")
                elif option := channel.settings.find(name):
                    self._refused.discard((name, value))
                    done.add(option.id)
                self.keep(channel)
        return done

    async def _insist_on_mode(self, channel: Channel, name: str, mode: Value) -> None:
        """A session that was read-only must never come back able to write without a word."""
        if not (problem := await _set(channel, name, mode)):
            return
        now = channel.settings.find(name) or channel.settings.find("mode")
        current = f"“{now.label(now.value)}”" if now and now.value else "the agent's default mode"
        title = f"This session's mode could not be {'set' if self._record.draft else 'restored'}."
        question = yes_or_no(title, problem, f"Continue in {current}", "Not now")
        if not await self._questions.confirm(question):
            raise AgentError(f"{title} {problem}")


def _is_mode(name: str, *known: Settings) -> bool:
    options = (settings.find(name) for settings in known)
    return name == "mode" or any(option and option.category == "mode" for option in options)


def _is_set(settings: Settings, name: str) -> bool:
    option = settings.find(name)
    return option is not None and option.value != ""


async def _set(channel: Channel, name: str, value: Value, *, even_if_reported: bool = False) -> str:
    """Return what went wrong, if anything."""
    option = channel.settings.find(name)
    if option is None:
        return f"The agent has no option “{name}”, so it is not set to “{value}”."
    value = option.value_of(value)
    if option.value == value and not even_if_reported:
        return ""
    try:
        await _switch(channel, option, value)
    except AgentRefusedError as error:
        return f"{option.name} could not be set to “{option.label(value)}”: {error}"
    if (now := channel.settings.find(name)) and now.value != value:
        return f"{option.name} is “{now.label(now.value)}”, not “{option.label(value)}”."
    return ""


async def _switch(channel: Channel, option: Option, value: Value) -> None:
    """An agent that is "already" there has misreported it. A round trip puts its report right."""
    try:
        await channel.set_option(option, value)
    except AgentRefusedError as error:
        if "already" not in str(error).lower() or option.value == value:
            raise
        await channel.set_option(option, option.value)
        await channel.set_option(option, value)
