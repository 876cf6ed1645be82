"""How a tool call looks: one line, or everything that is known about it."""

import os

from reprise_nvim.model.documents import diff_lines
from reprise_nvim.model.entries import UNFINISHED_STATUSES, ToolCall
from reprise_nvim.model.fields import one_line
from reprise_nvim.view.block import INDENT, Block, output_lines, split_lines

LIVE_LINES = 3

_STATUS = {
    "pending": ("○", "RepriseMuted"),
    "in_progress": ("●", "RepriseRunning"),
    "completed": ("✓", "RepriseSuccess"),
    "failed": ("✗", "RepriseError"),
    "cancelled": ("–", "RepriseMuted"),
}
_DIFF = {"+": "RepriseAdded", "-": "RepriseRemoved", "@": "RepriseMuted"}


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
    elif call.body and call.status in UNFINISHED_STATUSES:
        block.output = len(block.lines)
        recent = call.body.since(max(0, len(call.body) - 2000)).rstrip()
        block.lines += [line[:200] for line in output_lines(recent)[-LIVE_LINES:]]


def _headline(block: Block, call: ToolCall, cwd: str, expanded: bool) -> None:
    title = one_line(call.title.replace(cwd + os.sep, ""), 120) or "Tool call"
    pieces: list[str | tuple[str, str]] = [fold_mark(expanded), status_mark(call.status), " "]
    if call.action != "other" and not title.lower().startswith(call.action):
        pieces.append((one_line(call.action, 20) + " ", "RepriseMuted"))
    pieces.append((title, "RepriseTool"))
    edited = dict.fromkeys(diff["path"] for diff in call.diffs)
    if unnamed := [short_path(p, cwd) for p in edited if os.path.basename(p) not in title]:
        pieces += [" ", (one_line(", ".join(unnamed), 80), "ReprisePath")]
    if call.diffs:
        signs = [line[:1] for diff in call.diffs for line in diff_lines(diff)]
        pieces += counts(signs.count("+"), signs.count("-"))
    if call.exit_code or (expanded and call.exit_code is not None):
        pieces.append(
            (f" exit {call.exit_code}", "RepriseError" if call.exit_code else "RepriseMuted")
        )
    if call.decision:
        pieces.append((f" ({call.decision})", "RepriseMuted"))
    if call.locations:
        block.target(**call.locations[0])
    elif call.diffs:
        _target_diff(block, call.diffs[0]["path"], diff_lines(call.diffs[0]))
    block.line(*pieces)


def _target_diff(block: Block, path: str, lines: list[str]) -> None:
    """A diff has no line numbers, so the place is found by the first line that it adds."""
    added = (line[1:] for line in lines if line[0] == "+" and line[1:].strip())
    block.target(path=path, text=next(added, None))


def draw_request(block: Block, call: ToolCall, cwd: str) -> None:
    """What the call does or asks to do, in full."""
    if call.command:
        block.paragraph(call.command, "RepriseCommand", INDENT + "$ ", INDENT + "  ")
    elif call.input and not call.diffs:
        block.paragraph(call.input, "RepriseMuted", INDENT, INDENT)
    edited = {diff["path"] for diff in call.diffs}
    for location in call.locations:
        if location["path"] not in edited:
            block.target(**location)
            line = f":{location['line']}" if location["line"] else ""
            block.line(INDENT, (short_path(location["path"], cwd) + line, "ReprisePath"))
    for diff in call.diffs:
        lines = diff_lines(diff)
        _target_diff(block, diff["path"], lines)
        block.line(INDENT, (short_path(diff["path"], cwd), "ReprisePath"))
        for text in lines:
            block.line(INDENT, (text, _DIFF[text[0]]) if text[0] in _DIFF else text)


def _results(block: Block, call: ToolCall) -> None:
    block.output = len(block.lines)
    texts = call.texts or ([] if call.body or not call.output else [call.output])
    for text in texts:
        block.lines += output_lines(text.rstrip("\n"))
    if body := str(call.body).rstrip("\r\n"):
        block.lines += output_lines(body)
        block.shown = len(body)
    elif call.terminal:
        block.line(INDENT, "(no terminal output)")


def draw_texts(block: Block, call: ToolCall) -> None:
    for text in call.texts:
        block.lines += [INDENT + line for line in split_lines(text.rstrip("\n"))]
