"""A minimal, blocking ACP client that shares no code with the plugin."""

import itertools
import json
import os
import queue
import signal
import subprocess
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

Json = dict[str, Any]
_PATIENCE = 60  # Seconds of silence from the agent.


class AgentError(Exception):
    """The agent answered with a JSON-RPC error, which is `error`."""

    def __init__(self, error: Json) -> None:
        super().__init__(error)
        self.error = error


def text_of(updates: list[Json], kind: str = "agent_message_chunk") -> str:
    return "".join(u["content"].get("text", "") for u in updates if u["sessionUpdate"] == kind)


class RawClient:
    """Starts the agent in `cwd`, where its sessions are made too. Its stderr is ours."""

    def __init__(self, command: list[str], cwd: Path) -> None:
        self.cwd = cwd
        self.updates: list[Json] = []  # Those that came during the last request.
        self.permission_requests: list[Json] = []
        # Given a permission request, picks the kind of option to answer with; None leaves it open.
        self.on_permission: Callable[[Json], str | None] = lambda _: "allow_once"
        self.on_update: Callable[[Json], object] = lambda _: None
        self.process = subprocess.Popen(
            command, cwd=cwd, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
        )
        assert self.process.stdin and self.process.stdout
        self._input, self._output = self.process.stdin, self.process.stdout
        self._ids = itertools.count()
        self._lines: queue.Queue[bytes] = queue.Queue()
        self._initialized = False
        threading.Thread(target=self._read, daemon=True).start()

    def __enter__(self) -> "RawClient":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def new(self) -> str:
        return str(self.request("session/new", cwd=str(self.cwd), mcpServers=[])["sessionId"])

    def load(self, session_id: str) -> list[Json]:
        """Load a session, and return its replay."""
        self.request("session/load", sessionId=session_id, cwd=str(self.cwd), mcpServers=[])
        return self.updates

    def prompt(self, session_id: str, text: str) -> str:
        """Run a turn, and return the answer's text. Its stop reason is in `stop_reason`."""
        blocks = [{"type": "text", "text": text}]
        result = self.request("session/prompt", sessionId=session_id, prompt=blocks)
        self.stop_reason = result["stopReason"]
        return text_of(self.updates)

    def cancel(self, session_id: str) -> None:
        """For use from `on_update` or `on_permission`, since `prompt` blocks."""
        self._send(method="session/cancel", params={"sessionId": session_id})

    def request(self, method: str, **params: object) -> Any:
        if not self._initialized:
            self._initialized = True
            self.request("initialize", protocolVersion=1, clientCapabilities={})
        self.updates = []
        request_id = next(self._ids)
        self._send(id=request_id, method=method, params=params)
        while True:
            message = self._receive(method)
            if "method" in message:
                self._handle(message)
            elif message["id"] == request_id:
                if "error" in message:
                    raise AgentError(message["error"])
                return message["result"]

    def close(self) -> None:
        """Close the agent's input, and wait for it to end."""
        with suppress(BrokenPipeError):
            self._input.close()
        try:
            self.process.wait(10)
        except subprocess.TimeoutExpired:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def _handle(self, message: Json) -> None:
        params = message.get("params", {})
        if message["method"] == "session/update":
            self.updates.append(params["update"])
            self.on_update(params["update"])
        elif message["method"] == "session/request_permission":
            self.permission_requests.append(params)
            if kind := self.on_permission(params):
                option = next(option for option in params["options"] if option["kind"] == kind)
                outcome = {"outcome": "selected", "optionId": option["optionId"]}
                self._send(id=message["id"], result={"outcome": outcome})
        elif "id" in message:
            self._send(id=message["id"], error={"code": -32601, "message": "Method not found"})

    def _send(self, **message: object) -> None:
        self._input.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self._input.flush()

    def _receive(self, method: str) -> Any:
        try:
            line = self._lines.get(timeout=_PATIENCE)
        except queue.Empty:
            raise TimeoutError(f"the agent was silent for {_PATIENCE} s during {method}") from None
        if not line:
            raise ConnectionError(f"the agent ended during {method}")
        return json.loads(line)

    def _read(self) -> None:
        with self._output:
            for line in self._output:
                self._lines.put(line)
        self._lines.put(b"")
