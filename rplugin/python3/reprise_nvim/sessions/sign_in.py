"""Signing in to an agent, and out. What the user types goes to the agent alone."""

import asyncio
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary, WeakSet

from reprise_nvim.agent import auth
from reprise_nvim.agent.auth import Way
from reprise_nvim.agent.client import AgentClient
from reprise_nvim.agent.errors import AgentError, AgentRefusedError
from reprise_nvim.agent.log import Log
from reprise_nvim.agent.pool import Pool
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.questions import Choice, Question
from reprise_nvim.sessions.binding import Binding
from reprise_nvim.sessions.editors import Editors
from reprise_nvim.sessions.session import Session
from reprise_nvim.sessions.state import Phase

_BY_HAND = "sign in with its own program or set its key variable, and run :Reprise resume."


class _NotDoneError(RepriseError):
    """The way that was chosen did not work, and another may."""


@dataclass
class SignIn:
    pool: Pool
    editors: Editors
    log: Log
    _claimed: "WeakKeyDictionary[asyncio.Task[None], Way]" = field(
        default_factory=WeakKeyDictionary
    )
    """By driver, the way that last reported success to it."""
    _outdated: WeakSet[AgentClient] = field(default_factory=WeakSet)
    """Processes that were running when another of their agent was signed in."""
    _given_a_key: set[str] = field(default_factory=set)

    async def require(self, session: Session, binding: Binding, cause: AgentError) -> None:
        """The agent refuses to go on. Afterwards it is retired if it must restart."""
        agent, driver, detail = binding.agent, session.state.driver, str(cause)
        name = agent.spec.name
        if agent in self._outdated:
            agent.retired = True
            return
        if driver and (last := self._claimed.get(driver)):
            detail = (
                f"“{last.name}” reported success, but {name} still refuses: {cause}\n"
                f"Try another way. Or choose “Not now”, {_BY_HAND}"
            )
        if (problem := await self._offer(session, binding, detail)) is not None:
            agent.retired = True  # so that a sign-in made elsewhere counts at the next try
            raise AgentError(
                f"{name} needs you to sign in: {problem or cause}\nTo go on, {_BY_HAND}"
            )

    async def volunteer(self, session: Session, binding: Binding) -> None:
        """The user has asked for it: not every agent does when its model refuses a key."""
        name = binding.agent.spec.name
        if not auth.ways(binding.agent):
            return self.editors.notify(f"{name} offers no way to sign in.")
        if await self._offer(session, binding, "This can replace a login that works.") is None:
            self.editors.notify(f"Signed in to {name}.", "info")

    async def _offer(self, session: Session, binding: Binding, detail: str) -> str | None:
        """Return None once a way has worked, or else what went wrong last, if anything."""
        agent, phase, problem = binding.agent, session.state.phase, ""
        ways, title = auth.ways(agent), f"Sign in to {agent.spec.name}"
        choices = [_choice(index, way) for index, way in enumerate(ways)]
        choices.append(Choice("", "Not now", "reject_once"))
        session.state.enter(Phase.CONNECTING, binding)  # so that a cancel ends it
        while ways:
            choice = await session.questions.ask(Question(title, choices, problem or detail))
            session.wants_sign_in = False
            if not (choice and choice.id):
                break
            way = ways[int(choice.id)]
            try:
                if await self._follow(session, binding, way):
                    self._succeeded(session, agent, way)
                    session.state.enter(phase, binding)
                    return None
            except (AgentRefusedError, _NotDoneError) as error:
                problem = str(error)
        return problem

    async def sign_out(self, agent: AgentClient) -> None:
        name = agent.spec.name
        if not (await auth.log_out(agent) or name in self._given_a_key):
            raise AgentError(f"{name} offers no logout.")
        self._given_a_key.discard(name)
        self.pool.forget_credentials(name)
        for each in self.pool.processes(name):  # their open sessions may hold the credentials
            self.pool.retire(each)

    async def _follow(self, session: Session, binding: Binding, way: Way) -> bool:
        """Return False if the user left a dialog."""
        agent = binding.agent
        if way.cmd:
            await self._run_in_terminal(session, agent, way)
            agent.retired = True  # a running agent does not notice the new credentials
            return True
        if (given := await self._ask(session, agent, way)) is None:
            return False
        if variables := way.variables(given):
            await self._restart_with(session, agent, way, variables)
        else:
            await binding.channel.authenticate(auth.request(agent, way, given))
        if unsaved := way.unsaved(given):
            self._given_a_key.add(name := agent.spec.name)
            text = f"{name} does not save the key. To keep it, set {', '.join(unsaved)}."
            session.transcript.note("info", text)
        return True

    async def _ask(self, session: Session, agent: AgentClient, way: Way) -> dict[str, str] | None:
        editor, given, warning = self.editors.ask(session.id), {}, way.warning
        for need in way.needs:
            prompt = f"{warning}\n{need.label} for {agent.spec.name}".lstrip()
            if (typed := await editor.ask_credential(prompt=prompt, secret=need.secret)) is None:
                return None
            if value := typed.strip():  # with none, the agent may find one in its environment
                given[need.name] = value
                if need.secret:
                    self.log.hide_secret(value)
            warning = ""
        return given

    async def _run_in_terminal(self, session: Session, agent: AgentClient, way: Way) -> None:
        spec, (program, *arguments) = agent.spec, way.cmd
        if not (found := spec.which(program)):
            raise _NotDoneError(f"The sign-in needs {program}, which was not found.")
        code = await self.editors.ask(session.id).run_in_terminal(
            cmd=[found, *arguments], env=spec.block(dict(way.env)), cwd=session.workspace.folder
        )
        if code:
            raise _NotDoneError(f"The sign-in ended with code {code}.")

    async def _restart_with(
        self, session: Session, agent: AgentClient, way: Way, variables: dict[str, str]
    ) -> None:
        self.pool.keep_credentials(agent.spec, variables)
        try:
            async with self.pool.using(agent.spec, session.workspace) as restarted:
                await auth.authenticate(restarted, way)
        except BaseException:
            self.pool.keep_credentials(agent.spec, agent.spec.credentials)
            raise
        agent.retired |= restarted is not agent

    def _succeeded(self, session: Session, agent: AgentClient, way: Way) -> None:
        if session.state.driver:
            self._claimed[session.state.driver] = way
        others = self.pool.processes(agent.spec.name)
        self._outdated.update(each for each in others if each.spec.folder != agent.spec.folder)


def _choice(index: int, way: Way) -> Choice:
    about = way.warning or way.description  # with both, Gemini's menu outgrows a small screen
    label = f"{way.name}: {about}" if about else way.name
    return Choice(str(index), label, "" if index else "allow_once")
