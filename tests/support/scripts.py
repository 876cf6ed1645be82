"""Scripts for scripted_agent.py, and what it saw on the wire.

A step is a pair: the name of a method of its `Call`, and that method's argument.
"""

import json
import sys
import uuid
from pathlib import Path

CAPABILITIES = {
    "loadSession": True,
    "promptCapabilities": {"embeddedContext": True, "image": True},
    "sessionCapabilities": {"list": {}, "resume": {}, "close": {}, "delete": {}, "fork": {}},
}
OPTIONS = [
    {"optionId": "yes", "name": "Yes", "kind": "allow_once"},
    {"optionId": "always", "name": "Always", "kind": "allow_always"},
    {"optionId": "no", "name": "No", "kind": "reject_once"},
]

DEFAULT = ("default", None)
ANSWERED = ("answered", None)
UNTIL_CANCELLED = ("until_cancelled", None)
END_TURN = ("respond", {"stopReason": "end_turn"})


def chunk(text, message_id=None, kind="agent_message_chunk"):
    named = {"messageId": message_id} if message_id else {}
    return {"sessionUpdate": kind, "content": {"type": "text", "text": text}, **named}


def update(kind, /, **fields):
    return ("updates", [{"sessionUpdate": kind, **fields}])


def say(text, message_id=None):
    return ("updates", [chunk(text, message_id)])


def think(text):
    return ("updates", [chunk(text, kind="agent_thought_chunk")])


def user(text, message_id=None):
    return ("updates", [chunk(text, message_id, "user_message_chunk")])


def tool(call_id, title, **fields):
    return update("tool_call", toolCallId=call_id, title=title, **fields)


def tool_update(call_id, **fields):
    return update("tool_call_update", toolCallId=call_id, **fields)


def text_content(text):
    return [{"type": "content", "content": {"type": "text", "text": text}}]


def ask(method, **params):
    """Send a request without waiting; ANSWERED waits."""
    return ("ask", {"method": method, "params": params})


def notify(method, **params):
    return ("notify", {"method": method, "params": params})


def permission(call_id, **fields):
    call = {"toolCallId": call_id, **fields}
    return ask("session/request_permission", toolCall=call, options=OPTIONS)


def gate(name):
    """Wait until the test calls `open_gate(name)`."""
    return ("gate", name)


def error(message, code=-32603, **data):
    return ("error", {"code": code, "message": message, "data": data})


class ScriptedAgent:
    """The script is read anew for every request, so a test can change it at any time."""

    def __init__(self, folder):
        self.folder = Path(folder)
        for name in ("sessions", "gates"):
            (self.folder / name).mkdir(parents=True)
        (self.folder / "wire.jsonl").touch()
        program = Path(__file__).with_name("scripted_agent.py")
        self.config = {"cmd": [sys.executable, "-IS", str(program), str(folder)]}
        self.script = {"on": {}, "prompts": {}, "settings": {}, "pages": None}
        self.configure(initialize={"agentCapabilities": CAPABILITIES})

    def configure(self, **script):
        """`initialize` and `settings` join those results; `pages` maps cursors to list results."""
        self.script.update(script)
        draft = self.folder / "script.tmp"
        draft.write_text(json.dumps(self.script))
        draft.replace(self.folder / "script.json")

    def on(self, method, *steps):
        """Run the steps for this request. If none responds, the default follows them."""
        self.configure(on={**self.script["on"], method: steps})

    def on_prompt(self, text, *steps):
        self.configure(prompts={**self.script["prompts"], text: steps})

    def open_gate(self, name):
        (self.folder / "gates" / name).touch()

    def outside_turn(self, session, prompt, answer, cwd=None):
        """A turn made in the agent's own interface. `cwd` starts a new session."""
        ids = uuid.uuid4().hex, uuid.uuid4().hex
        lines = [chunk(prompt, ids[0], "user_message_chunk"), chunk(answer, ids[1])]
        header = [{"cwd": str(cwd)}] if cwd else []
        with (self.folder / "sessions" / f"{session}.jsonl").open("a") as file:
            file.writelines(json.dumps(line) + "\n" for line in (*header, *lines))

    def wire(self, direction="sent"):
        lines = (self.folder / "wire.jsonl").read_text().split("\n")[:-1]
        return [record for record in map(json.loads, lines) if record["dir"] == direction]

    def sent(self, method):
        """The params of each message of this method that the client sent."""
        return [r["msg"].get("params") for r in self.wire() if r["msg"].get("method") == method]

    def prompts(self):
        return [params["prompt"][0]["text"] for params in self.sent("session/prompt")]

    def answers(self):
        """The client's responses, in the order of the agent's requests."""
        responses = [r["msg"] for r in self.wire() if "method" not in r["msg"]]
        return sorted(responses, key=lambda response: response["id"])

    def pids(self):
        return list(dict.fromkeys(record["pid"] for record in self.wire()))
