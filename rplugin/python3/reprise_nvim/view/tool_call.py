"""How a tool call looks: one line, or everything that is known about it."""

import os
import re

from reprise_nvim.model import tools
from reprise_nvim.model.entries import NO_RESULT, UNFINISHED_STATUSES, ToolCall
from reprise_nvim.model.fields import Json, one_line
from reprise_nvim.model.hunks import hunks, line_counts, main_place, place_of
from reprise_nvim.view.block import INDENT, Block, output_lines, split_lines

LIVE_LINES = 3

_STATUS = {
    "pending": ("○", "RepriseMuted"),
    "in_progress": ("●", "RepriseRunning"),
    "completed": ("✓", "RepriseSuccess"),
    "failed": ("✗", "RepriseError"),
    "cancelled": ("–", "RepriseMuted"),
    NO_RESULT: ("–", "RepriseMuted"),
}
_DIFF = {"+": "RepriseAdded", "-": "RepriseRemoved"}
_EDIT_WORDS = ("edit", "writ", "creat", "delet", "mov")
_FENCED = re.compile(r"(`{3,})\w*\n(.*?)\n?\1\s*", re.DOTALL)


def status_mark(status: str) -> tuple[str, str]:
    return _STATUS.get(status, _STATUS["pending"])


def fold_mark(expanded: bool) -> tuple[str, str]:
    return ("▾ " if expanded else "▸ ", "RepriseMuted")


def short_path(path: str, cwd: str) -> str:
    return path.removeprefix(cwd.rstrip(os.sep) + os.sep).replace("\n", "\\n")


def counts(added: int, removed: int) -> list[str | tuple[str, str]]:
    return [" ", (f"+{added}", "RepriseAdded"), " ", (f"-{removed}", "RepriseRemoved")]


def draw(block: Block, call: ToolCall, cwd: str, expanded: bool) -> None:
    _headline(block, call, cwd, expanded)
    if expanded:
        draw_request(block, call, cwd)
        _results(block, call)
    elif call.body and call.status in (*UNFINISHED_STATUSES, NO_RESULT):
        block.output = len(block.lines)
        recent = call.body.since(max(0, len(call.body) - 2000)).rstrip()
        block.lines += [line[:200] for line in output_lines(recent)[-LIVE_LINES:]]


def _title(call: ToolCall, cwd: str) -> str:
    title = tools.title(call) or call.command
    if any(os.path.join(cwd, path) == f"/{title}" for path in call.paths):
        title = f"/{title}"  # a path relative to the root
    title = one_line(re.sub(rf"(?<![^\s'\"`(]){re.escape(cwd)}/(?=\S)", "", title), 120)
    return title or ("Tool call" if call.action == "other" else one_line(call.action, 20).title())


def _headline(block: Block, call: ToolCall, cwd: str, expanded: bool) -> None:
    title = _title(call, cwd)
    pieces: list[str | tuple[str, str]] = [fold_mark(expanded), status_mark(call.status), " "]
    if kind := _kind(call, title):
        pieces.append((kind + " ", "RepriseMuted"))
    pieces.append((title, "RepriseTool"))
    paths = call.paths if call.action in ("read", "edit") or call.diffs else []
    if unnamed := [short_path(p, cwd) for p in paths if os.path.basename(p) not in title]:
        pieces += [" ", (one_line(", ".join(unnamed), 80), "ReprisePath")]
    if call.diffs:
        pieces += counts(*line_counts(call))
    if call.exit_code or (expanded and call.exit_code is not None):
        pieces.append(
            (f" exit {call.exit_code}", "RepriseError" if call.exit_code else "RepriseMuted")
        )
    if remarks := [*filter(None, [call.decision]), *[NO_RESULT] * (call.status == NO_RESULT)]:
        pieces.append((f" ({', '.join(remarks)})", "RepriseMuted"))
    if place := main_place(call):
        block.target(**place)
    block.line(*pieces)


def _kind(call: ToolCall, title: str) -> str:
    if call.action == "execute":
        return "$"
    kind = one_line(call.action.replace("_", " "), 20)
    says_it = title.lower().startswith(_EDIT_WORDS if kind == "edit" else kind)
    return "" if kind == "other" or says_it else kind


def draw_request(block: Block, call: ToolCall, cwd: str, **target: object) -> None:
    """What the call does or asks to do, in full. `target` joins that of each line."""
    if call.command:
        block.paragraph(call.command, "RepriseCommand", INDENT + "$ ", INDENT + "  ")
    _arguments(block, call, cwd)
    edited = {diff.get(key) for diff in call.diffs for key in ("path", "from")}
    for location in call.locations:
        if location["path"] not in edited:
            block.target(**location, **target)
            line = f":{location['line']}" if location["line"] else ""
            block.line(INDENT, (short_path(location["path"], cwd) + line, "ReprisePath"))
    for diff in call.diffs:
        _diff(block, diff, cwd, target)


def _arguments(block: Block, call: ToolCall, cwd: str) -> None:
    """Those that no other line shows."""
    shown = (*call.paths, *(short_path(path, cwd) for path in call.paths), *call.texts)
    for name, value in tools.arguments(call):
        is_command = name in tools.COMMAND_KEYS and value == call.command
        if is_command or value in shown or (name, value) == ("cwd", cwd):
            continue
        label = one_line(name) + ":" + ("\n" if "\n" in value else " ") if name else ""
        block.paragraph(label + value.rstrip("\n"), "RepriseOutput", INDENT, INDENT + "  ")


def _diff(block: Block, diff: Json, cwd: str, target: Json) -> None:
    path, pieces = diff["path"], hunks(diff)
    block.target(**(place_of(path, pieces[0]) if pieces else {"path": path}), **target)
    source = short_path(diff.get("from", ""), cwd)
    lead = {"delete": "delete ", "move": f"move {source} to "}.get(tools.verb(diff), "")
    block.line(INDENT, (lead + short_path(path, cwd), "ReprisePath"))
    for index, hunk in enumerate(pieces):
        if index:
            block.target(**place_of(path, hunk), **target)
            block.line(INDENT, ("@@", "RepriseMuted"))
        for text in hunk:
            block.line(INDENT, (text, _DIFF[text[0]]) if text[0] in _DIFF else text)


def _results(block: Block, call: ToolCall) -> None:
    block.output = len(block.lines)
    texts = call.texts or ([] if call.body or not call.output else [call.output])
    for text in texts:
        block.lines += output_lines(_unfenced(text))
    if body := str(call.body).rstrip("\r\n"):
        block.lines += output_lines(body)
        block.shown = len(body)
    elif call.terminal:
        block.line(INDENT, "(no terminal output)")


def _unfenced(text: str) -> str:
    """Agents wrap output in a Markdown code block, for clients that would format it."""
    fenced = _FENCED.fullmatch(text)
    return (fenced[2] if fenced and fenced[1] not in fenced[2] else text).rstrip("\n")


def draw_texts(block: Block, call: ToolCall) -> None:
    for text in call.texts:
        block.lines += [INDENT + line for line in split_lines(_unfenced(text))]
