"""The APIs of Claude (Anthropic Messages), OpenCode (OpenAI Chat Completions) and Gemini."""

import json
import time
from collections.abc import Iterable, Iterator

from agents.rig.stub.script import WRITTEN, Answer, Json, Request, Text, Tool, new_id

# Text that agents put in the user role although no user typed it.
_INJECTED = ("<", "[Request interrupted", "Called the ", "Continue from where")
_TOOL_NAMES = {  # In Claude, OpenCode and Gemini.
    "read": ("Read", "read", "read_file"),
    "write": ("Write", "write", "write_file"),
    "edit": ("Edit", "edit", "replace"),
    "shell": ("Bash", "bash", "run_shell_command"),
    "plan": ("TodoWrite", "todowrite", "write_todos"),
}


def parse(body: Json) -> Request:
    request = Request()
    for tool in body.get("tools", []):
        functions = tool.get("functionDeclarations") or [tool.get("function", tool)]
        request.tools += [function.get("name") for function in functions]
    for message in body.get("messages") or body.get("contents", []):
        if message.get("role") == "tool":
            request.results += 1
        elif message.get("role") == "user":
            _hear(request, message.get("content") or message.get("parts", []))
    if not request.tools or not request.said:
        request.fixed_answer = "Stub title"
    elif "<summary>" in request.said[-1]:  # Claude is compacting, and looks for these tags.
        request.fixed_answer = "<summary>\nStub summary.\n</summary>"
    elif request.said[-1].startswith("[SUGGESTION MODE:"):  # Claude asks this after a turn.
        request.fixed_answer = "Stub suggestion"
    return request


def _hear(request: Request, parts: str | list[Json]) -> None:
    for part in [{"text": parts}] if isinstance(parts, str) else parts:
        text = part.get("text", "").strip()
        if part.get("type") == "tool_result" or "functionResponse" in part:
            request.results += 1
        elif text and not text.startswith(_INJECTED):
            request.hear(text)


def _resolve(answer: Answer, request: Request) -> Text | tuple[str, Json]:
    """The text to say, or the name and arguments of the agent's own tool for the action."""
    if isinstance(answer.body, Text):
        return answer.body
    for name in _TOOL_NAMES.get(answer.body.action, ()):
        if name in request.tools:
            return name, _arguments(name, answer.body)
    return Text([f"No {answer.body.action} tool on offer."])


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
    path = {"filePath" if name in ("read", "write", "edit") else "file_path": tool.argument}
    if tool.action == "write":
        return {**path, "content": WRITTEN}
    return path | {
        "Edit": {"old_string": "old", "new_string": "new"},
        "edit": {"oldString": "old", "newString": "new"},
        "replace": {"old_string": "old", "new_string": "new", "instruction": "Old to new"},
    }.get(name, {})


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


def anthropic_events(answer: Answer, request: Request) -> Iterator[Json]:
    blocks: list[tuple[Json, Iterable[Json]]] = []
    if answer.thought:
        thinking = {"type": "thinking_delta", "thinking": answer.thought}
        signature = {"type": "signature_delta", "signature": "c3R1Yg=="}
        blocks.append(
            ({"type": "thinking", "thinking": "", "signature": ""}, [thinking, signature])
        )
    body = _resolve(answer, request)
    if isinstance(body, Text):
        pieces = ({"type": "text_delta", "text": piece} for piece in body.stream())
        blocks.append(({"type": "text", "text": ""}, pieces))
    else:
        call = {"type": "tool_use", "id": new_id("toolu"), "name": body[0], "input": {}}
        blocks.append((call, [{"type": "input_json_delta", "partial_json": json.dumps(body[1])}]))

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


def openai_events(answer: Answer, request: Request) -> Iterator[Json]:
    head = {"id": new_id("chat"), "object": "chat.completion.chunk", "created": int(time.time())}

    def chunk(delta: Json, stop: str | None = None) -> Json:
        return {**head, "choices": [{"index": 0, "delta": delta, "finish_reason": stop}]}

    yield chunk({"role": "assistant"})
    if answer.thought:
        yield chunk({"reasoning_content": answer.thought})
    body = _resolve(answer, request)
    if isinstance(body, Text):
        yield from (chunk({"content": piece}) for piece in body.stream())
    else:
        function = {"name": body[0], "arguments": json.dumps(body[1])}
        call = {"index": 0, "id": new_id("call"), "type": "function", "function": function}
        yield chunk({"tool_calls": [call]})
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    yield {**chunk({}, "stop" if isinstance(body, Text) else "tool_calls"), "usage": usage}


def _gemini_chunk(part: Json, **fields: str) -> Json:
    return {"candidates": [{"index": 0, "content": {"role": "model", "parts": [part]}, **fields}]}


def gemini_whole(text: str) -> Json:
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110}
    return {**_gemini_chunk({"text": text}, finishReason="STOP"), "usageMetadata": usage}


def gemini_events(answer: Answer, request: Request) -> Iterator[Json]:
    if answer.thought:
        yield _gemini_chunk({"text": f"**Pondering** {answer.thought}", "thought": True})
    body = _resolve(answer, request)
    if isinstance(body, Text):
        yield from (_gemini_chunk({"text": piece}) for piece in body.stream())
    else:
        yield _gemini_chunk({"functionCall": {"name": body[0], "args": body[1]}})
    yield gemini_whole("")
