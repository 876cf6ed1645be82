"""Mode, model and the agent's other options."""

import asyncio

from reprise_nvim.agent.errors import AgentError, AgentRefusedError
from reprise_nvim.model.fields import Json
from reprise_nvim.model.questions import yes_or_no
from reprise_nvim.model.settings import Settings, Value
from reprise_nvim.sessions.binding import Binding
from reprise_nvim.sessions.hub import Hub
from reprise_nvim.sessions.session import Session
from reprise_nvim.store import notes


async def restore(hub: Hub, session: Session, binding: Binding) -> None:
    """The stored values win over the agent's; the defaults of setup() fill in for them."""
    if not binding.settings.options and not session.draft:
        binding.settings.options = (await _last_known(hub, session)).options
    stored = session.settings
    defaults = {k: v for k, v in binding.link.spec.options.items() if not _is_set(stored, k)}
    for name, value in {**stored.values(), **defaults}.items():
        was = stored.find(name)
        if name in session.wanted or not (problem := await _set(binding, name, value)):
            continue
        if (was.category if was else name) == "mode":
            await _ask_to_go_on(session, binding, value, problem)
        else:
            session.transcript.note("warning", problem)
    await apply_wanted(session, binding)
    session.settings = binding.settings
    session.keep_settings()


def _is_set(settings: Settings, name: str) -> bool:
    option = settings.find(name)
    return option is not None and option.value != ""


async def _last_known(hub: Hub, session: Session) -> Settings:
    """What this agent offered in another session, without that session's values."""
    data = await hub.db.read(notes.newest, session.row.history, "settings")
    settings = Settings.from_data(data) if data else Settings()
    for option in settings.options:
        option.value = ""
    return settings


async def choices(hub: Hub, session: Session) -> list[Json]:
    if session.driver and not session.turn and not session.settings.options:
        await asyncio.wait((session.driver,))  # still connecting
    settings = session.settings
    if not settings.options and not session.binding:
        settings = await _last_known(hub, session)
    options: list[Json] = settings.to_data()["options"]
    return options


async def apply_wanted(session: Session, binding: Binding) -> None:
    """After a refused change, queued prompts wait: they were meant for the other setting."""
    async with session.setting:
        while session.wanted:
            name = next(iter(session.wanted))
            if problem := await _set(binding, name, session.wanted.pop(name)):
                session.transcript.note("error", problem)
                session.hold_queue("user")
            if session.settings is binding.settings:
                session.keep_settings()


async def _set(binding: Binding, name: str, value: Value) -> str:
    """Return what went wrong, if anything."""
    settings = binding.settings
    option = settings.find(name)
    if option is None:
        return f"The agent has no option “{name}”, so it is not set to “{value}”."
    if option.value == value:
        return ""
    method, params = option.request(value)

    def on_result(result: Json) -> None:
        if current := settings.find(name):
            current.value = value
        settings.absorb(result)

    try:
        params = {"sessionId": binding.provider_id, **params}
        await binding.request(method, params, on_result=on_result)
    except AgentRefusedError as error:
        return f"{option.name} could not be set to “{option.label(value)}”: {error}"
    if (now := settings.find(name)) and now.value != value:
        return f"{option.name} is “{now.label(now.value)}”, not “{option.label(value)}”."
    return ""


async def _ask_to_go_on(session: Session, binding: Binding, mode: Value, problem: str) -> None:
    """A session that was read-only must never come back able to write without a word."""
    now = binding.settings.find("mode")
    current = f"“{now.label(now.value)}”" if now and now.value else "the agent's default mode"
    title = f"This session's mode, “{mode}”, could not be restored."
    choice = await session.ask(yes_or_no(title, problem, f"Continue in {current}", "Not now"))
    if not choice or choice.id != "yes":
        raise AgentError(f"{title} {problem}")
