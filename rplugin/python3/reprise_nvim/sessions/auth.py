"""Signing in to an agent, and out."""

from reprise_nvim.agent.errors import AgentError, AgentRefusedError
from reprise_nvim.model import fields
from reprise_nvim.model.fields import Json
from reprise_nvim.model.questions import Choice, Question
from reprise_nvim.sessions.binding import Binding
from reprise_nvim.sessions.hub import Hub
from reprise_nvim.sessions.session import Phase, Session


async def sign_in(hub: Hub, session: Session, binding: Binding, cause: AgentError) -> bool:
    """Offer the agent's methods until one works. Return whether it needs a new process."""
    link, phase = binding.link, session.phase
    methods = fields.children(link.initialized, "authMethods")
    choices = [
        Choice(str(index), _label(method), "" if index else "allow_once")
        for index, method in enumerate(methods)
    ]
    title, problem = f"Sign in to {link.spec.name}", str(cause)
    session.enter(Phase.CONNECTING)  # so that a cancel ends a sign-in that is never finished
    while choices:
        question = Question(title, [*choices, Choice("", "Not now", "reject_once")], problem)
        choice = await session.ask(question)
        if not choice or not choice.id:
            break
        method = methods[int(choice.id)]
        in_terminal = method.get("type") == "terminal"
        if in_terminal:
            problem = await _in_terminal(hub, session, binding, method)
        else:
            problem = await _by_agent(binding, method)
        if not problem:
            link.retired |= in_terminal  # a running agent does not notice the new credentials
            session.enter(phase)
            return in_terminal
    link.retired = True  # so that a sign-in made elsewhere counts at the next try
    raise AgentError(f"{link.spec.name} needs you to sign in: {problem}")


def _label(method: Json) -> str:
    name, description = fields.text(method, "name"), fields.text(method, "description")
    return f"{name}: {description}" if description else name


async def _by_agent(binding: Binding, method: Json) -> str:
    """Return what went wrong, if anything."""
    try:
        await binding.request("authenticate", {"methodId": method.get("id")}, patient=True)
    except AgentRefusedError as error:
        return str(error)
    return ""


async def _in_terminal(hub: Hub, session: Session, binding: Binding, method: Json) -> str:
    """Return what went wrong, if anything."""
    spec, env = binding.link.spec, fields.child(method, "env")
    code: int = await hub.editor.call(
        "run_in_terminal",
        cmd=[*spec.cmd, *fields.strings(method, "args")],
        env={**spec.env, **{fields.scrub(name): fields.text(env, name) for name in env}},
        cwd=session.row.cwd,
    )
    return f"The sign-in ended with code {code}." if code else ""


async def sign_out(hub: Hub, session: Session) -> str:
    spec = hub.config.agent_for(session.row)
    async with hub.link(spec, session.row.cwd) as link:
        if fields.child(link.capabilities, "auth").get("logout") is None:
            raise AgentError(f"{spec.name} offers no logout.")
        await link.request("logout", {}, link.timeouts.request)
        link.retired = True  # its open sessions may still hold the credentials
    return f"Signed out of {spec.name}."
