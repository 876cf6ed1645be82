"""Where real agents differ from what the protocol suggests. docs/agents.md has the evidence."""

import json
import re
from collections.abc import Mapping
from typing import Literal
from urllib.parse import unquote

from reprise_nvim.model import fields, tools
from reprise_nvim.model.fields import Json
from reprise_nvim.model.prompts import spelt_out
from reprise_nvim.model.settings import Settings, Value

LOCKED_ELSEWHERE = "thread_active_writer"
"""Codex's `error.data.reason` for a session that another process holds."""

EXIT_SECONDS = 10.0
"""How long Claude's child process can take to end, on a busy machine."""

READ_WITHOUT_OPENING = "_session/read"
STEER = "_session/steering"
STEER_OR_DECLINE = {"_meta": {"steering": {"idleBehavior": "promptRequired"}}}
"""Without this, a prompt that misses the turn starts one whose end we would never hear of."""

MARKER_START = ("[", "Info: ", "Warning: ", "Error: ")
"""A chunk that starts so may be no text: Gemini's mode updates, and Copilot's notices."""

_EXTENSIONS = {"read": "sessionRead", "steer": "steering"}
_STRICTEST_FIRST = ("readonly", "plan", "ask", "chat", "architect", "manual", "default")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_GEMINI_MODE = re.compile(r"\[MODE_UPDATE\] (\S+)")
_COPILOT_NOTICE = re.compile(r"(Info|Warning|Error): (\S.*)", re.DOTALL)


def has_extension(initialized: Json, ability: str) -> bool:
    offered = fields.child(initialized, "_meta").get(_EXTENSIONS[ability])
    return offered is True or (isinstance(offered, dict) and offered.get("supported") is not False)


def was_steered(result: Json) -> bool:
    return result.get("outcome") not in ("promptRequired", "failed")


def defers_steer_while_asking(initialized: Json) -> bool:
    """Claude keeps a steer that comes while a request is open, until it has finished its work."""
    return "claude" in _name(initialized)


def starts_over(prompt: str) -> bool:
    """Claude takes these unadvertised, and stores later turns under an id that it never tells."""
    return re.match(r"\s*/(?:clear|reset|new)(?:\s|$)", prompt) is not None


def most_restricted(offered: Settings, options: Mapping[str, Value]) -> Mapping[str, Value]:
    """The options, with the mode that allows least. Only a mode's id or name tells which it is."""
    if (mode := offered.find("mode")) is None:
        return options
    named = {
        re.sub(r".*#|[\W_]|mode$", "", str(choice[key]).lower()): choice["value"]
        for key in ("name", "value")
        for choice in mode.choices
    }
    if (strictest := next((named[n] for n in _STRICTEST_FIRST if n in named), None)) is None:
        return options
    others = {name: value for name, value in options.items() if offered.find(name) is not mode}
    return {**others, mode.id: strictest}


def pins_folders(initialized: Json) -> bool:
    """OpenCode loads a session in any `cwd`, and goes on working in the one that it began in."""
    return "opencode" in _name(initialized)


def cuts_forks(initialized: Json) -> Literal["", "at the message", "after its turn"]:
    """Nothing advertises it, and any other agent would fork everything and report success."""
    name = _name(initialized)
    if "codex" in name:
        return "after its turn"
    return "at the message" if "claude" in name or name == "reprise-demo" else ""


def touches_sessions_for(initialized: Json) -> float:
    """Claude moves a session's `updatedAt` when it lets go of it, up to so many seconds later."""
    return EXIT_SECONDS if "claude" in _name(initialized) else 0.0


def must_read_the_disk(initialized: Json) -> bool:
    """Gemini reads a file before it creates it, and takes no answer of ours for "it is missing"."""
    return "gemini" in _name(initialized)


def link_for(initialized: Json, uri: str) -> str:
    """Gemini and Qwen take whatever follows `file://` for the path, without decoding it."""
    is_literal = any(name in _name(initialized) for name in ("gemini", "qwen"))
    return unquote(uri) if is_literal and uri.startswith("file://") else uri


