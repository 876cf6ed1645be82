"""An ACP agent that does as its folder's script.json says. scripts.py has the other side.

Left alone it behaves like a plain real agent: it answers with what it remembers, keeps prompted
sessions on disk, lists them, replays them, and rejects ids that are not its own.
"""

import itertools
import json
import os
import subprocess
import sys
import threading
import time
import uuid
from datetime import datetime, timezone
from pathlib import Path

FOLDER = Path(sys.argv[1])
KEPT = ("agent_message_chunk", "agent_thought_chunk", "tool_call", "tool_call_update")
SIGNED_OUT = -32000

output_lock = threading.Lock()
request_ids = itertools.count()
answers = {}
cancelled = {}
deaf = threading.Event()


def script():
    return json.loads((FOLDER / "script.json").read_text())


def record(direction, message):
    with (FOLDER / "wire.jsonl").open("a") as wire:
        wire.write(json.dumps({"dir": direction, "pid": os.getpid(), "msg": message}) + "\n")


def write(data):
    with output_lock:
        try:
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()
        except BrokenPipeError:
            os._exit(0)


def encode(**message):
    return json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n"


def chunk(by, text, message_id):
    content = {"type": "text", "text": text}
    return {"sessionUpdate": f"{by}_message_chunk", "content": content, "messageId": message_id}


def wait_until(condition):
    while not condition():
        time.sleep(0.005)


