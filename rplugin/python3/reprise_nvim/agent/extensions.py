"""What agents offer beyond ACP's stable core, each read where it is advertised or sent."""

import os
import re
import time
from typing import Protocol
from urllib.parse import unquote, urlsplit

from reprise_nvim.model import fields
from reprise_nvim.model.fields import Json

RAW_MESSAGE = "_claude/sdkMessage"
LONGEST_PLAN = 1_000_000

_WINDOWS = {"five_hour": "5-hour ", "seven_day": "weekly "}
_CLEARING_MODES = {
    "exit-plan-clear-auto": "auto",
    "exit-plan-clear-bypass": "bypassPermissions",
    "exit-plan-clear-accept-edits": "acceptEdits",
}


class Signs(Protocol):
    """Hears what shows that an agent is at work."""

    def on_text(self) -> None: ...
    def on_step(self) -> None: ...
    def on_heard(self) -> None: ...
    def on_model(self, *, running: bool) -> None: ...
    def on_tasks(self, titles: list[str]) -> None: ...
    def on_subagent(self, ref: str, *, running: bool) -> None: ...


def session_meta(capabilities: Json) -> Json:
    """In version 1, only its raw messages tell of Claude's background commands and wake-ups."""
    if "claudeCode" not in fields.child(capabilities, "_meta"):
        return {}
    kinds = ("background_tasks_changed", "session_state_changed")
    wanted = [{"type": "system", "subtype": kind} for kind in kinds]
    return {"_meta": {"claudeCode": {"emitRawSDKMessages": wanted}}}


def fork_point(message: str) -> Json:
    """For the `_meta` of a fork. `quirks.cuts_forks` says who heeds it."""
    return {"jetbrains": {"air": {"fork": {"version": 1, "messageId": message}}}}


def raw_as_update(params: Json) -> Json:
    """So that it keeps its place among the updates, and against the response."""
    return {**params, "update": {"sessionUpdate": RAW_MESSAGE, "message": params.get("message")}}


def read_raw_message(update: Json, signs: Signs) -> None:
    message = fields.child(update, "message")
    if message.get("subtype") == "session_state_changed":
        signs.on_model(running=message.get("state") != "idle")
    elif message.get("subtype") == "background_tasks_changed":
        tasks = (task for task in fields.children(message, "tasks") if not task.get("ambient"))
        own = (task for task in tasks if task.get("task_type") != "local_agent")  # a subagent
        signs.on_tasks([fields.text(task, "description") or "A task" for task in own])


def read_thread_status(update: Json, signs: Signs) -> None:
    if status := fields.text(fields.child(update, "_meta", "codex", "threadStatus"), "type"):
        signs.on_model(running=status == "active")


class RateLimit:
    """Tells once that a limit is near, and once that it is reached."""

    def __init__(self) -> None:
        self._told: set[tuple[str, str, float | None]] = set()

    def notice(self, update: Json) -> Json | None:
        limit = fields.child(update, "_meta", "_claude/rateLimit")
        status, kind = fields.text(limit, "status"), fields.text(limit, "rateLimitType")
        news = status, kind, fields.number(limit, "resetsAt")
        if status not in ("allowed_warning", "rejected") or news in self._told:
            return None
        self._told.add(news)
        window = next((name for key, name in _WINDOWS.items() if kind.startswith(key)), "")
        used = fields.number(limit, "utilization") or 0
        share = f" ({used if used > 1 else used * 100:.0f}% used)" if used else ""
        how = "is reached" if status == "rejected" else f"is near{share}"
        title = f"Your {window}rate limit {how}.{_resets(news[2])}"
        return {"sessionUpdate": "notice", "severity": "warning", "title": title}


def _resets(at: float | None) -> str:
    """The unit is not documented: seconds have been seen, and milliseconds are told by size."""
    if not at or not 0 < at < 1e14:
        return ""
    moment = time.localtime(at / 1000 if at > 1e11 else at)
    is_today = moment[:3] == time.localtime()[:3]
    return time.strftime(
        " It resets at %H:%M." if is_today else " It resets on %a %d %b, %H:%M.", moment
    )


def mode_after_clearing(option_id: str) -> str:
    """Claude's "clear context" goes on under an id that cannot be loaded, so we never choose it."""
    return _CLEARING_MODES.get(option_id, "")


def as_hand_off(name: str) -> str:
    return re.sub(r"clear context( \(.*?\))?", "start a new session with the plan", name, count=1)


def with_plan_text(update: Json) -> Json:
    """A plan that is given as a file is kept as it reads now."""
    plan = fields.child(update, "plan")
    if plan.get("type") != "file":
        return update
    uri = fields.text(plan, "uri")
    try:
        path = unquote(urlsplit(uri).path) if uri.startswith("file:") else uri
        if not os.path.isfile(path):  # or opening it could block
            raise ValueError("there is no such file")
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            text = file.read(LONGEST_PLAN) + "\n\n[The rest is not shown.]" * bool(file.read(1))
        content = f"{text.rstrip()}\n\nFrom {path}"
    except (OSError, ValueError) as error:
        content = f"It is in {uri}, which cannot be read: {error}"
    return {**update, "plan": {**plan, "content": content}}
