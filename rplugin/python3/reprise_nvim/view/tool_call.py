"""How a tool call looks: one line, or everything that is known about it."""

import os
import re

from reprise_nvim.model import tools
from reprise_nvim.model.entries import NO_RESULT, UNFINISHED_STATUSES, ToolCall
from reprise_nvim.model.fields import Json, one_line
from reprise_nvim.model.hunks import hunks, line_counts, main_place, place_of
from reprise_nvim.view import diffs, markdown
from reprise_nvim.view.block import INDENT, Block, Piece, Span, Style, split_lines
from reprise_nvim.view.output import Output, output
from reprise_nvim.view.references import IMAGE, LINK

LIVE_LINES, FAILED_LINES = 3, 6
LONGEST_LAST_LINE, MOST_SEARCHED_FOR_LINES = 200, 100_000
GIVEN_UP = ("cancelled", NO_RESULT)

_STATUS = {
    "pending": ("○", "RepriseQuiet"),
    "in_progress": ("●", "RepriseRunning"),
    "completed": ("✓", "RepriseSuccess"),
    "failed": ("✗", "RepriseError"),
    "cancelled": ("–", "RepriseMuted"),
    NO_RESULT: ("–", "RepriseMuted"),
}
_EDIT_WORDS = ("edit", "writ", "creat", "delet", "mov")
_FENCED = re.compile(r"(`{3,})\w*\n(.*?)\n?\1\s*", re.DOTALL)


def status_mark(status: str) -> tuple[str, str]:
    return _STATUS.get(status, _STATUS["pending"])


def fold_mark(expanded: bool) -> tuple[str, str]:
    return ("▾ " if expanded else "▸ ", "RepriseMuted")


def short_path(path: str, cwd: str) -> str:
    return path.removeprefix(cwd.rstrip(os.sep) + os.sep).replace("\n", "\\n")


def counts(added: int, removed: int) -> list[Piece]:
    return [" ", (f"+{added}", "RepriseAdded"), " ", (f"-{removed}", "RepriseRemoved")]


def is_quiet(call: ToolCall) -> bool:
    """It only looks, and the user had no word in it."""
    return call.action in ("read", "search") and not (call.diffs or call.decision or call.images)


def draw(block: Block, call: ToolCall, cwd: str, *, expanded: bool, indent: str) -> None:
    _headline(block, call, cwd, expanded, indent)
    for _ in call.images:
        block.spans([Span(INDENT), Span("▣ image", (LINK,), IMAGE)])
    if expanded:
        draw_request(block, call, cwd)
        _results(block, call)
    elif call.body and call.status in (*UNFINISHED_STATUSES, NO_RESULT):
        _last_lines(block, _end_of(call), LIVE_LINES)
    elif _has_failed(call) and not is_quiet(call):
        _last_lines(block, _end_of(call), FAILED_LINES)


def _has_failed(call: ToolCall) -> bool:
    return call.decision != "rejected" and (call.status == "failed" or bool(call.exit_code))


def _end_of(call: ToolCall) -> str:
    recent = call.body.since(max(0, len(call.body) - MOST_SEARCHED_FOR_LINES))
    return (recent or "\n".join(_texts(call))[-MOST_SEARCHED_FOR_LINES:]).rstrip()


