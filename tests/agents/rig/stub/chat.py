"""Anthropic's Messages API, Gemini's, and OpenAI's Chat Completions, which most agents speak."""

import json
import re
import time
from collections.abc import Iterable, Iterator

from agents.rig.stub.script import WRITTEN, Answer, Call, Json, Request, Text, Tool, new_id

# Text that agents put in the user role although no user typed it.
_INJECTED = ("<", "[Request interrupted", "Called the ", "Continue from where")
_TOOL_NAMES = {
    "read": ("Read", "read", "read_file", "view"),
    "write": ("Write", "write", "write_file", "create"),
    "edit": ("Edit", "edit", "replace"),
    "shell": ("Bash", "bash", "run_shell_command"),
    "plan": ("TodoWrite", "todowrite", "write_todos"),
}
# Copilot puts the time and its mode around what was typed.
_WRAPPING = re.compile(
    r"<(current_datetime|mode_changed_notice|system_reminder)>.*?</\1>|\[\[PLAN\]\]", re.DOTALL
)


def parse(body: Json) -> Request:
    request = Request(body)
    for tool in body.get("tools", []):
        for function in tool.get("functionDeclarations") or [tool.get("function", tool)]:
            keys = ("input_schema", "parameters", "parametersJsonSchema")
            schema: Json = next((function[key] for key in keys if key in function), {})
            request.tools[function.get("name")] = schema.get("properties", {})
    for message in body.get("messages") or body.get("contents", []):
        content = message.get("content") or message.get("parts", [])
        if message.get("role") == "tool":
            request.results.append(json.dumps(content))
        elif message.get("role") == "user":
            _hear(request, content)
        elif message.get("role") == "system" and request.said:
            request.overhear(json.dumps(content))
    if not request.tools or not request.said:
        request.fixed_answer = "Stub title"
    elif "<summary>" in request.said[-1]:  # Claude is compacting, and looks for these tags.
        request.fixed_answer = "<summary>\nStub summary.\n</summary>"
    elif request.said[-1].startswith("[SUGGESTION MODE:"):  # Claude asks this after a turn.
        request.fixed_answer = "Stub suggestion"
    elif request.said[-1].startswith("Managed memory has"):  # And Qwen this.
        request.fixed_answer = "Nothing to remember."
    return request


def _hear(request: Request, parts: str | list[Json]) -> None:
    for part in [{"text": parts}] if isinstance(parts, str) else parts:
        text = _WRAPPING.sub("", part.get("text", "")).strip()
        if part.get("type") == "tool_result" or "functionResponse" in part:
            request.results.append(json.dumps(part))
        elif text.startswith(_INJECTED):
            request.overhear(text)
        elif text:
            request.hear(text)


def calls_for(tool: Tool, request: Request) -> list[Call | Text]:
    """The agent's own tool for the action, with whichever arguments that tool takes."""
    name = next((name for name in _TOOL_NAMES.get(tool.action, ()) if name in request.tools), None)
    if name is None:
        return [Text([f"No {tool.action} tool on offer."])]
    arguments = {
        key: value for key, value in _arguments(name, tool).items() if key in request.tools[name]
    }
    first = calls_for(Tool("read", tool.argument), request) if tool.action == "edit" else []
    return [*first, Call(name, arguments)]


def _arguments(name: str, tool: Tool) -> Json:
    if tool.action == "shell":
        return {"command": tool.argument, "description": "Run a test command"}
    if tool.action == "plan":
        item = {
            "TodoWrite": {"content": "Step one", "activeForm": "Doing step one"},
            "todowrite": {"content": "Step one", "priority": "high"},
            "write_todos": {"description": "Step one"},
        }[name]
        return {"todos": [{**item, "status": "in_progress"}]}
    return {
        **dict.fromkeys(("file_path", "filePath", "path"), tool.argument),
        **dict.fromkeys(("content", "file_text"), WRITTEN),
        **dict.fromkeys(("old_string", "oldString", "old_str"), "old"),
        **dict.fromkeys(("new_string", "newString", "new_str"), "new"),
        "instruction": "Old to new",
    }


def anthropic_message(content: list[Json], stop_reason: str | None) -> Json:
    return {
        "id": new_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": "stub",
        "content": content,
        "stop_reason": stop_reason,
        "usage": {"input_tokens": 100, "output_tokens": 10},
    }


def anthropic_whole(text: str) -> Json:
    return anthropic_message([{"type": "text", "text": text}], "end_turn")


def anthropic_events(answer: Answer) -> Iterator[Json]:
    blocks: list[tuple[Json, Iterable[Json]]] = []
    if answer.thought:
        thinking = {"type": "thinking_delta", "thinking": answer.thought}
        signature = {"type": "signature_delta", "signature": "c3R1Yg=="}
        blocks.append(
            ({"type": "thinking", "thinking": "", "signature": ""}, [thinking, signature])
        )
    body = answer.body
    if isinstance(body, Text):
        pieces = ({"type": "text_delta", "text": piece} for piece in body.stream())
        blocks.append(({"type": "text", "text": ""}, pieces))
    else:
        call = {"type": "tool_use", "id": new_id("toolu"), "name": body.name, "input": {}}
        blocks.append(
            (call, [{"type": "input_json_delta", "partial_json": json.dumps(body.arguments)}])
        )

    yield {"type": "message_start", "message": anthropic_message([], None)}
    for index, (block, deltas) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    stop = "end_turn" if isinstance(body, Text) else "tool_use"
    yield {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 10}}
    yield {"type": "message_stop"}


def openai_whole(text: str) -> Json:
    message = {"role": "assistant", "content": text}
    return {"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}


def openai_events(answer: Answer) -> Iterator[Json]:
    head = {"id": new_id("chat"), "object": "chat.completion.chunk", "created": int(time.time())}

    def chunk(delta: Json, stop: str | None = None) -> Json:
        return {**head, "choices": [{"index": 0, "delta": delta, "finish_reason": stop}]}

    yield chunk({"role": "assistant"})
    if answer.thought:
        yield chunk({"reasoning_content": answer.thought})
    body = answer.body
    if isinstance(body, Text):
        yield from (chunk({"content": piece}) for piece in body.stream())
    else:
        function = {"name": body.name, "arguments": json.dumps(body.arguments)}
        call = {"index": 0, "id": new_id("call"), "type": "function", "function": function}
        yield chunk({"tool_calls": [call]})
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    yield {**chunk({}, "stop" if isinstance(body, Text) else "tool_calls"), "usage": usage}


def _gemini_chunk(part: Json, **fields: str) -> Json:
    return {"candidates": [{"index": 0, "content": {"role": "model", "parts": [part]}, **fields}]}


def gemini_whole(text: str) -> Json:
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110}
    return {**_gemini_chunk({"text": text}, finishReason="STOP"), "usageMetadata": usage}


def gemini_events(answer: Answer) -> Iterator[Json]:
    if answer.thought:
        yield _gemini_chunk({"text": f"**Pondering** {answer.thought}", "thought": True})
    body = answer.body
    if isinstance(body, Text):
        yield from (_gemini_chunk({"text": piece}) for piece in body.stream())
    else:
        yield _gemini_chunk({"functionCall": {"name": body.name, "args": body.arguments}})
    yield gemini_whole("")
