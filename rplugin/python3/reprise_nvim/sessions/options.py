"""Mode, model and the agent's other options."""

import asyncio

from reprise_nvim.agent.errors import AgentError, AgentRefusedError
from reprise_nvim.model.fields import Json
from reprise_nvim.model.questions import yes_or_no
from reprise_nvim.model.settings import Settings, Value
from reprise_nvim.sessions.binding import Binding
from reprise_nvim.sessions.hub import Hub
from reprise_nvim.sessions.session import Phase, Session
from reprise_nvim.store import notes


async def restore(hub: Hub, session: Session, binding: Binding) -> None:
    """The stored values win over the agent's; the defaults of setup() fill in for them."""
    spec, stored = binding.link.spec, session.settings
    for what in spec.unsupported(binding.link.capabilities):
        hub.log.add(spec.name, f"left out, since the agent does not support it: {what}")
    if not binding.settings.options and not session.draft:
        binding.settings.options = (await _last_known(hub, session)).options
    defaults = {name: value for name, value in spec.options.items() if not _is_set(stored, name)}
    values = {**stored.values(), **defaults}
    modes = [name for name in values if _is_mode(name, stored, binding.settings)]
    for name, value in values.items():
        if name not in (*modes, *session.wanted) and (problem := await _set(binding, name, value)):
            session.transcript.note("warning", problem)
    chosen = await apply_wanted(session, binding)
    for name in modes:  # last, since a change of model can change the mode
        option = binding.settings.find(name)
        if not (option and option.id in chosen):
            await _restore_mode(session, binding, name, values[name])
    session.settings = binding.settings
    session.keep_settings()


def _is_mode(name: str, *known: Settings) -> bool:
    options = (settings.find(name) for settings in known)
    return name == "mode" or any(option and option.category == "mode" for option in options)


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
    while session.state == "connecting" and not session.settings.options and session.driver:
        if session.phase not in (Phase.DETACHED, Phase.CONNECTING):
            break
        # The driver does not end when it has attached, if a prompt is waiting.
        await asyncio.wait((session.driver,), timeout=0.1)
    settings = session.settings
    if not settings.options and session.phase is not Phase.ATTACHED:
        settings = await _last_known(hub, session)
    options: list[Json] = settings.to_data()["options"]
    return options


async def apply_wanted(session: Session, binding: Binding) -> set[str]:
    """Return the ids of the options that were set.

    After a refused change, queued prompts wait: they were meant for the other setting.
    """
    done = set()
    async with session.setting:
        while session.wanted:
            name = next(iter(session.wanted))
            if problem := await _set(binding, name, session.wanted.pop(name)):
                session.transcript.note("error", problem)
                session.hold_queue("user")
            elif option := binding.settings.find(name):
                done.add(option.id)
            if session.settings is binding.settings:
                session.keep_settings()
    return done


async def _set(binding: Binding, name: str, value: Value) -> str:
    """Return what went wrong, if anything."""
    settings = binding.settings
    option = settings.find(name)
    if option is None:
        return f"The agent has no option “{name}”, so it is not set to “{value}”."
    value = option.value_of(value)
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


async def _restore_mode(session: Session, binding: Binding, name: str, mode: Value) -> None:
    """A session that was read-only must never come back able to write without a word."""
    if not (problem := await _set(binding, name, mode)):
        return
    now = binding.settings.find(name) or binding.settings.find("mode")
    current = f"“{now.label(now.value)}”" if now and now.value else "the agent's default mode"
    title = f"This session's mode could not be {'set' if session.draft else 'restored'}."
    choice = await session.ask(yes_or_no(title, problem, f"Continue in {current}", "Not now"))
    if not choice or choice.id != "yes":
        raise AgentError(f"{title} {problem}")