def refuses_stdio_servers(initialized: Json) -> bool:
    """Copilot starts none that a client gives it, and reports no error."""
    return "copilot" in _name(initialized)


def had_no_prompt(initialized: Json, info: Json) -> bool:
    """Kimi lists every session that was ever opened, and titles one with its first prompt."""
    return "kimi" in _name(initialized) and not title_of(info)


def title_of(info: Json) -> str:
    """OpenCode gives a placeholder, until its model has written one."""
    title = fields.one_line(spelt_out(fields.text(info, "title")))
    return "" if re.fullmatch(r"New session - \d{4}-\S+", title) else title


def plain_error(text: str) -> str:
    """Codex and Gemini pass on the whole JSON body of a model's error, and Codex its colours."""
    try:
        body = json.loads(text)
    except (ValueError, RecursionError):
        return _COLOUR.sub("", text).strip()
    error = fields.child(body, "error") if isinstance(body, dict) else {}
    return fields.text(error, "message") or text.strip()


def _name(initialized: Json) -> str:
    return fields.text(fields.child(initialized, "agentInfo"), "name").lower()


class Translator:
    """Rewrites one session's updates into the plain form that the model folds."""

    def __init__(self, initialized: Json) -> None:
        self._model_failed = False
        self._notices_are_text = "copilot" in _name(initialized)

    def translate(self, update: Json) -> Json | None:
        """None for an update that says nothing."""
        kind = update.get("sessionUpdate")
        if kind == "agent_message_chunk":
            return update if update.get("messageId") else self._anonymous_text(update)
        if kind == "session_info_update":
            return self._codex_status(update)
        if kind in ("tool_call", "tool_call_update"):
            return _command_output(update)
        return update

    def _anonymous_text(self, update: Json) -> Json | None:
        text = fields.text(fields.child(update, "content"), "text")
        if self._model_failed:
            self._model_failed = False
            return _notice("error", plain_error(text))
        if text.startswith("[MODE_UPDATE]") and (mode := _GEMINI_MODE.fullmatch(text.strip())):
            return {"sessionUpdate": "current_mode_update", "currentModeId": mode[1]}
        if self._notices_are_text and (notice := _COPILOT_NOTICE.fullmatch(text)):
            names_new_file = notice[1] == "Info" and notice[2].startswith("/")  # as its call does
            return None if names_new_file else _notice(notice[1].lower(), notice[2].strip())
        if "_meta" in update:
            claude = fields.child(update, "_meta", "claudeCode")
            if claude.get("kind") == "informational":
                return _notice("info", text.strip())
        return update

    def _codex_status(self, update: Json) -> Json:
        """Codex reports a model error as a status, then as ordinary text, then as `end_turn`."""
        codex = fields.child(update, "_meta", "codex")
        if status := fields.text(fields.child(codex, "threadStatus"), "type"):
            self._model_failed = status == "systemError"
        error = fields.child(codex, "error")
        if error.get("willRetry"):
            return _notice("warning", fields.text(error, "message") or "Retrying")
        return update


def _notice(severity: str, text: str) -> Json:
    return {"sessionUpdate": "notice", "severity": severity, "title": text}


def _command_output(update: Json) -> Json:
    """Codex sends a command's output and exit code in `_meta`, or the code in `rawOutput`."""
    meta, extra = fields.child(update, "_meta"), dict[str, object]()
    for key in ("terminal_output_delta", "terminal_output"):
        if data := fields.text(fields.child(meta, key), "data"):
            extra[tools.OUTPUT] = data
    for source in (fields.child(update, "rawOutput"), fields.child(meta, "terminal_exit")):
        for key in ("exit_code", "exitCode"):  # the second is Qwen's
            if (code := fields.integer(source, key)) is not None:
                extra[tools.EXIT_CODE] = code
    return {**update, **extra} if extra else update
