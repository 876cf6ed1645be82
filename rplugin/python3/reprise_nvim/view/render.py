"""One entry as a block. Messages are plain lines; who speaks is virtual text."""

from reprise_nvim.model import entries as e
from reprise_nvim.model.fields import Json, one_line
from reprise_nvim.model.rows import Row
from reprise_nvim.model.work import turn_run
from reprise_nvim.view import tool_call
from reprise_nvim.view.block import INDENT, Block, output_lines, split_lines
from reprise_nvim.view.tool_call import counts, fold_mark, short_path, status_mark

FOLDED = (e.Thought, e.ToolCall, e.Activity, e.Unknown, e.Changes)
LISTED_CHANGES = 12

_SEVERITY = {"error": ("✗ ", "RepriseError"), "warning": ("! ", "RepriseWarning")}


def render(entry: e.Entry, previous: e.Entry | None, row: Row, expanded: bool = False) -> Block:
    block = Block(entry.key, entry.kind)
    if _wants_gap(entry, previous):
        block.line()
    first = len(block.lines)
    block.head = first if isinstance(entry, FOLDED) else None
    match entry:
        case e.Prompt():
            _prompt(block, entry, row.agent)
        case e.Answer():
            _markdown(block, entry)
        case e.Thought():
            block.line(fold_mark(expanded), ("Thought", "RepriseThought"))
            _folded_text(block, entry, expanded)
        case e.ToolCall():
            tool_call.draw(block, entry, row.cwd, expanded)
        case e.Activity():
            title = (one_line(entry.title), "RepriseTool")
            block.target(subagent=entry.ref)
            block.line(fold_mark(expanded), status_mark(entry.status), " ", title)
            _folded_text(block, entry, expanded)
        case e.Plan():
            _plan(block, entry)
        case e.Notice():
            sign, group = _SEVERITY.get(entry.severity, ("· ", "RepriseNotice"))
            block.paragraph(str(entry.body), group, sign, "  ")
        case e.Changes():
            _changes(block, entry, row.cwd, expanded)
        case e.Unknown():
            block.line(fold_mark(expanded), (one_line(entry.name, 60) or "update", "RepriseMuted"))
            block.lines += output_lines(str(entry.body)) if expanded else []
    if entry.nested:
        block.indent(
            range(first, first + 1 + len(entry.steps if isinstance(entry, e.Plan) else ()))
        )
    return block


def appended_lines(entry: e.Entry, text: str) -> list[str]:
    """More of the entry's body, for a block that ends with it. The first continues a line."""
    if not isinstance(entry, e.ToolCall):
        return split_lines(text)
    first, *rest = output_lines(text)
    return [first.removeprefix(INDENT), *rest]


def _wants_gap(entry: e.Entry, previous: e.Entry | None) -> bool:
    if (
        previous is None
        or entry.nested
        or (isinstance(previous, e.Prompt) and not isinstance(entry, e.Prompt))
    ):
        return False
    one_liners = (e.Thought, e.ToolCall, e.Activity, e.Unknown)
    return not (isinstance(entry, one_liners) and isinstance(previous, one_liners))


def _prompt(block: Block, prompt: e.Prompt, agent: str) -> None:
    block.line()
    block.label("rule", "You", "RepriseUser")
    first = len(block.lines)
    block.lines += split_lines(str(prompt.body).strip("\r\n"))
    block.markdown = (first, len(prompt.attachments) + 2)
    for label in prompt.attachments:
        block.line(("+ " + one_line(label), "RepriseAttachment"))
    block.lines += ["", ""]
    block.label("rule", agent, "RepriseAgent")


def _markdown(block: Block, entry: e.Entry) -> None:
    """Line breaks at the end wait for the text that follows them."""
    text = str(entry.body).rstrip("\r\n")
    block.markdown = (len(block.lines), 0)
    block.lines += split_lines(text.lstrip("\r\n"))
    block.shown = len(text)


def _folded_text(block: Block, entry: e.Entry, expanded: bool) -> None:
    if expanded and entry.body:
        _markdown(block, entry)
    elif summary := one_line(entry.body.head(200).strip().partition("\n")[0].strip("*# "), 80):
        block.label("after", summary, "RepriseMuted")


def _plan(block: Block, plan: e.Plan) -> None:
    block.line(("Plan (withdrawn)" if plan.removed else "Plan", "RepriseHeading"))
    for step in plan.steps:
        first, *rest = split_lines(step["text"])
        block.line("  ", status_mark(step["status"]), " ", first)
        block.lines += [INDENT + line for line in rest]
    if plan.body:
        _markdown(block, plan)


def _changes(block: Block, changes: e.Changes, cwd: str, expanded: bool) -> None:
    files = changes.files
    heading = f"{len(files)} file{'s' * (len(files) != 1)} changed"
    heading += " in the background" * (turn_run(changes.run) != changes.run)
    added, removed = (sum(file[side] for file in files) for side in ("added", "removed"))
    block.line((heading, "RepriseHeading"), *counts(added, removed))
    if all(file.get("state") == "reverted" for file in files):
        block.label("after", "reverted", "RepriseMuted")
    else:
        block.label("after", "{review} review  {undo} undo", "RepriseMuted")
    for file in files if expanded else files[:LISTED_CHANGES]:
        block.target(path=file["path"])
        status = (f"  {file['status'][:1].upper()} ", "RepriseMuted")
        path = (short_path(file["path"], cwd), "ReprisePath")
        block.line(status, path, *_change_details(file))
    if not expanded and len(files) > LISTED_CHANGES:
        block.line("  ", fold_mark(False), (f"{len(files) - LISTED_CHANGES} more", "RepriseMuted"))


def _change_details(file: Json) -> list[str | tuple[str, str]]:
    details = counts(file["added"], file["removed"])
    if file.get("binary"):
        details = [" ", ("binary", "RepriseMuted")]
    if modes := file.get("modes"):
        details += ["  ", (" → ".join(modes), "RepriseMuted")]
    if state := file.get("state"):
        details += ["  ", (state, "RepriseMuted")]
    elif mark := file.get("mark"):
        details += ["  ", (f"! {mark}", "RepriseWarning")]
    return details
