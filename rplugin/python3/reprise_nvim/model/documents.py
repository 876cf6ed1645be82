"""A conversation as a document: for export, and as context for another session."""

import difflib
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from reprise_nvim.model import entries as e
from reprise_nvim.model.fields import Json
from reprise_nvim.model.rows import Row

HANDOFF_BUDGET = 200_000
"""Characters, which is about 50,000 tokens."""

_HANDOFF_INTRO = (
    "The message above continues an earlier conversation, which you have not seen. "
    "This is its transcript. {left_out}\n\n"
)


def diff_lines(diff: Json) -> list[str]:
    """A unified diff without file headers. It numbers the texts, which may be fragments."""
    old, new = (_split(diff[side] or "") for side in ("old", "new"))
    return list(difflib.unified_diff(old, new, lineterm=""))[2:]


def _split(text: str) -> list[str]:
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []


def to_json(row: Row, entries: Sequence[e.Entry]) -> str:
    document = {**describe(row), "parent": row.parent, "entries": list(map(e.to_data, entries))}
    return json.dumps(document, ensure_ascii=False, indent=2) + "\n"


def describe(row: Row) -> Json:
    """A row in the shape of the Lua API."""
    return {
        "id": row.id,
        "agent": row.agent,
        "provider_session_id": row.provider_id,
        "title": row.title,
        "cwd": row.cwd,
        "updated_at": int(row.updated_at),
    }


def to_markdown(row: Row, entries: Sequence[e.Entry]) -> str:
    parts = [f"# {row.title}", f"Agent: {row.agent}  \nFolder: {row.cwd}"]
    for entry in entries:
        parts += _markdown(entry, row.agent)
    return "\n\n".join(part for part in parts if part) + "\n"


def _markdown(entry: e.Entry, agent: str) -> Iterator[str]:
    body = str(entry.body)
    match entry:
        case e.Prompt():
            attached = "\n".join(f"- Attached: {label}" for label in entry.attachments)
            yield from ("## You", body, attached, f"## {agent}")
        case e.Answer():
            yield body
        case e.Thought():
            yield from ("**Thought**", body)
        case e.ToolCall():
            yield from _tool_markdown(entry)
        case e.Plan():
            ticks = {"completed": "x"}
            steps = (f"- [{ticks.get(step['status'], ' ')}] {step['text']}" for step in entry.steps)
            yield from ("**Plan**", "\n".join(steps), body)
        case e.Notice():
            yield f"**{entry.severity.title()}:** {body}"
        case e.Activity():
            yield from (f"**{entry.title}** ({entry.status})", body)
        case e.Changes():
            files = (f"- {f['path']} (+{f['added']} -{f['removed']})" for f in entry.files)
            yield from ("**Files changed**", "\n".join(files))
        case _:
            yield _fenced(body, "json")


def _tool_markdown(call: e.ToolCall) -> Iterator[str]:
    code = "" if call.exit_code is None else f", exit code {call.exit_code}"
    yield f"**Tool:** {call.title} ({call.status}{code})"
    yield "\n".join(f"- {path}" for path in call.paths)
    yield _fenced(call.input, "json")
    for diff in call.diffs:
        lines = ("@@" if line.startswith("@@") else line for line in diff_lines(diff)[1:])
        yield _fenced("\n".join((f"+++ {diff['path']}", *lines)), "diff")
    for text in dict.fromkeys((*call.texts, str(call.body), call.output)):
        yield _fenced(text)


def _fenced(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
    return "\n".join((fence + language, text.removesuffix("\n"), fence)) if text else ""


@dataclass(frozen=True)
class Handoff:
    transcript: str
    left_out: str

    @property
    def context(self) -> str:
        return _HANDOFF_INTRO.format(left_out=self.left_out) + self.transcript


def hand_off(entries: Sequence[e.Entry], inherited: str = "") -> Handoff:
    """The newest turns that fit the budget. `inherited` is what this session was itself handed."""
    parts: list[list[str]] = [[inherited]] if inherited else []
    for entry in entries:
        if isinstance(entry, e.Prompt):
            parts.append([f"User: {entry.body}"])
        elif isinstance(entry, e.Answer) and parts:
            parts[-1].append(f"Assistant: {entry.body}")
        elif isinstance(entry, e.ToolCall) and parts:
            parts[-1].append(" ".join((f"[Tool: {entry.title} ({entry.status})]", *entry.paths)))
    turns = ["\n\n".join(part) + "\n\n" for part in parts]
    room, kept = HANDOFF_BUDGET, 0
    while kept < len(turns) and len(turns[-kept - 1]) <= room:
        kept += 1
        room -= len(turns[-kept])
    left_out = "Left out: thoughts, attachments and tool output"
    if kept == len(turns):
        return Handoff("".join(turns), f"{left_out}.")
    # The turn that does not fit keeps its start, which has the question, and its end.
    cut, marker = turns[-kept - 1], "\n[…]\n"
    half = max(0, (room - len(marker)) // 2)
    partial = cut[:half] + marker + cut[-half:] if half else ""
    dropped = len(turns) - kept - bool(partial)
    losses = [f"the oldest {dropped} of {len(turns)} turns"] if dropped else []
    losses += ["the middle of one turn"] if partial else []
    return Handoff(
        partial + "".join(turns[len(turns) - kept :]),
        f"{left_out}; and, to fit {HANDOFF_BUDGET:,} characters, {' and '.join(losses)}.",
    )
