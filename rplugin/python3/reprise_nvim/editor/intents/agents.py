"""An agent's options, sign-in and log."""

from reprise_nvim.editor.registry import background, intent
from reprise_nvim.model import fields
from reprise_nvim.model.fields import Json
from reprise_nvim.model.ids import SessionId
from reprise_nvim.model.settings import Value
from reprise_nvim.sessions import auth, prompting
from reprise_nvim.sessions.hub import Hub


@background
async def option_choices(hub: Hub, id: SessionId) -> list[Json]:
    return await prompting.option_choices(hub, hub.session(id))


@intent
def set_option(hub: Hub, id: SessionId, name: str, value: Value) -> None:
    prompting.set_option(hub, hub.session(id), name, value)


@background
async def logout(hub: Hub, id: SessionId) -> str:
    return await auth.sign_out(hub, hub.session(id))


@background
async def handshake(hub: Hub, agent: str, cwd: str) -> Json:
    async with hub.link(hub.config.agent(agent), cwd, shared=False) as link:
        info = fields.child(link.initialized, "agentInfo")
        offered = [name for name in ("load", "resume", "list", "fork") if link.offers(name)]
        name = f"{fields.text(info, 'name')} {fields.text(info, 'version')}"
        return {"name": fields.one_line(name), "offers": offered}


@intent
def log(hub: Hub) -> str:
    return hub.log.text()
