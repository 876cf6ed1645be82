"""One provider session in ACP version 1: our requests about it, and the updates that it sends."""

import contextlib
from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

from reprise_nvim.agent import extensions, quirks
from reprise_nvim.agent.client import AgentClient
from reprise_nvim.agent.errors import AgentError, AgentRefusedError
from reprise_nvim.agent.filler import FILLER
from reprise_nvim.agent.serving import Server
from reprise_nvim.agent.transport import OnResult
from reprise_nvim.model import fields, settings
from reprise_nvim.model.fields import Json
from reprise_nvim.model.fold import Assembler, scoped_to
from reprise_nvim.model.ids import ProviderSessionId, SessionId
from reprise_nvim.model.prompts import Attachment, Queued
from reprise_nvim.model.replay import ReplayBuilder

_TEXT = ("agent_message_chunk", "agent_thought_chunk")
_NOT_CONTENT = {*settings.UPDATE_KINDS, "session_info_update", extensions.RAW_MESSAGE}


class Listener(Protocol):
    def assembler(self) -> Assembler: ...
    def other_folders(self) -> list[str]: ...
    def asker(self) -> SessionId | None: ...
    def on_tool(self, ref: str, *, new: bool, finished: bool, located: bool) -> None: ...
    def on_settings(self) -> None: ...
    def on_title(self, title: str | None) -> None: ...
    def on_replayed(self) -> None: ...
    def on_lost(self, reason: str) -> None: ...