def _last_lines(block: Block, text: str, count: int) -> None:
    recent = (line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n")[-2 * count :])
    if text:
        lines = output("\n".join(line[: 2 * LONGEST_LAST_LINE] for line in recent))
        last = lines.cut(max(0, len(lines.lines) - count), len(lines.lines))
        last.lines = [
            line[:LONGEST_LAST_LINE] + "…" * (len(line) > LONGEST_LAST_LINE) for line in last.lines
        ]
        block.zone("output")
        block.add(last)


def title(call: ToolCall, cwd: str) -> str:
    text = tools.title(call) or call.command
    if any(os.path.join(cwd, path) == f"/{text}" for path in call.paths):
        text = f"/{text}"  # a path relative to the root
    text = re.sub(rf"(?<![^\s'\"`(]){re.escape(cwd)}/(?=\S)", "", text)
    if call.action != "execute" or text == f"`{call.command}`":
        text = re.sub(r"`([^`]+)`", r"\1", text)
    return one_line(text, 120) or (
        "Tool call" if call.action == "other" else one_line(call.action, 20).title()
    )


def _headline(block: Block, call: ToolCall, cwd: str, expanded: bool, indent: str) -> None:
    name, mark = title(call, cwd), status_mark("failed" if _has_failed(call) else call.status)
    group = "RepriseCommand" if call.action == "execute" else "RepriseTool"
    if is_quiet(call):
        group = "RepriseQuiet"
        mark = (mark[0], group) if call.status == "completed" else mark
    pieces: list[Piece] = [indent, fold_mark(expanded), mark, " "]
    command = one_line(call.command, 120) if call.action == "execute" else ""
    if command and set(name.split()).isdisjoint(command.split()):  # the title only describes it
        pieces += [("$ ", "RepriseMuted"), (command, group), (f" · {name}", "RepriseMuted")]
    else:
        kind = _kind(call, name)
        pieces += [(kind + " " * bool(kind), "RepriseMuted"), (name, group)]
    paths = call.paths if call.action in ("read", "edit") or call.diffs else []
    if unnamed := [short_path(p, cwd) for p in paths if os.path.basename(p) not in name]:
        named = one_line(", ".join(unnamed), 80)
        pieces += [" ", (named, group if is_quiet(call) else "ReprisePath")]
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
        block.zone("command", "bash", len(INDENT) + 2)
        for index, text in enumerate(split_lines(call.command)):
            block.line(INDENT, ("  " if index else "$ ", "RepriseMuted"), text)
        block.zone()
    _arguments(block, call, cwd)
    edited = {diff.get(key) for diff in call.diffs for key in ("path", "from")}
    for location in call.locations:
        if location["path"] not in edited:
            block.target(**location, **target)
            line = f":{location['line']}" if location["line"] else ""
            block.line(INDENT, (short_path(location["path"], cwd) + line, LINK))
    for diff in call.diffs:
        _diff(block, diff, cwd, target, is_alone=len(call.diffs) == 1)


def _arguments(block: Block, call: ToolCall, cwd: str) -> None:
    """Those that no other line shows."""
    shown = (*call.paths, *(short_path(path, cwd) for path in call.paths), *call.texts)
    for name, value in tools.arguments(call):
        is_command = name in tools.COMMAND_KEYS and value == call.command
        if is_command or value in shown or (name, value) == ("cwd", cwd):
            continue
        label = one_line(name) + ":" + ("\n" if "\n" in value else " ") if name else ""
        block.paragraph(label + value.rstrip("\n"), "RepriseOutput", INDENT, INDENT + "  ")


def _diff(block: Block, diff: Json, cwd: str, target: Json, *, is_alone: bool) -> None:
    path, pieces = diff["path"], hunks(diff)
    block.target(**(place_of(path, pieces[0]) if pieces else {"path": path}), **target)
    source = short_path(diff.get("from", ""), cwd)
    lead = {"delete": "delete ", "move": f"move {source} to "}.get(tools.verb(diff), "")
    is_named = len(block.lines) - 1 == block.head and short_path(path, cwd) in block.lines[-1]
    if lead or not (is_named and is_alone):
        block.line(INDENT, (lead + short_path(path, cwd), LINK))
    diffs.draw(block, diff, target)


def _texts(call: ToolCall) -> list[str]:
    texts = call.texts or ([] if call.body or not call.output else [call.output])
    return [_unfenced(text) for text in texts if not (call.images and text.startswith("[image/"))]


def _results(block: Block, call: ToolCall) -> None:
    block.zone("output")
    for text in _texts(call):
        block.add(output(text))
    if call.body:
        block.grow(Output(), str(call.body))
    elif call.terminal:
        block.line(INDENT, "(no terminal output)")


def _unfenced(text: str) -> str:
    """Agents wrap output in a Markdown code block, for clients that would format it."""
    fenced = _FENCED.fullmatch(text)
    return (fenced[2] if fenced and fenced[1] not in fenced[2] else text).rstrip("\n")


def draw_texts(block: Block, call: ToolCall, style: Style) -> None:
    """Of a request. A plan is a document; anything else is shown letter for letter."""
    for text in call.texts:
        if call.action == "switch_mode":
            block.add(markdown.growth(style).feed(text, unfinished=False)[1])
        else:
            block.lines += [INDENT + line for line in split_lines(_unfenced(text))]
