"""One entry as a block. Who speaks is virtual text."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from reprise_nvim.model import entries as e
from reprise_nvim.model.fields import Json, one_line
from reprise_nvim.model.merges import FOLDER, MAIN, UNFINISHED, is_merge, place_of
from reprise_nvim.model.rows import Row
from reprise_nvim.model.work import turn_run
from reprise_nvim.view import markdown, runs, tool_call
from reprise_nvim.view.block import INDENT, Block, Piece, Style, split_lines
from reprise_nvim.view.output import output
from reprise_nvim.view.references import LINK
from reprise_nvim.view.tool_call import counts, fold_mark, short_path, status_mark

FOLDED = (e.Thought, e.ToolCall, e.Activity, e.Unknown, e.Changes)
LISTED_CHANGES = 12
LONGEST_FOLDER = 20  # in a heading, which must leave room for its keys
LONG_PASTE, SHOWN_OF_PASTE = 20, 6

_SUMMARY_MARKUP = re.compile(r"`|(?<![^\s(])\*\*(?=[^\s/])|(?<=[^\s/])\*\*(?![^\s.,:;!?)])")
"""Stars inside a word or between spaces are text: 2**63, a ** b, src/**/x."""
_SEVERITY = {"error": ("✗ ", "RepriseError"), "warning": ("! ", "RepriseWarning")}


@dataclass
class Page:
    """Draws entries as they are now. Make a new one once they have changed."""

    entries: Sequence[e.Entry]
    row: Row
    style: Style
    expanded: set[int] = field(default_factory=set)
    streaming: e.Entry | None = None
    turns: dict[int, int] = field(default_factory=dict)
    """By key, the prompts' numbers. Pages may share them until an entry moves."""
    _known_run: tuple[range, runs.Run | None, bool] = (range(0), None, False)

    def _turn(self, prompt: e.Prompt) -> int | None:
        """A page that lacks the start cannot count."""
        if prompt.key not in self.turns and self.entries[0].position == 0:
            keys = (entry.key for entry in self.entries if isinstance(entry, e.Prompt))
            self.turns.update((key, number) for number, key in enumerate(keys, 1))
        return self.turns.get(prompt.key)

    def run_at(self, index: int) -> tuple[runs.Run | None, bool]:
        """And whether it is open, as it is while the user reads one of its entries."""
        if index not in self._known_run[0]:
            members, run = runs.find(self.entries, index)
            keys = (run.key, *(entry.key for entry in run.entries)) if run else ()
            self._known_run = members, run, not self.expanded.isdisjoint(keys)
        return self._known_run[1:]

    def block(self, index: int) -> Block:
        """It has no lines while its run is folded."""
        entry, (run, is_open) = self.entries[index], self.run_at(index)
        block, indent = Block(entry.key, entry.kind), "  " * entry.nested
        if _wants_gap(entry, self.entries[index - 1] if index else None):
            block.line()
        if run and run.entries[0] is entry:
            runs.summarise(block, run, self.row.cwd, expanded=is_open, indent=indent)
        if is_open or not run:
            try:
                self._draw(block, entry, indent + "  " * is_open)
            except Exception as error:  # our bug or a library's: it must not hide what follows
                block = Block(entry.key, entry.kind, [""], head=1)
                block.line((f"✗ Shown as plain text: {one_line(repr(error))}", "RepriseError"))
                block.lines += split_lines(str(entry.body))
        return block

    def _draw(self, block: Block, entry: e.Entry, indent: str) -> None:
        expanded = entry.key in self.expanded
        block.head = len(block.lines) if isinstance(entry, FOLDED) else None
        match entry:
            case e.Prompt():
                self._prompt(block, entry)
            case e.Answer():
                self._markdown(block, entry)
            case e.Thought():
                block.line(indent, fold_mark(expanded), ("Thought", "RepriseThought"))
                self._folded_text(block, entry, expanded)
            case e.ToolCall():
                tool_call.draw(block, entry, self.row.cwd, expanded=expanded, indent=indent)
            case e.Activity():
                title = (one_line(entry.title), "RepriseTool")
                block.target(subagent=entry.ref)
                block.line(indent, fold_mark(expanded), status_mark(entry.status), " ", title)
                self._folded_text(block, entry, expanded)
            case e.Plan():
                _plan(block, entry, indent)
                if entry.body:
                    self._markdown(block, entry)
            case e.Notice():
                sign, group = _SEVERITY.get(entry.severity, ("· ", "RepriseNotice"))
                block.paragraph(str(entry.body), group, sign, "  ")
            case e.Changes():
                _changes(block, entry, self.row.cwd, expanded)
            case e.Unknown():
                name = one_line(entry.name, 60) or "update"
                block.line(fold_mark(expanded), (name, "RepriseMuted"))
                block.add(output(str(entry.body)) if expanded else Block())

    def _prompt(self, block: Block, prompt: e.Prompt) -> None:
        """What the user typed is shown as it was typed."""
        block.line()
        turn = self._turn(prompt)
        block.label("rule", f"You · turn {turn}" if turn else "You", "RepriseUser")
        block.label("hint", "{rewind} rewind", "RepriseMuted")
        first = block.head = len(block.lines)
        typed = markdown.growth(replace(self.style, source=True))
        block.add(typed.feed(str(prompt.body), unfinished=False)[1])
        if len(block.lines) == first:
            block.line()
        elif len(block.lines) - first > LONG_PASTE:  # a question often follows the paste
            block.paste = (first + SHOWN_OF_PASTE, len(block.lines) - 4)
        for label in prompt.attachments:
            block.line(("+ " + one_line(label), "RepriseAttachment"))
        block.lines += ["", ""]
        block.label("rule", self.row.agent, "RepriseAgent")

    def _markdown(self, block: Block, entry: e.Entry) -> None:
        style = replace(self.style, aside=isinstance(entry, e.Thought | e.Activity))
        block.grow(markdown.growth(style), str(entry.body), unfinished=entry is self.streaming)

    def _folded_text(self, block: Block, entry: e.Entry, expanded: bool) -> None:
        first = entry.body.head(200).strip().partition("\n")[0].lstrip("# ")
        if expanded and entry.body:
            self._markdown(block, entry)
        elif summary := one_line(_SUMMARY_MARKUP.sub("", first), 80):
            block.label("after", summary, "RepriseMuted")


