"""An agent's requests in ACP version 1: read off the wire, handed to the session, answered."""

import os
from dataclasses import dataclass, field
from typing import Literal, Protocol

from reprise_nvim.agent import extensions
from reprise_nvim.agent.errors import INVALID_PARAMS, METHOD_NOT_FOUND, NOT_FOUND, RefusalError
from reprise_nvim.agent.terminal import Terminals
from reprise_nvim.model import fields
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import Json
from reprise_nvim.model.fold import scoped_to
from reprise_nvim.model.forms import Form, host_line
from reprise_nvim.model.questions import Choice, PlanHandoff

Verdict = Literal["accept", "decline", "cancel"]


class Permissions(Protocol):
    async def ask(self, ref: str, call: Json, choices: list[Choice], by: str) -> Choice | None: ...


class Files(Protocol):
    async def read(self, path: str, lines: slice) -> str | None: ...
    async def write(self, path: str, content: str) -> None: ...


class Forms(Protocol):
    async def fill(self, message: str, form: Form) -> Verdict: ...
    async def visit(self, message: str, url: str, host: str, key: str) -> Verdict: ...
    def visited(self, key: str) -> None: ...


@dataclass
class Server:
    cwd: str
    permissions: Permissions
    files: Files
    forms: Forms
    terminals: Terminals
    _folders: dict[str, str] = field(default_factory=dict)  # of subagents that have their own
    _parents: dict[str, str] = field(default_factory=dict)

    async def serve(self, method: str, params: Json, subagent: str) -> Json:
        try:
            match method.split("/"):
                case ["session", "request_permission"]:
                    return {"outcome": await self._permission(params, subagent)}
                case ["fs", "read_text_file"]:
                    return {"content": await self._read(params)}
                case ["fs", "write_text_file"]:
                    if not isinstance(params.get("content"), str):
                        raise RefusalError("`content` must be a string", INVALID_PARAMS)
                    await self.files.write(_path(params), fields.text(params, "content"))
                case ["terminal", "create"]:
                    cwd = self._folder_of("" if params.get("cwd") else subagent)
                    return await self.terminals.create(params, cwd)
                case ["terminal", "output" | "wait_for_exit" | "kill" | "release" as action]:
                    return await self.terminals.serve(action, params)
                case ["elicitation", "create"]:
                    return await self._elicit(params)
                case ["elicitation", "complete"]:
                    self.forms.visited(fields.text(params, "elicitationId"))
                case _:
                    raise RefusalError("Method not found", METHOD_NOT_FOUND)
        except RepriseError as error:
            raise RefusalError(str(error)) from error
        return {}

    def place_subagent(self, update: Json, parent: str) -> None:
        child = fields.text(update, "sessionId")
        if child != parent and (not parent or parent in self._parents):
            self._parents.setdefault(child, parent)
        if "cwd" in update:
            self._folders[child] = fields.text(update, "cwd")

    def _folder_of(self, subagent: str) -> str:
        if not subagent:
            return self.cwd
        own = self._folders.get(subagent) or self._folder_of(self._parents.get(subagent, ""))
        return os.path.join(self.cwd, own)

    async def _permission(self, params: Json, subagent: str) -> Json:
        call = fields.child(params, "toolCall")
        call = scoped_to(subagent, call) if subagent and "toolCall" in params else call
        choices = [_choice(option, call) for option in fields.children(params, "options")]
        ref, asker = fields.text(call, "toolCallId"), fields.text(params, "sessionId")
        if choice := await self.permissions.ask(ref, call, choices, asker):
            return {"outcome": "selected", "optionId": choice.id}
        return {"outcome": "cancelled"}

    async def _read(self, params: Json) -> str:
        first = max(1, fields.integer(params, "line") or 1) - 1
        limit = fields.integer(params, "limit")
        lines = slice(first, None if limit is None else first + max(0, limit))
        content = await self.files.read(path := _path(params), lines)
        if content is None:
            raise RefusalError(f"No such file: {os.path.realpath(path)}", NOT_FOUND)
        return content

    async def _elicit(self, params: Json) -> Json:
        mode, message, url = (fields.text(params, key) for key in ("mode", "message", "url"))
        if mode not in ("form", "url"):
            raise RefusalError("Only the modes `form` and `url` are supported", INVALID_PARAMS)
        try:
            asked = (
                Form(fields.child(params, "requestedSchema")) if mode == "form" else host_line(url)
            )
        except ValueError as error:
            raise RefusalError(str(error), INVALID_PARAMS) from error
        if isinstance(asked, str):
            key = fields.text(params, "elicitationId")
            return {"action": await self.forms.visit(message, url, asked, key)}
        verdict = await self.forms.fill(message, asked)
        return {"action": verdict, **({"content": asked.answers} if verdict == "accept" else {})}


def _choice(option: Json, call: Json) -> Choice:
    option_id, name, kind = (fields.text(option, key) for key in ("optionId", "name", "kind"))
    if mode := extensions.mode_after_clearing(option_id):
        plan = fields.text(fields.child(call, "rawInput"), "plan")
        return Choice(option_id, extensions.as_hand_off(name), kind, PlanHandoff(plan, mode))
    return Choice(option_id, name, kind)


def _path(params: Json) -> str:
    path = fields.text(params, "path")
    if not os.path.isabs(path) or "\0" in path:
        raise RefusalError(f"The path must be absolute: {path!r}", INVALID_PARAMS)
    return path