class Channel:
    def __init__(
        self,
        agent: AgentClient,
        listener: Listener,
        signs: extensions.Signs,
        server: Server,
        known: settings.Settings,
    ) -> None:
        self.provider_id: ProviderSessionId | None = None
        self.opened = False
        """The agent has the session open for us."""
        self.settings = known.without_values()
        """The agent's present values."""
        self.replay: ReplayBuilder | None = None
        self._agent, self._listener, self._server = agent, listener, server
        self._signs, self._translator = signs, quirks.Translator(agent.about)
        self._rate_limit = extensions.RateLimit()
        self.stoppable: set[str] = set()
        """The subagents that can be cancelled on their own."""
        self._subagents_at_work: set[str] = set()
        self._told_to_stop: set[str] = set()
        self._replaying = False

    @property
    def awaits_response(self) -> bool:
        return self in self._agent.callers

    async def new(self, cwd: str) -> ProviderSessionId:
        self.unroute()
        return await self._create("session/new", self._place(cwd))

    async def fork(self, source: ProviderSessionId, cwd: str) -> ProviderSessionId:
        self._begin_replay()
        return await self._create("session/fork", {**self._place(cwd), "sessionId": source})

    async def fork_at(self, source: ProviderSessionId, cwd: str, message: str) -> ProviderSessionId:
        """Ask for a copy that ends with this message. Only its replay shows whether it does."""
        self.unroute()
        self._begin_replay()
        params = {**self._place(cwd), "sessionId": source}
        params["_meta"] = fields.child(params, "_meta") | extensions.fork_point(message)
        return await self._create("session/fork", params)

    async def leave(self) -> None:
        """Close the provider session, so that this channel can open one again."""
        await self.close_on_agent()
        self.opened = False
        self.unroute()

    async def reopen(self, provider_id: ProviderSessionId, cwd: str) -> None:
        self._begin_replay()
        self._route(provider_id)
        method = "session/load" if self._agent.offers("load") else "session/resume"
        await self._ask(method, self._place(cwd), on_result=self.settings.absorb)
        self.opened = True

    async def read(self, provider_id: ProviderSessionId, cwd: str) -> None:
        """Get the replay, and leave the session closed."""
        if self._agent.offers("read"):
            self._begin_replay()
            self._route(provider_id)
            await self._ask(quirks.READ_WITHOUT_OPENING, {})
        else:
            await self.reopen(provider_id, cwd)
            if self._agent.offers("close"):
                with contextlib.suppress(AgentRefusedError):
                    await self._ask("session/close", {})

    async def prompt(self, prompt: Queued, on_end: Callable[[str], None]) -> None:
        """`on_end` gets the outcome as the response is read, before any update that follows."""
        await self._ask(
            "session/prompt",
            self._content(prompt),
            patient=True,
            on_result=lambda result: on_end(fields.text(result, "stopReason") or "end_turn"),
        )

    async def steer(self, prompt: Queued) -> bool:
        """Return False if the turn had ended."""
        params = {**self._content(prompt), **quirks.STEER_OR_DECLINE}
        return quirks.was_steered(await self._ask(quirks.STEER, params))

    async def cancel(self) -> None:
        """Subagents in the background do not stop with their parent."""
        self._told_to_stop |= self._subagents_at_work
        for session in (self.provider_id, *self._subagents_at_work):
            await self._agent.notify("session/cancel", {"sessionId": session})

    async def cancel_subagent(self, ref: str) -> None:
        self._told_to_stop.add(ref)
        await self._agent.notify("session/cancel", {"sessionId": ref})

    async def set_option(self, option: settings.Option, value: settings.Value) -> None:
        def on_result(result: Json) -> None:
            if current := self.settings.find(option.id):
                current.value = value
            self.settings.absorb(result)

        method, params = f"session/set_{option.via}", {f"{option.via}Id": value}
        if option.via == "config":
            typed = {"type": "boolean"} if isinstance(value, bool) else {}
            method, params = f"{method}_option", {"configId": option.id, "value": value, **typed}
        await self._ask(method, params, on_result=on_result)

    async def authenticate(self, params: Json) -> None:
        await self._request("authenticate", params, patient=True)

    async def close_on_agent(self) -> None:
        agent = self._agent
        ends_now = agent.retired and not agent.routes.receivers
        if self.opened and agent.offers("close") and not ends_now:
            with contextlib.suppress(AgentError):
                params = {"sessionId": self.provider_id}
                await agent.request("session/close", params, agent.timeouts.cancel)

    def end_replay(self, *, for_good: bool) -> None:
        """Until it is `for_good`, what continues the replay's last entry is still replay."""
        self._replaying, self.replay = False, None if for_good else self.replay

    def unroute(self) -> None:
        routes = self._agent.routes
        if self.provider_id and routes.receivers.get(self.provider_id) is self:
            routes.remove(self.provider_id)
        self.end_replay(for_good=True)

    def on_update(self, update: Json, subagent: str) -> bool:
        if (plain := self._translator.translate(update)) is None:
            return False
        update, listener = plain, self._listener
        kind = update["sessionUpdate"]
        if kind == "subagent_update":
            self._server.place_subagent(update, subagent)
        elif kind == "notice":  # a model's error can quote the key
            texts = {name: fields.text(update, name) for name in ("title", "description")}
            update = update | {name: self._agent.redact(text) for name, text in texts.items()}
        elif kind in _NOT_CONTENT:
            self._signs.on_heard()
        if subagent:
            if not self._replaying and kind not in _NOT_CONTENT:
                self._take_live(update, subagent)
        elif kind == extensions.RAW_MESSAGE:
            extensions.read_raw_message(update, self._signs)
        elif kind in settings.UPDATE_KINDS:
            self.settings.apply(update)
            listener.on_settings()
            if notice := self._rate_limit.notice(update):
                listener.assembler().apply(notice)
        elif kind == "session_info_update":
            extensions.read_thread_status(update, self._signs)
            if "title" in update:
                listener.on_title(None if update["title"] is None else quirks.title_of(update))
        elif self.replay and (self._replaying or self.replay.continues(update)):
            self.replay.feed(update)
            listener.on_replayed()
        elif kind != "user_message_chunk":  # live, that only echoes our own prompt
            self._take_live(update, "")
            return kind in _TEXT
        return False

    async def on_request(self, method: str, params: Json, subagent: str) -> Json:
        if method in ("fs/write_text_file", "terminal/create", "session/request_permission"):
            self._signs.on_step()
        try:
            return await self._server.serve(method, params, subagent)
        finally:
            self._signs.on_heard()  # waiting for the user is no silence of the agent's

    def on_lost(self, reason: str) -> None:
        self._listener.on_lost(reason)

    def _take_live(self, update: Json, subagent: str) -> None:
        kind, assembler = update["sessionUpdate"], self._listener.assembler()
        update = extensions.with_plan_text(update) if kind == "plan_update" else update
        update = self._with_stop_reason(update) if kind == "subagent_update" else update
        if subagent:
            assembler.apply_from_subagent(subagent, update)
        else:
            assembler.apply(update)
        if kind in ("tool_call", "tool_call_update"):
            self._listener.on_tool(
                fields.text(scoped_to(subagent, update) if subagent else update, "toolCallId"),
                new=kind == "tool_call",
                finished=update.get("status") in ("completed", "failed"),
                located="locations" in update,
            )
        elif kind == "subagent_update":
            self._follow_subagent(fields.text(update, "sessionId"), update)
        elif kind in _TEXT or kind in ("plan", "plan_update", "notice"):
            self._signs.on_text()
        else:
            self._signs.on_heard()

    def _with_stop_reason(self, update: Json) -> Json:
        """A subagent that we stopped has not finished its work, unless the agent says so."""
        ref, state = fields.text(update, "sessionId"), fields.child(update, "state")
        if ref not in self._told_to_stop or state.get("state") != "idle":
            return update
        self._told_to_stop.remove(ref)
        return {**update, "state": {"stopReason": "cancelled", **state}}

    def _follow_subagent(self, ref: str, update: Json) -> None:
        if "capabilities" in update:
            offered = fields.child(update, "capabilities").get("cancel") is not None
            (self.stoppable.add if offered else self.stoppable.discard)(ref)
        if state := fields.text(fields.child(update, "state"), "state"):
            running = state in ("running", "requires_action")
            (self._subagents_at_work.add if running else self._subagents_at_work.discard)(ref)
            self._signs.on_subagent(ref, running=running)

    def _begin_replay(self) -> None:
        self.replay, self._replaying = ReplayBuilder(FILLER), True

    def _route(self, provider_id: ProviderSessionId) -> None:
        self.provider_id = provider_id
        self._agent.routes.add(provider_id, self)

    async def _create(self, method: str, params: Json) -> ProviderSessionId:
        def on_result(result: Json) -> None:
            if provider_id := fields.text(result, "sessionId"):
                self.opened = True
                self.settings.absorb(result)
                self._route(ProviderSessionId(provider_id))

        with self._agent.routes.holding():
            await self._request(method, params, on_result=on_result)
        if not self.opened or self.provider_id is None:
            raise AgentError(f"{self._agent.spec.name} answered {method} without a session id.")
        return self.provider_id

    def _place(self, cwd: str) -> Json:
        offered, spec = self._agent.capabilities, self._agent.spec
        spec = replace(spec, additional_directories=self._listener.other_folders())
        params = spec.session_params(cwd, offered, self._listener.asker())
        return params | extensions.session_meta(offered)

    def _content(self, prompt: Queued) -> Json:
        """The typed text comes first: agents find slash commands and titles there."""
        takes = fields.child(self._agent.capabilities, "promptCapabilities")
        extras = [_block(attachment, takes, self._agent.about) for attachment in prompt.attachments]
        return {"prompt": [{"type": "text", "text": prompt.text}, *extras]}

    async def _ask(
        self, method: str, params: Json, *, patient: bool = False, on_result: OnResult | None = None
    ) -> Json:
        params = {"sessionId": self.provider_id, **params}
        return await self._request(method, params, patient=patient, on_result=on_result)

    async def _request(
        self, method: str, params: Json, *, patient: bool = False, on_result: OnResult | None = None
    ) -> Json:
        """A `patient` request can take any time: a turn, or a sign-in."""
        agent = self._agent
        agent.callers.append(self)
        try:
            timeout = None if patient else agent.timeouts.request
            return await agent.request(method, params, timeout, on_result)
        finally:
            agent.callers.remove(self)


def _block(attachment: Attachment, takes: Json, about: Json) -> Json:
    uri, text = attachment.uri, attachment.text
    if attachment.data is not None and takes.get("image"):
        return {"type": "image", "data": attachment.data, "mimeType": attachment.mime}
    if text is None:
        return {
            "type": "resource_link",
            "uri": quirks.link_for(about, uri),
            "name": attachment.label,
        }
    if uri and takes.get("embeddedContext"):
        return {"type": "resource", "resource": {"uri": uri, "text": text}}
    source = f' ref="{uri}"' if uri else ""
    return {"type": "text", "text": f"\n\n<context{source}>\n{text}\n</context>"}
