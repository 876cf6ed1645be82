"""Answers the requests that an agent makes of us."""

import asyncio
import copy
from collections.abc import Awaitable, Callable

from reprise_nvim.agent.errors import METHOD_NOT_FOUND, RefusalError
from reprise_nvim.agent.link import Link
from reprise_nvim.model import fields
from reprise_nvim.model.entries import UNFINISHED_STATUSES, Activity, ToolCall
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
        self._folders: dict[str, str] = {}  # of the subagents that have one of their own
        self._parents: dict[str, str] = {}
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
        if method == "terminal/create" and not params.get("cwd"):
            params = {**params, "cwd": self._folder_of(subagent)}
        try:
            return await self._handlers[method](params)
        except RepriseError as error:
            raise RefusalError(str(error)) from error

    def close(self) -> None:
        self.terminals.close()

    def place_subagent(self, update: Json, parent: str) -> None:
        child = fields.text(update, "sessionId")
        if child != parent and (not parent or parent in self._parents):
            self._parents.setdefault(child, parent)
        if "cwd" in update:
            self._folders[child] = fields.text(update, "cwd")

    def _folder_of(self, subagent: str) -> str:
        if not subagent:
            return self._session.row.cwd
        return self._folders.get(subagent) or self._folder_of(self._parents.get(subagent, ""))

    async def _permission(self, params: Json) -> Json:
        session = self._session
        if session.turn and session.turn.cancelled.is_set():
            return _CANCELLED
        call = self._call(fields.child(params, "toolCall"))
        choices = [
            Choice(*(fields.text(option, key) for key in ("optionId", "name", "kind")))
            for option in fields.children(params, "options")
        ]
        title = _title(call)
        if asker := session.transcript.find(Activity, fields.text(params, "sessionId")):
            title += f" ({asker.title})"
        try:
            choice = await session.ask(Question(title, choices, call=call))
        except asyncio.CancelledError:
            self._record(call, "withdrawn")
            raise
        if choice is None:
            return _CANCELLED
        self._record(call, _DECISIONS.get(choice.kind.partition("_")[0], ""))
        return {"outcome": {"outcome": "selected", "optionId": choice.id}}

    def _call(self, update: Json) -> ToolCall:
        """A request can leave out whatever an earlier update has said about its call."""
        session, ref = self._session, fields.text(update, "toolCallId")
        if not (known := session.transcript.find(ToolCall, ref)):
            return session.assembler.update_tool(update)
        for question in session.questions:
            if question.call is known:  # it goes on showing what it asked for
                question.call = copy.copy(known)
        # As a new call, should its id be one of an earlier turn. Later statuses may be in already.
        session.assembler.apply({**update, "sessionUpdate": "tool_call", "status": None})
        return session.assembler.update_tool({"toolCallId": ref})

    def _record(self, call: ToolCall, decision: str) -> None:
        call.decision = decision
        if decision in ("rejected", "withdrawn") and call.status in UNFINISHED_STATUSES:
            call.status = "cancelled"  # not every agent sends a final status
        self._session.transcript.touch(call)


def _title(call: ToolCall) -> str:
    """Not the command or the path, which the lines under it show."""
    if call.command and call.title in ("", call.command):
        return "Run this command"
    if call.diffs and call.title in call.paths:
        return "Edit this file"
    return call.title or "Permission needed"