class Call:
    """One request from the client, and the steps that answer it."""

    def __init__(self, request):
        self.request, self.params = request, request.get("params") or {}
        self.method = request["method"]
        opens = self.method in ("session/new", "session/fork")
        self.session = f"agent-{uuid.uuid4().hex[:8]}" if opens else self.params.get("sessionId")
        self.file = FOLDER / "sessions" / f"{self.session}.jsonl"
        self.responded, self.asked = False, []
        self.steps = script()["on"].get(self.method, [])

    def run(self):
        steps = self.steps
        if self.method == "session/prompt":
            if self.session not in cancelled:
                return self.error({"code": -32002, "message": "Session not found"})
            steps = self.begin_turn() or steps
        for name, argument in steps:
            getattr(self, name)(argument)
        if not self.responded:
            self.default()

    def begin_turn(self):
        self.text = self.params["prompt"][0]["text"]
        self.earlier = [u["content"]["text"] for u in self.kept() if "user" in u["sessionUpdate"]]
        self.scripted = script()["prompts"].get(self.text)
        if not any(name == "error" and e["code"] == SIGNED_OUT for name, e in self.scripted or ()):
            self.keep(chunk("user", self.text, uuid.uuid4().hex))
        return self.scripted

    def kept(self):
        lines = self.file.read_text().splitlines() if self.file.exists() else []
        return [json.loads(line) for line in lines[1:]]

    def keep(self, *updates):
        header = [] if self.file.exists() else [{"cwd": cancelled[self.session].cwd}]
        with self.file.open("a") as file:
            file.write("".join(json.dumps(line) + "\n" for line in (*header, *updates)))

    def open(self):
        cancelled[self.session] = threading.Event()
        cancelled[self.session].cwd = self.params.get("cwd")

    # Steps

    def default(self, _=None):
        """What a plain agent would do, up to and including the response."""
        settings = script()["settings"]
        if self.method == "initialize":
            return self.respond({"protocolVersion": 1, **script()["initialize"]})
        if self.method in ("session/new", "session/fork"):
            self.open()
            if self.method == "session/fork":
                self.file.write_text(self.file.with_stem(self.params["sessionId"]).read_text())
            return self.respond({"sessionId": self.session, **settings})
        if self.method in ("session/load", "session/resume", "_session/read"):
            if not self.file.exists():
                details = {"details": f"no rollout found for thread id {self.session}"}
                return self.error({"code": -32603, "message": "Internal error", "data": details})
            if self.method != "session/resume":
                self.updates(self.kept())
            return self.respond(settings)
        if self.method == "session/list":
            return self.respond(self.page())
        if self.method == "session/delete":
            self.file.unlink(missing_ok=True)
        if self.method == "session/prompt":
            if self.scripted is None:
                answer = f"Answer {len(self.earlier) + 1}. Earlier: {len(self.earlier)}"
                self.updates([chunk("agent", answer, uuid.uuid4().hex)])
            stopped = cancelled[self.session].is_set()
            return self.respond({"stopReason": "cancelled" if stopped else "end_turn"})
        return self.respond({})

    def page(self):
        if pages := script()["pages"]:
            return pages[self.params.get("cursor") or ""]
        sessions = []
        for file in (FOLDER / "sessions").iterdir():
            header, first = map(json.loads, file.read_text().splitlines()[:2])
            at = datetime.fromtimestamp(file.stat().st_mtime, timezone.utc).isoformat()
            title = first["content"]["text"]
            sessions.append({"sessionId": file.stem, "title": title, "updatedAt": at, **header})
        return {"sessions": sessions, "nextCursor": None}

    def respond(self, result):
        if self.method in ("session/load", "session/resume"):
            self.open()
        self.responded = True
        write(encode(id=self.request["id"], result=result))

    def error(self, error):
        self.responded = True
        write(encode(id=self.request["id"], error=error))

    def updates(self, updates):
        if self.method == "session/prompt":
            self.keep(*(update for update in updates if update.get("sessionUpdate") in KEPT))
        params = ({"sessionId": self.session, "update": update} for update in updates)
        write(b"".join(encode(method="session/update", params=each) for each in params))

    def fill(self, params):
        """`$terminal` stands for the id of the last terminal that the client made."""
        results = [answers.get(id_, {}).get("result") or {} for id_ in self.asked]
        terminals = [result["terminalId"] for result in results if "terminalId" in result]
        own = {"sessionId": self.session} if self.session else {}
        text = json.dumps({**own, **params})
        return json.loads(text.replace("$terminal", terminals[-1] if terminals else ""))

    def notify(self, message):
        write(encode(method=message["method"], params=self.fill(message["params"])))

    def ask(self, message):
        self.asked.append(next(request_ids))
        request = {"id": self.asked[-1], **message, "params": self.fill(message["params"])}
        record("asked", request)
        write(encode(**request))

    def answered(self, _):
        wait_until(lambda: all(id_ in answers for id_ in self.asked))

    def withdraw(self, _):
        write(encode(method="$/cancel_request", params={"requestId": self.asked[-1]}))

    def gate(self, name):
        wait_until((FOLDER / "gates" / name).exists)

    def until_cancelled(self, _):
        cancelled[self.session].wait()

    def raw(self, file):
        """Write a file's bytes in pieces of an odd size, which split multi-byte characters."""
        data = Path(file).read_bytes().replace(b"$session", str(self.session).encode())
        for start in range(0, len(data), 50_021):
            write(data[start : start + 50_021])

    def stderr(self, text):
        print(text, file=sys.stderr, flush=True)

    def shell(self, command):
        subprocess.run(command, shell=True, check=True, cwd=cancelled[self.session].cwd)

    def stop_reading(self, _):
        deaf.set()

    def exit(self, code):
        os._exit(code)


def main():
    for line in sys.stdin.buffer:
        message = json.loads(line)
        # Its steps are fixed before a test can see it, and change them for the next one.
        call = Call(message) if {"method", "id"} <= message.keys() else None
        record("sent", message)
        session = cancelled.get((message.get("params") or {}).get("sessionId"))
        if "method" not in message:
            answers[message["id"]] = message
        elif call:
            if session and message["method"] == "session/prompt":
                session.clear()
            threading.Thread(target=call.run, daemon=True).start()
        elif session and message["method"] == "session/cancel":
            session.set()
        wait_until(lambda: not deaf.is_set())
    os._exit(0)


if __name__ == "__main__":
    main()
