"""Serves the model stub on loopback, from a thread."""

import json
import threading
from collections.abc import Iterator
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from agents.rig.stub import chat, codex, script
from agents.rig.stub.script import Json, Step

_CHAT_APIS = {  # A part of the path -> how to stream an answer, and how to give it whole.
    "/messages": (chat.anthropic_events, chat.anthropic_whole),
    "/chat/completions": (chat.openai_events, chat.openai_whole),
    "generatecontent": (chat.gemini_events, chat.gemini_whole),
}


class ModelStub(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        # The user messages of each call, in full. Titles and the like are left out.
        self.heard: list[list[str]] = []
        self.model = ""  # The one that the last of those calls asked for; Gemini's is in a path.
        self.last_call = ""  # All of that call, as JSON.
        self.last_headers = ""
        self.signed_out = False  # Makes every call fail with HTTP 401.
        self.scripts: dict[str, tuple[Step, ...]] = {}
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def on(self, cue: str, *steps: Step) -> None:
        """Answer a message that contains `cue` with these steps: calls in turn, then a text.

        The message is the newest prompt, also a subagent's, or anything that the agent has told
        the model since, such as that a background command has ended. A step that is a function
        gets the request and returns the step; it may block, to keep the model busy.
        """
        self.scripts = {**self.scripts, cue: steps}

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: ModelStub

    def log_message(self, format: str, *args: object) -> None:
        pass

    def handle(self) -> None:
        with suppress(ConnectionError):  # The turn was cancelled or dropped, or the agent died.
            super().handle()

    def do_GET(self) -> None:
        if self.path == "/v1/models":
            self._reply({"object": "list", "data": [{"id": "stub", "object": "model"}]})
        else:
            self._fail(404, "not found")

    def do_POST(self) -> None:
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.lower()
        api = next((name for name in ("/responses", *_CHAT_APIS) if name in path), None)
        if self.server.signed_out:
            self._fail(401, "signed out")
        elif "count_tokens" in path or "counttokens" in path:
            self._reply({"input_tokens": 100, "totalTokens": 100})
        elif api is None:
            self._fail(404, "not found")
        else:
            self._answer(api, json.loads(data))

    def _answer(self, api: str, body: Json) -> None:
        is_codex = api == "/responses"
        dialect = codex if is_codex else chat
        request = dialect.parse(body)
        if request.fixed_answer is None:
            self.server.heard.append(request.said)
            self.server.model = body.get("model", self.path)
            self.server.last_call = json.dumps(body)
            self.server.last_headers = str(self.headers)
        answer = script.answer(request, self.server.scripts, dialect.calls_for)
        if answer.status != 200:
            self._fail(answer.status, str(answer.body))
        elif is_codex:
            self._stream(codex.events(answer, request))
        elif body.get("stream") or "streamGenerate" in self.path:
            self._stream(_CHAT_APIS[api][0](answer))
            if api == "/chat/completions":
                self.wfile.write(b"data: [DONE]\n\n")
        else:
            self._reply(_CHAT_APIS[api][1](str(answer.body)))

    def _stream(self, events: Iterator[Json]) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def _fail(self, status: int, message: str) -> None:
        error = {"type": "invalid_request_error", "code": status, "message": message}
        self._reply({"type": "error", "error": error}, status)

    def _reply(self, value: Json, status: int = 200) -> None:
        data = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)
