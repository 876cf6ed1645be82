"""Applies the fields of a tool-call update, which carries only what changed."""

import json
import re
import shlex
from collections.abc import Iterator

from reprise_nvim.model import fields
from reprise_nvim.model.entries import UNFINISHED_STATUSES, ToolCall
from reprise_nvim.model.fields import Json

OUTPUT = "_output"
EXIT_CODE = "_exitCode"
"""Not ACP: where we put a command's new output and its exit code, however they arrived."""

COMMAND_KEYS = ("command", "cmd")

_CONTENTS = re.compile(r"(?:old|new|file)_?(?:string|str|text|content)|contents?", re.IGNORECASE)
_PATCH = re.compile(r"(?:unified_?)?diff|patch(?:_?text)?", re.IGNORECASE)
_PATCH_ACTION = re.compile(
    r"^(?:\*\*\* (?:Move to|Delete File):|(?:rename|copy) to|new mode) .*", re.MULTILINE
)

_FIELDS = frozenset(
    ("title", "kind", "status", "content", "locations", "rawInput", "rawOutput", EXIT_CODE)
)


def apply_fields(call: ToolCall, update: Json) -> bool:
    """Return whether the update has any field but output."""
    call.title = fields.text(update, "title") or call.title or fields.text(update, "name")
    earlier_input = call.input
    call.action = fields.text(update, "kind") or call.action
    call.status = fields.text(update, "status") or call.status
    if isinstance(update.get("content"), list):
        _set_content(call, fields.children(update, "content"))
    if isinstance(update.get("locations"), list):
        call.locations = [
            {"path": path, "line": fields.integer(location, "line")}
            for location in fields.children(update, "locations")
            if (path := fields.text(location, "path"))
        ]
        _pair_moves(call)
    raw_input = update.get("rawInput")
    if raw_input is None and not call.input and call.status in UNFINISHED_STATUSES:
        raw_input = _object("".join(call.texts)) or None  # Kimi has it only there until approved
    if raw_input is not None:
        call.input = fields.readable(raw_input)
        call.command = _command(raw_input) if isinstance(raw_input, dict) else ""
    if call.command and "title" in update:
        descriptions = (_object(text).get("description") for text in (call.input, earlier_input))
        if call.title in descriptions:  # the model's claim, where the command belongs
            call.title = call.command
    if update.get("rawOutput") is not None:
        call.output = fields.readable(update["rawOutput"])
    if (exit_code := fields.integer(update, EXIT_CODE)) is not None:
        call.exit_code = exit_code
    return not _FIELDS.isdisjoint(update)


def _set_content(call: ToolCall, items: list[Json]) -> None:
    texts, diffs = [], []
    for item in items:
        kind = item.get("type")
        if kind == "content":
            texts.append(fields.content_text(fields.child(item, "content")))
        elif kind == "diff":
            old = fields.text(item, "oldText") if item.get("oldText") is not None else None
            new = fields.text(item, "newText")
            diffs.append({"path": fields.text(item, "path"), "old": old, "new": new})
            if change := fields.text(fields.child(item, "_meta"), "kind"):
                diffs[-1]["change"] = change
        elif kind == "terminal":
            call.terminal = fields.text(item, "terminalId")
    call.texts = texts
    call.images = fields.images([fields.child(item, "content") for item in items]) or call.images
    # Some agents end an edit with only a status text. The diff is still what happened.
    call.diffs = diffs or call.diffs


def _pair_moves(call: ToolCall) -> None:
    """Codex tells of a move only by a diff of the new path, and a location of the old one."""
    located = [location["path"] for location in call.locations]
    updated = dict.fromkeys(diff["path"] for diff in call.diffs if diff.get("change") == "update")
    targets = [path for path in updated if path not in located]
    sources = [path for path in located if all(diff["path"] != path for diff in call.diffs)]
    if len(sources) == len(targets):
        for diff in call.diffs:
            if diff["path"] in targets:
                diff["from"] = sources[targets.index(diff["path"])]


def verb(diff: Json) -> str:
    if "from" in diff:
        return "move"
    return "delete" if diff.get("change") == "delete" else "edit"


def title(call: ToolCall) -> str:
    """The agent's title, unless it passes off deleting or moving as editing."""
    verbs = sorted({verb(diff) for diff in call.diffs})
    if verbs in ([], ["edit"]):
        return call.title
    files = "a file" if len({diff["path"] for diff in call.diffs}) == 1 else "files"
    listed = " and ".join(filter(None, (", ".join(verbs[:-1]), verbs[-1])))
    return f"{listed.capitalize()} {files}"


def _object(text: str) -> Json:
    try:
        return json.loads(text) if text.startswith("{") and text.endswith("}") else {}
    except (ValueError, RecursionError):
        return {}


def _command(raw_input: Json) -> str:
    return next(filter(None, (_command_line(raw_input, key) for key in COMMAND_KEYS)), "")


def _command_line(raw_input: Json, key: str) -> str:
    words = fields.strings(raw_input, key)
    return fields.text(raw_input, key) or (shlex.join(words) if words == raw_input.get(key) else "")


def arguments(call: ToolCall) -> list[tuple[str, str]]:
    """The raw input as names and readable values, less what the call's diffs say.

    Input that is no object has no name.
    """
    try:
        named = json.loads(call.input)
    except ValueError:
        named = None
    if not isinstance(named, dict):
        named = {"": call.input or None}
    pairs: list[tuple[str, str]] = []
    for name, value in named.items():
        if name in COMMAND_KEYS and (command := _command_line(named, name)):
            pairs.append((name, command))
        elif value == [call.command]:
            continue
        elif call.diffs:
            pairs += _beyond_diffs(call.diffs, name, value)
        elif value is not None:
            pairs.append((name, fields.readable(value)))
    return list(dict.fromkeys(pairs))


def _beyond_diffs(diffs: list[Json], name: str, value: object) -> Iterator[tuple[str, str]]:
    """Nested values are taken apart, since file contents can stand at any depth."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _beyond_diffs(diffs, f"{name}.{key}", item)
        return
    if isinstance(value, list):
        for item in value:
            yield from _beyond_diffs(diffs, name, item)
        return
    key, text = name.rpartition(".")[2], fields.readable(value)
    if _PATCH.fullmatch(key) or text.startswith("*** Begin Patch"):
        yield from ((name, action) for action in _PATCH_ACTION.findall(text))
        return
    is_default = value is False and key in ("replace_all", "replaceAll")
    is_shown = "\n" in text and any(
        text in (diff[side] or "") for diff in diffs for side in ("old", "new")
    )
    if text and not (is_default or is_shown or _CONTENTS.fullmatch(key)):
        yield name, text
