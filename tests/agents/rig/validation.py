"""Checks what a client sent against the protocol's types, as the SDK has them."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from acp import schema
from pydantic import TypeAdapter, ValidationError

Json = dict[str, Any]


class _SetModel(schema.BaseModel):
    sessionId: str
    modelId: str


class _SetTitle(schema.BaseModel):
    sessionId: str
    title: str


class _Read(schema.BaseModel):
    sessionId: str


_PARAMS: dict[str, Any] = {
    "initialize": schema.InitializeRequest,
    "authenticate": schema.AuthenticateRequest,
    "logout": schema.LogoutRequest,
    "session/new": schema.NewSessionRequest,
    "session/load": schema.LoadSessionRequest,
    "session/resume": schema.ResumeSessionRequest,
    "session/fork": schema.ForkSessionRequest,
    "session/list": schema.ListSessionsRequest,
    "session/close": schema.CloseSessionRequest,
    "session/delete": schema.DeleteSessionRequest,
    "session/prompt": schema.PromptRequest,
    "session/cancel": schema.CancelNotification,
    "session/set_mode": schema.SetSessionModeRequest,
    "session/set_config_option": schema.SetSessionConfigOptionBooleanRequest
    | schema.SetSessionConfigOptionSelectRequest,
    "$/cancel_request": schema.CancelRequestNotification,
    # The SDK has no types for these: a method that the protocol has dropped, and extensions.
    "session/set_model": _SetModel,
    "_session/read": _Read,
    "session/set_title": _SetTitle,
    "_session/steering": schema.PromptRequest,
}
_NOTIFICATIONS = ("session/cancel", "$/cancel_request")
_RESULTS: dict[str, Any] = {
    "session/request_permission": schema.RequestPermissionResponse,
    "fs/read_text_file": schema.ReadTextFileResponse,
    "fs/write_text_file": schema.WriteTextFileResponse,
    "terminal/create": schema.CreateTerminalResponse,
    "terminal/output": schema.TerminalOutputResponse,
    "terminal/wait_for_exit": schema.WaitForTerminalExitResponse,
    "terminal/kill": schema.KillTerminalResponse,
    "terminal/release": schema.ReleaseTerminalResponse,
    "elicitation/create": schema.AcceptElicitationResponse
    | schema.DeclineElicitationResponse
    | schema.CancelElicitationResponse,
}


def violations(wire: Iterable[Json]) -> Iterator[str]:
    """A line for each message to the agent that breaks the protocol."""
    unanswered: dict[tuple[int, object], str] = {}
    for record in wire:
        message = record["msg"]
        key = record["pid"], message.get("id")
        if record["dir"] == "in":
            if "method" in message and "id" in message:
                unanswered[key] = message["method"]
            continue
        try:
            if "method" in message:
                _check_call(message)
            else:
                _check_response(message, unanswered.pop(key))
        except (KeyError, ValidationError, ValueError) as error:
            yield f"{json.dumps(message)[:500]}: {error!r}"


def _check_call(message: Json) -> None:
    method = message["method"]
    _check_envelope(message, {"method", "params", *(() if method in _NOTIFICATIONS else ("id",))})
    _check_value(message["params"], _PARAMS[method])


def _check_response(message: Json, method: str) -> None:
    outcome = "error" if "error" in message else "result"
    _check_envelope(message, {"id", outcome})
    _check_value(message[outcome], schema.Error if outcome == "error" else _RESULTS[method])


def _check_envelope(message: Json, members: set[str]) -> None:
    if message.keys() != {"jsonrpc", *members} or message["jsonrpc"] != "2.0":
        raise ValueError(f"expected JSON-RPC 2.0 with {sorted(members)}")


def _check_value(value: object, model: Any) -> None:
    """The SDK drops unknown fields and repairs wrong ones, so a value must come back as it was."""
    adapter = TypeAdapter(model)
    parsed = adapter.validate_python(value)
    kept = adapter.dump_python(parsed, mode="json", by_alias=True, exclude_unset=True)
    if json.dumps(kept, sort_keys=True) != json.dumps(value, sort_keys=True):
        raise ValueError(f"the protocol's types make it {json.dumps(kept)[:500]}")
