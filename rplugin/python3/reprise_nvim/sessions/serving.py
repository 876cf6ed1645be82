"""Answers the requests that an agent makes of us."""

from collections.abc import Awaitable, Callable

from reprise_nvim.agent.errors import METHOD_NOT_FOUND, RefusalError
from reprise_nvim.agent.link import Link
from reprise_nvim.model import fields
from reprise_nvim.model.entries import UNFINISHED_STATUSES, ToolCall
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import Json
from reprise_nvim.model.fold import scoped_to
from reprise_nvim.model.questions import Choice, Question
from reprise_nvim.sessions.elicitation import Elicitations
from reprise_nvim.sessions.files import Files
from reprise_nvim.sessions.hub import Hub
from reprise_nvim.sessions.session import Session
from reprise_nvim.sessions.terminals import Terminals

_CANCELLED: Json = {"outcome": {"outcome": "cancelled"}}
_DECISIONS = {"allow": "allowed", "reject": "rejected"}


class Server:
    def __init__(self, hub: Hub, session: Session, link: Link) -> None:
        self._session = session
        self.terminals = Terminals(hub, session)
        files, elicitations = Files(hub, session, link), Elicitations(hub, session)
        self._handlers: dict[str, Callable[[Json], Awaitable[Json]]] = {
            "session/request_permission": self._permission,
            "fs/read_text_file": files.read,
            "fs/write_text_file": files.write,
            "terminal/create": self.terminals.create,
            "terminal/output": self.terminals.output,
            "terminal/wait_for_exit": self.terminals.wait_for_exit,
            "terminal/kill": self.terminals.kill,
            "terminal/release": self.terminals.release,
            "elicitation/create": elicitations.create,
            "elicitation/complete": elicitations.complete,
        }

    async def serve(self, method: str, params: Json, subagent: str) -> Json:
        if method not in self._handlers:
            raise RefusalError("Method not found", METHOD_NOT_FOUND)
        if subagent and "toolCall" in params:
            params = {**params, "toolCall": scoped_to(subagent, fields.child(params, "toolCall"))}
        try:
            return await self._handlers[method](params)
        except RepriseError as error:
            raise RefusalError(str(error)) from error

    def close(self) -> None:
        self.terminals.close()

    async def _permission(self, params: Json) -> Json:
        session = self._session
        if session.turn and session.turn.cancelled.is_set():
            return _CANCELLED
        update = dict(fields.child(params, "toolCall"))
        if session.transcript.find(ToolCall, fields.text(update, "toolCallId")):
            update.pop("status", None)  # updates sent after this request may be in already
        call = session.folder.update_tool(update)
        choices = [
            Choice(*(fields.text(option, key) for key in ("optionId", "name", "kind")))
            for option in fields.children(params, "options")
        ]
        title = call.title if call.title != call.command else "Run this command"
        choice = await session.ask(Question(title or "Permission needed", choices, call=call))
        if choice is None:
            return _CANCELLED
        call.decision = _DECISIONS.get(choice.kind.partition("_")[0], "")
        if call.decision == "rejected" and call.status in UNFINISHED_STATUSES:
            call.status = "cancelled"  # not every agent sends a final status
        session.transcript.touch(call)
        return {"outcome": {"outcome": "selected", "optionId": choice.id}}
