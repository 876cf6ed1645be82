"""The soak's agent. It keeps a journal of each session: what it was asked, and what it said when.

The prompt `NAME COUNT` is answered with the words NAME.0, NAME.1 and so on, one every 10 ms, as
long as there is no file `hold`. A file named after a method is written out ahead of the response,
and one with `.result` added joins the result.
"""

import json
import os
import subprocess
import sys
import threading
import time
import uuid
from pathlib import Path

FOLDER = Path(sys.argv[1])
PAUSE_SECONDS = 0.01
CAPABILITIES = {"loadSession": True, "sessionCapabilities": {"list": {}, "close": {}}}

output_lock = threading.Lock()


def write(data):
    with output_lock:
        try:
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()
        except BrokenPipeError:
            os._exit(0)


def send(**message):
    write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")


def say(session, by, name, text):
    content = {"type": "text", "text": text}
    update = {"sessionUpdate": f"{by}_message_chunk", "content": content, "messageId": by + name}
    send(method="session/update", params={"sessionId": session, "update": update})


def note(journal, *record):
    with (FOLDER / journal).open("a") as file:
        file.write(json.dumps([*record, time.monotonic()]) + "\n")


def answer(session, text):
    name, count = text.split()
    note(f"{session}.journal", "user", name, text)
    while (FOLDER / "hold").exists():
        time.sleep(PAUSE_SECONDS)
    for number in range(int(count)):
        note(f"{session}.journal", "agent", name, word := f"{name}.{number} ")
        say(session, "agent", name, word)
        time.sleep(PAUSE_SECONDS)


def result(method, params):
    session = params.get("sessionId")
    if (extra := FOLDER / method.replace("/", "-")).exists():
        write(extra.read_bytes().replace(b"$session", str(session).encode()))
        extra.unlink()
    if method == "initialize":
        # Helpers that would stay for good: one in our process group, and one in its own.
        for prepare in (None, os.setpgrp):
            helper = [f"{FOLDER}/helper", "3600"]
            pid = subprocess.Popen(helper, executable="sleep", preexec_fn=prepare).pid
            note("processes", "helper", pid)
        note("processes", "agent", os.getpid())
        return {"protocolVersion": 1, "agentCapabilities": CAPABILITIES}
    if method == "session/new":
        (FOLDER / f"{(session := uuid.uuid4().hex)}.journal").touch()
        return {"sessionId": session}
    if method == "session/load":
        for line in (FOLDER / f"{session}.journal").read_text().splitlines():
            say(session, *json.loads(line)[:3])
    if method == "session/list":
        used = (path for path in FOLDER.glob("*.journal") if path.stat().st_size)
        return {"sessions": [{"sessionId": path.stem, "cwd": os.getcwd()} for path in used]}
    if method == "session/prompt":
        answer(session, params["prompt"][0]["text"])
        return {"stopReason": "end_turn"}
    return {}


def respond(request):
    extra = FOLDER / f"{request['method'].replace('/', '-')}.result"
    fields = json.loads(extra.read_text()) if extra.exists() else {}
    send(id=request["id"], result={**fields, **result(request["method"], request["params"])})


if __name__ == "__main__":
    for line in sys.stdin.buffer:
        if "method" in (message := json.loads(line)) and "id" in message:
            threading.Thread(target=respond, args=(message,), daemon=True).start()
    os._exit(0)
