"""Folds `session/update` payloads into a transcript.

An update finds its entry by the agent's id, so a late one lands in the turn that it belongs to.
"""

from collections.abc import Callable

from reprise_nvim.model import fields, tools
from reprise_nvim.model.entries import (
    NO_RESULT,
    UNFINISHED_STATUSES,
    Activity,
    Answer,
    Body,
    Entry,
    Plan,
    Prompt,
    Thought,
    ToolCall,
    Unknown,
)
from reprise_nvim.model.fields import Json
from reprise_nvim.model.transcript import E, Transcript

_SUBAGENT_STATUS = {"running": "in_progress", "requires_action": "pending", "idle": "completed"}


class Assembler:
    def __init__(self, transcript: Transcript) -> None:
        self.transcript = transcript
        self._half_pairs: dict[tuple[str, str], str] = {}  # by kind of chunk and message id

    def apply(self, update: Json) -> None:
        _HANDLERS.get(fields.text(update, "sessionUpdate"), Assembler._unknown)(self, update)

    def apply_from_subagent(self, subagent: str, update: Json) -> None:
        """A subagent's calls, thoughts and plan go under its entry, which holds its words."""
        kind = update.get("sessionUpdate")
        if kind == "subagent_update":
            return self.apply(update)
        own = self._activity(subagent, "Subagent")
        if kind in ("tool_call", "tool_call_update"):
            self.apply(scoped_to(subagent, update))
        elif kind == "agent_message_chunk":
            self.transcript.extend(own, self.chunk_text(update))
            self._keep_image(own, update)
        elif kind == "agent_thought_chunk":
            last = self.transcript.entries[self.transcript.end_of(own) - 1]
            if isinstance(last, Thought):
                self.transcript.extend(last, self.chunk_text(update))
            elif text := self.chunk_text(update):
                self._add(Thought(ref=f"{subagent}/{last.key}", body=Body(text)))
        elif kind in ("plan", "plan_update"):
            plan = fields.child(update, "plan") or update
            self._plan(f"{subagent}/{fields.text(plan, 'planId')}", plan)

    def _add(self, entry: E) -> E:
        transcript = self.transcript
        owner = transcript.subagent_of(entry)
        transcript.insert(transcript.end_of(owner) if owner else len(transcript.entries), [entry])
        return entry

    def update_tool(self, update: Json) -> ToolCall:
        call = self.transcript.find(ToolCall, fields.text(update, "toolCallId"))
        if call is None:
            return self._add_tool(update)
        self.transcript.extend(call, fields.text(update, tools.OUTPUT))
        if revived := call.status == NO_RESULT:
            call.status = "in_progress"
        if tools.apply_fields(call, update) or revived:
            self.transcript.touch(call)
        return call

    def asked_about(self, update: Json) -> ToolCall:
        """The call of a permission request, which can leave out what earlier updates have said."""
        ref = fields.text(update, "toolCallId")
        if self.transcript.find(ToolCall, ref):
            # As a new call, should its id be one of an earlier turn. Later statuses may be in.
            return self._new_tool({**update, "status": None})
        return self.update_tool(update)

    def _new_tool(self, update: Json) -> ToolCall:
        """An id that a finished call of an earlier turn had is being used again."""
        known = self.transcript.find(ToolCall, fields.text(update, "toolCallId"))
        if known and known.status not in UNFINISHED_STATUSES:
            prompt = self.transcript.last(Prompt)
            if prompt and known.position < prompt.position:
                return self._add_tool(update)
        return self.update_tool(update)

    def _add_tool(self, update: Json) -> ToolCall:
        output = Body(fields.text(update, tools.OUTPUT))
        call = ToolCall(ref=fields.text(update, "toolCallId"), body=output)
        tools.apply_fields(call, update)
        return self._add(call)

    def chunk_text(self, update: Json) -> str:
        """A JavaScript agent can end a chunk in the middle of a surrogate pair."""
        content = fields.child(update, "content")
        text = content.get("text")
        if not isinstance(text, str):
            is_media = fields.text(content, "type") not in ("", "text")
            return fields.content_text(content) if is_media else ""
        if self._half_pairs:
            text = self._half_pairs.pop(_message(update), "") + text
        if "\ud800" <= text[-1:] <= "\udbff":
            text, self._half_pairs[_message(update)] = text[:-1], text[-1]
        return fields.scrub(text)

    def _continued(self, cls: type[Entry], ref: str) -> Entry | None:
        if ref:
            return self.transcript.find(cls, ref)
        last = self.transcript.entries[-1] if self.transcript.entries else None
        return last if isinstance(last, cls) and not last.ref else None

    def _chunk(self, cls: type[Entry], update: Json) -> None:
        ref, text = fields.text(update, "messageId"), self.chunk_text(update)
        if entry := self._continued(cls, ref):
            self.transcript.extend(entry, text)
        elif text:
            entry = self.transcript.add(cls(ref=ref, body=Body(text)))
        if entry and text.startswith("[image/"):
            self._keep_image(entry, update)

    def _keep_image(self, entry: Entry, update: Json) -> None:
        if images := fields.images([fields.child(update, "content")]):
            entry.images = (*entry.images, *images)
            self.transcript.touch(entry)

    def _plan(self, ref: str, content: Json) -> None:
        """A plan changes in place within its turn, and appears anew in a later one."""
        steps = [
            {"status": fields.text(step, "status"), "text": fields.text(step, "content")}
            for step in fields.children(content, "entries")
        ]
        body = Body(fields.text(content, "content"))
        known = self.transcript.find(Plan, ref)
        for entry in [known] if known and known.nested else self.transcript.last_turn():
            if isinstance(entry, Plan) and entry.ref == ref:
                entry.steps, entry.body, entry.removed = steps, body, False
                self.transcript.touch(entry)
                return
        if steps or body:
            self._add(Plan(ref=ref, steps=steps, body=body))

    def _plan_update(self, update: Json) -> None:
        plan = fields.child(update, "plan")
        self._plan(fields.text(plan, "planId"), plan)

    def _plan_removed(self, update: Json) -> None:
        if plan := self.transcript.find(Plan, fields.text(update, "planId")):
            plan.removed = True
            self.transcript.touch(plan)

    def _notice(self, update: Json) -> None:
        parts = (fields.text(update, "title"), fields.text(update, "description"))
        severity = fields.text(update, "severity", "info")
        self.transcript.note(severity, "\n".join(part for part in parts if part))

    def _activity(self, ref: str, title: str) -> Activity:
        known = self.transcript.find(Activity, ref)
        return known or self.transcript.add(Activity(ref=ref, title=title))

    def _fill(self, activity: Activity, update: Json, whole: str) -> None:
        """Take the text of a chunk, or all of it from the list of blocks under `whole`."""
        if isinstance(update.get("content"), dict):
            self.transcript.extend(activity, self.chunk_text(update))
            return
        if blocks := fields.children(update, whole):
            activity.body = Body("".join(map(fields.content_text, blocks)))
        self.transcript.touch(activity)

    def _compaction(self, update: Json) -> None:
        activity = self._activity(fields.text(update, "compactionId"), "Context compaction")
        activity.status = fields.text(update, "status") or activity.status
        self._fill(activity, update, "summary")
        if error := fields.text(update, "error"):
            self.transcript.note("error", error)

    def _subagent(self, update: Json) -> None:
        activity = self._activity(fields.text(update, "sessionId"), "Subagent")
        if title := fields.text(update, "title") or fields.text(update, "description"):
            activity.title = f"Subagent: {title}"
        state = fields.child(update, "state")
        activity.status = _SUBAGENT_STATUS.get(fields.text(state, "state"), activity.status)
        if reason := {"cancelled": "cancelled", "error": "failed"}.get(
            fields.text(state, "stopReason")
        ):
            activity.status = reason
        self.transcript.touch(activity)

    def _session_message(self, update: Json) -> None:
        activity = self._activity(fields.text(update, "messageId"), "Message between agents")
        activity.status = "completed"
        self._fill(activity, update, "content")

    def _unknown(self, update: Json) -> None:
        name = fields.text(update, "sessionUpdate")
        self.transcript.add(Unknown(name=name, body=Body(fields.readable(update))))


def _message(update: Json) -> tuple[str, str]:
    return fields.text(update, "sessionUpdate"), fields.text(update, "messageId")


def scoped_to(subagent: str, update: Json) -> Json:
    """Tool-call ids are unique only within one session, and a subagent has its own."""
    return {**update, "toolCallId": f"{subagent}/{fields.text(update, 'toolCallId')}"}


# Not bound to an Assembler: that cycle would keep its transcript until a full collection.
_HANDLERS: dict[str, Callable[[Assembler, Json], object]] = {
    "agent_message_chunk": lambda assembler, update: assembler._chunk(Answer, update),
    "agent_thought_chunk": lambda assembler, update: assembler._chunk(Thought, update),
    "tool_call": Assembler._new_tool,
    "tool_call_update": Assembler.update_tool,
    "plan": lambda assembler, update: assembler._plan("", update),
    "plan_update": Assembler._plan_update,
    "plan_removed": Assembler._plan_removed,
    "notice": Assembler._notice,
    "compaction_update": Assembler._compaction,
    "compaction_summary_chunk": Assembler._compaction,
    "subagent_update": Assembler._subagent,
    "session_message": Assembler._session_message,
    "session_message_chunk": Assembler._session_message,
}
