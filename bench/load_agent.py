"""A scripted ACP agent that loads any client. Run: load_agent.py TRACE_FILE [TURNS]

With TURNS, it lists one session of that many turns. A prompt is a word and a size:

    burst N        N small chunks, as fast as the pipe takes them
    code N         the same, for one code block of N lines
    stream N       N chunks, 200 a second; TRACE_FILE gets the time at which each tag was sent
    answer-line N  an answer that is one line of N bytes
    line N         a tool call whose output is one line of N bytes
    hold N         a burst, in a turn that ends only at the client's next message
    edit N         a line added to N files below src/
    output N       a tool call with N lines of output
"""

import itertools
import json
import os
import re
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import content
from content import Json, said

CHUNKS_PER_SECOND = 200
UPDATES_PER_WRITE = 128
METHOD_NOT_FOUND = -32601

ANSWERS: dict[str, Callable[[int], Iterable[Json]]] = {
    "burst": lambda size: map(said, content.answer_chunks(size)),
    "code": lambda size: map(said, content.code_chunks(size)),
    "answer-line": lambda size: [
        said(content.long_line(size)),
        said(f"\n\n{content.END_OF_ANSWER}"),
    ],
    "line": lambda size: content.command(content.long_line(size)),
    "output": lambda size: content.command(content.build_log(size)),
}

encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def write(text: str) -> None:
    sys.stdout.buffer.write(text.encode())
    sys.stdout.buffer.flush()


def send(session: str, updates: Iterable[Json]) -> None:
    head = f'{{"jsonrpc":"2.0","method":"session/update","params":{{"sessionId":{encode(session)},'
    rest = iter(updates)
    while batch := list(itertools.islice(rest, UPDATES_PER_WRITE)):
        write("".join(f'{head}"update":{encode(update)}}}}}\n' for update in batch))


def stream(session: str, count: int, trace: Path) -> None:
    """On a fixed schedule, with a tag at the end of a word wherever a chunk has one."""
    *chunks, ending = content.answer_chunks(count)
    start = time.monotonic()
    sent: list[float] = []
    for index, chunk in enumerate(chunks):
        time.sleep(max(0.0, start + index / CHUNKS_PER_SECOND - time.monotonic()))
        tag = chr(content.FIRST_TAG + len(sent))
        chunk, tagged = re.subn(r"(?<=[a-z])(?= )", tag, chunk, count=1)
        if tagged:
            sent.append(time.monotonic())
        send(session, [said(chunk)])
    send(session, [said(ending)])
    trace.write_text(encode(sent))


def serve(method: str, params: Json, trace: Path, turns: int) -> Json | None:
    if method == "initialize":
        capabilities = {"loadSession": True, "sessionCapabilities": {"list": {}}}
        return {"protocolVersion": 1, "agentCapabilities": capabilities, "authMethods": []}
    if method == "session/new":
        return {"sessionId": f"new-{time.time_ns()}"}
    if method == "session/list":
        chat = {"sessionId": "chat", "cwd": os.getcwd(), "title": content.title(turns)}
        return {"sessions": [{**chat, "updatedAt": "2026-01-01T00:00:00Z"}] if turns else []}
    if method == "session/load" and turns:
        send(params["sessionId"], content.history(turns))
        return {}
    if method == "session/prompt":
        kind, size = params["prompt"][0]["text"].split()[:2]
        if kind == "stream":
            stream(params["sessionId"], int(size), trace)
        elif kind == "hold":
            send(params["sessionId"], ANSWERS["burst"](int(size)))
            sys.stdin.buffer.readline()
        elif kind == "edit":
            content.edit_files(Path.cwd(), int(size))
        else:
            send(params["sessionId"], ANSWERS[kind](int(size)))
        return {"stopReason": "end_turn"}
    return None


def main(trace: str, turns: str = "0") -> None:
    for message in map(json.loads, filter(bytes.strip, sys.stdin.buffer)):
        if "id" in message and "method" in message:
            result = serve(message["method"], message.get("params") or {}, Path(trace), int(turns))
            refusal = {"error": {"code": METHOD_NOT_FOUND, "message": "Method not found"}}
            outcome = refusal if result is None else {"result": result}
            write(encode({"jsonrpc": "2.0", "id": message["id"], **outcome}) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
