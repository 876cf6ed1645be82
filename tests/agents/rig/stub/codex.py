"""The OpenAI Responses API, as Codex uses it."""

import json
import re
from collections.abc import Iterator

from agents.rig.stub.script import WRITTEN, Answer, Call, Json, Request, Text, Tool, new_id

# Codex sends some of its own context with the role "user".
_INJECTED = re.compile(
    r"\s*(<(environment_context|turn_aborted|user_instructions)\b"
    r"|# AGENTS\.md|Another language model)"
)
TOOL_SEARCH = "tool_search"
"""Codex shows the model an MCP server's tools only through this one."""
_PATCHES = {
    "write": "*** Add File: {}\n+" + WRITTEN,
    "edit": "*** Update File: {}\n@@\n-old\n+new\n",
    "remove": "*** Delete File: {}\n",
}


def parse(body: Json) -> Request:
    request = Request(body)
    for item in body.get("input", []):
        if item.get("role") == "user":
            parts = [part.get("text", "[image]") for part in item["content"]]
            if typed := [part for part in parts if not _INJECTED.match(part)]:
                request.hear(" ".join(typed))
            else:
                request.overhear(" ".join(parts))
        elif item.get("type", "").endswith("call_output"):
            request.results.append(json.dumps(item.get("output")))
        elif item.get("type") == "tool_search_output":
            request.results.append(json.dumps(item.get("tools")))
    request.fixed_answer = _fixed_answer(body, request.said[-1] if request.said else "")
    return request


def events(answer: Answer, request: Request) -> Iterator[Json]:
    response_id = new_id("resp")
    yield _event("created", response={"id": response_id})
    if answer.thought:
        yield from _thought(answer.thought)
    if isinstance(answer.body, Call):
        yield _event("output_item.done", item=_tool_call(answer.body))
    else:
        yield from _message(answer.body)
    tokens = 100 * len(request.said)
    usage = {"input_tokens": tokens, "output_tokens": 10, "total_tokens": tokens + 10}
    yield _event("completed", response={"id": response_id, "usage": usage})


def _fixed_answer(body: Json, prompt: str) -> str | None:
    schema = ((body.get("text") or {}).get("format") or {}).get("schema") or {}
    fields = schema.get("properties", {})
    if "title" in fields:
        words = prompt.split("first message:\n")[-1].split()[:4]
        return json.dumps({"title": "Title: " + " ".join(words)})
    if "outcome" in fields:
        return json.dumps({"outcome": "allow", "risk_level": "low", "rationale": "stub"})
    if not prompt or "CONTEXT CHECKPOINT COMPACTION" in prompt:
        return "Stub summary."
    return None


def _event(kind: str, **fields: object) -> Json:
    return {"type": f"response.{kind}", **fields}


def _thought(text: str) -> Iterator[Json]:
    item: Json = {"type": "reasoning", "id": new_id("rs"), "summary": []}
    where = {"item_id": item["id"], "summary_index": 0}
    yield _event("output_item.added", item=item)
    yield _event("reasoning_summary_part.added", **where)
    yield _event("reasoning_summary_text.delta", delta=text, **where)
    summary = [{"type": "summary_text", "text": text}]
    yield _event("output_item.done", item={**item, "summary": summary})


def _message(text: Text) -> Iterator[Json]:
    item: Json = {"type": "message", "role": "assistant", "id": new_id("msg"), "content": []}
    yield _event("output_item.added", item=item)
    for piece in text.stream():
        yield _event("output_text.delta", item_id=item["id"], delta=piece)
    content = [{"type": "output_text", "text": str(text)}]
    yield _event("output_item.done", item={**item, "content": content})


def _tool_call(call: Call) -> Json:
    item = {"id": new_id("fc"), "call_id": new_id("call"), "name": call.name}
    if call.name == TOOL_SEARCH:
        search = {"type": "tool_search_call", "execution": "client", "arguments": call.arguments}
        return {**search, "call_id": item["call_id"]}
    if call.namespace:
        item["namespace"] = call.namespace
    if isinstance(call.arguments, str):
        return {**item, "type": "custom_tool_call", "input": call.arguments}
    return {**item, "type": "function_call", "arguments": json.dumps(call.arguments)}


def patch(text: str) -> Call:
    return Call("apply_patch", f"*** Begin Patch\n{text}*** End Patch\n")


def calls_for(tool: Tool, request: Request) -> list[Call]:
    if tool.action in _PATCHES:
        return [patch(_PATCHES[tool.action].format(tool.argument))]
    if tool.action == "plan":
        steps = {"Read": "completed", "Change": "in_progress", "Test": "pending"}
        plan = [{"step": step, "status": state} for step, state in steps.items()]
        return [Call("update_plan", {"plan": plan})]
    command = f"cat {tool.argument}" if tool.action == "read" else tool.argument
    arguments: Json = {"cmd": command, "login": False}
    if tool.action == "escalate":
        arguments.update(sandbox_permissions="require_escalated", justification="May I?")
    return [Call("exec_command", arguments)]
