"""The ways to sign in that an agent offers, and what each of them takes."""

import os
import re
from dataclasses import dataclass, replace

from reprise_nvim.agent.client import AgentClient
from reprise_nvim.model import fields
from reprise_nvim.model.fields import Json

KEY, ADDRESS = "api-key", "gateway"

_NAMED_VARIABLE = re.compile(r"`([A-Z][A-Z0-9_]*_(?:KEY|TOKEN))` environment variable")


@dataclass(frozen=True)
class Need:
    """Something to ask the user for: `KEY`, `ADDRESS`, or else the variable of that name."""

    name: str
    label: str
    secret: bool = True


@dataclass(frozen=True)
class Way:
    id: object
    name: str
    description: str
    cmd: tuple[str, ...] = ()
    """If there is one, the user signs in by running it in a terminal, with `env` added."""
    env: tuple[tuple[str, str], ...] = ()
    needs: tuple[Need, ...] = ()
    warning: str = ""
    """What choosing it can cost."""
    lasting_variable: str = ""
    """If the agent forgets a key when it ends, the variable from which it would take one."""

    def variables(self, given: dict[str, str]) -> dict[str, str]:
        """What of the user's answers only a new process can take."""
        return {name: value for name, value in given.items() if name not in (KEY, ADDRESS)}

    def unsaved(self, given: dict[str, str]) -> list[str]:
        """The variables to set, so as not to be asked again."""
        lasting = [self.lasting_variable] if KEY in given and self.lasting_variable else []
        return [*lasting, *self.variables(given)]


def ways(agent: AgentClient) -> list[Way]:
    methods = fields.children(agent.about, "authMethods")
    return [_with_quirks(_way(agent, method), agent.product.lower()) for method in methods]


def request(agent: AgentClient, way: Way, given: dict[str, str]) -> Json:
    """The parameters of `authenticate`."""
    meta: Json = {}
    if key := given.get(KEY):
        meta[KEY] = key if _takes_a_bare_key(agent) else {"apiKey": key}
    if address := given.get(ADDRESS):
        meta[ADDRESS] = {"baseUrl": address}
    return {"methodId": way.id, **({"_meta": meta} if meta else {})}


async def authenticate(agent: AgentClient, way: Way) -> None:
    """For a process that has its credentials in its environment, and no session yet."""
    await agent.request("authenticate", request(agent, way, {}), agent.timeouts.request)


async def log_out(agent: AgentClient) -> bool:
    """Return False if the agent offers no logout."""
    if offered := fields.child(agent.capabilities, "auth").get("logout") is not None:
        await agent.request("logout", {}, agent.timeouts.request)
    return offered


def _way(agent: AgentClient, method: Json) -> Way:
    way = Way(method.get("id"), fields.text(method, "name"), fields.text(method, "description"))
    meta, program = fields.child(method, "_meta"), agent.spec.cmd[0]
    if method.get("type") == "terminal":
        return _in_terminal(way, agent.spec.cmd, method)
    if command := fields.text(login := fields.child(meta, "terminal-auth"), "command"):
        # OpenCode names itself without a folder, also where it is not on PATH.
        way = _in_terminal(
            way, [program if os.path.basename(program) == command else command], login
        )
        line = " ".join([os.path.basename(command), *way.cmd[1:]])
        said = line in way.description  # the agent chose this program, so the user must see it
        return way if said else replace(way, description=f"{way.description} (runs {line})".strip())
    if ADDRESS in meta:
        address = Need(ADDRESS, "Address of the gateway", secret=False)
        return replace(way, needs=(address, Need(KEY, "API key")))
    if KEY in meta:
        return replace(way, needs=(Need(KEY, "API key"),))
    return replace(way, needs=_variables(method))


def _in_terminal(way: Way, program: list[str], launch: Json) -> Way:
    env = fields.child(launch, "env")
    pairs = tuple((fields.scrub(name), fields.text(env, name)) for name in env)
    return replace(way, cmd=(*program, *fields.strings(launch, "args")), env=pairs)


def _variables(method: Json) -> tuple[Need, ...]:
    """Those of ACP's former `env_var` kind, or the one that the description names, as Qwen's."""
    listed = [
        Need(name, name, secret=each.get("secret") is not False)
        for each in fields.children(method, "vars")
        if (name := fields.text(each, "name"))
    ]
    names = [fields.text(method, "varName")]
    names += _NAMED_VARIABLE.findall(fields.text(method, "description"))
    return tuple(listed or [Need(name, name) for name in dict.fromkeys(names) if name])


def _takes_a_bare_key(agent: AgentClient) -> bool:
    methods = fields.children(agent.about, "authMethods")
    return any(fields.child(each, "_meta", KEY).get("provider") == "google" for each in methods)


def _with_quirks(way: Way, agent: str) -> Way:
    """No agent says what a way costs. These are from their sources."""
    if "gemini" in agent and way.id != "oauth-personal":
        way = replace(way, warning="This deletes a saved Google login.")
        if way.id == "vertex-ai":
            return replace(way, needs=(Need("GOOGLE_API_KEY", "GOOGLE_API_KEY"),))
        return replace(way, lasting_variable="GEMINI_API_KEY")
    if "qwen" in agent:
        return replace(way, warning="This deletes a saved Qwen login.")
    if "codex" in agent and way.needs:
        return replace(way, warning="This replaces a saved ChatGPT login.")
    return way
