"""Where real agents differ from what the protocol suggests. docs/agents.md has the evidence."""

import json
import re

from reprise_nvim.model import fields, tools
from reprise_nvim.model.fields import Json

LOCKED_ELSEWHERE = "thread_active_writer"
"""Codex's `error.data.reason` for a session that another process holds."""

EXIT_SECONDS = 10.0
"""How long Claude's child process can take to end, on a busy machine."""

READ_WITHOUT_OPENING = "_session/read"
STEER = "_session/steering"
STEER_OR_DECLINE = {"_meta": {"steering": {"idleBehavior": "promptRequired"}}}
"""Without this, a prompt that misses the turn starts one whose end we would never hear of."""

MARKER_START = "["
"""A chunk that starts so may be a signal and not text, as Gemini's mode updates are."""

_EXTENSIONS = {"read": "sessionRead", "steer": "steering"}
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_GEMINI_MODE = re.compile(r"\[MODE_UPDATE\] (\S+)")


def has_extension(initialized: Json, ability: str) -> bool:
    offered = fields.child(initialized, "_meta").get(_EXTENSIONS[ability])
    return offered is True or (isinstance(offered, dict) and offered.get("supported") is not False)


def was_steered(result: Json) -> bool:
    return result.get("outcome") not in ("promptRequired", "failed")


def starts_over(prompt: str) -> bool:
    """Claude takes these unadvertised, and stores later turns under an id that it never tells."""
    return re.match(r"\s*/(?:clear|reset|new)(?:\s|$)", prompt) is not None


def lists_only_its_project(initialized: Json) -> bool:
    """OpenCode lists the project that its process started in, unless it is given a `cwd`."""
    return "opencode" in _name(initialized)


def pins_folders(initialized: Json) -> bool:
    """OpenCode loads a session in any `cwd`, and goes on working in the one that it began in."""
    return "opencode" in _name(initialized)


def touches_sessions_for(initialized: Json) -> float:
    """Claude moves a session's `updatedAt` when it lets go of it, up to so many seconds later."""
    return EXIT_SECONDS if "claude" in _name(initialized) else 0.0


def reads_missing_files(initialized: Json) -> bool:
    """Gemini reads a file before it creates it, and gives up if that is an error."""
    return "gemini" in _name(initialized)


def title_of(info: Json) -> str:
    """OpenCode gives a placeholder, until its model has written one."""
    title = fields.one_line(fields.text(info, "title"))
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

    def __init__(self) -> None:
        self._model_failed = False

    def translate(self, update: Json) -> Json:
        kind = update.get("sessionUpdate")
        if kind == "agent_message_chunk":
            return update if update.get("messageId") else self._anonymous_text(update)
        if kind == "session_info_update":
            return self._codex_status(update)
        if kind in ("tool_call", "tool_call_update"):
            return _command_output(update)
        return update

    def _anonymous_text(self, update: Json) -> Json:
        text = fields.text(fields.child(update, "content"), "text")
        if self._model_failed:
            self._model_failed = False
            return _notice("error", plain_error(text))
        if text.startswith("[MODE_UPDATE]") and (mode := _GEMINI_MODE.fullmatch(text.strip())):
            return {"sessionUpdate": "current_mode_update", "currentModeId": mode[1]}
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
        if (code := fields.integer(source, "exit_code")) is not None:
            extra[tools.EXIT_CODE] = code
    return {**update, **extra} if extra else update