def _wants_gap(entry: e.Entry, previous: e.Entry | None) -> bool:
    if (
        previous is None
        or entry.nested
        or (isinstance(previous, e.Prompt) and not isinstance(entry, e.Prompt))
    ):
        return False
    one_liners = (e.Thought, e.ToolCall, e.Activity, e.Unknown)
    return not (isinstance(entry, one_liners) and isinstance(previous, one_liners))


def _plan(block: Block, plan: e.Plan, indent: str) -> None:
    block.line(indent, ("Plan (withdrawn)" if plan.removed else "Plan", "RepriseHeading"))
    for step in plan.steps:
        first, *rest = split_lines(step["text"])
        text = (first, "RepriseQuiet") if step["status"] == "completed" else first
        block.line(indent, "  ", status_mark(step["status"]), " ", text)
        block.lines += [indent + INDENT + line for line in rest]


def _changes(block: Block, changes: e.Changes, cwd: str, expanded: bool) -> None:
    files = changes.files
    heading = f"{len(files)} file{'s' * (len(files) != 1)} {_deed(changes)}"
    heading += " in the background" * (turn_run(changes.run) != changes.run)
    added, removed = (sum(file[side] for file in files) for side in ("added", "removed"))
    block.line((heading, "RepriseHeading"), *counts(added, removed))
    if all(file.get("state") == "reverted" for file in files):
        block.label("after", "reverted", "RepriseMuted")
    else:
        block.label("after", "{review} review  {undo} undo", "RepriseMuted")
    if any(UNFINISHED in file and "state" not in file for file in files):
        text = "Not all are written. :Reprise merge finishes it, :Reprise undo takes it back."
        block.paragraph(text, "RepriseWarning", "! ", "  ")
    for file in files if expanded else files[:LISTED_CHANGES]:
        block.target(path=os.path.join(file.get(FOLDER, ""), file["path"]))
        status = (f"  {file['status'][:1].upper()} ", "RepriseMuted")
        path = (short_path(file["path"], cwd), LINK)
        block.line(status, path, *_change_details(file))
    if not expanded and len(files) > LISTED_CHANGES:
        block.line("  ", fold_mark(False), (f"{len(files) - LISTED_CHANGES} more", "RepriseMuted"))


def _deed(changes: e.Changes) -> str:
    if not is_merge(changes.run):
        return "changed"
    if place_of(changes.run) != MAIN:
        return "merged from the main folder"
    home = os.path.join(os.path.expanduser("~"), "")
    folder = changes.files[0][FOLDER]
    short = "~/" * folder.startswith(home) + folder.removeprefix(home)
    fits = len(short) <= LONGEST_FOLDER
    return "merged into " + one_line(short if fits else f"…/{os.path.basename(folder)}")


def _change_details(file: Json) -> list[Piece]:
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
