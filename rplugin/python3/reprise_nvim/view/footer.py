"""The end of a transcript: what is true now, and is not part of the record."""

from collections.abc import Sequence

from reprise_nvim.model.fields import one_line
from reprise_nvim.model.hunks import line_counts
from reprise_nvim.model.prompts import Queued
from reprise_nvim.model.questions import Question
from reprise_nvim.model.work import Piece
from reprise_nvim.view import tool_call
from reprise_nvim.view.block import INDENT, Block, Style

KEY = 0
LONG_REQUEST_ROWS = 10
NARROW_COLUMNS = 36
"""About the panel's width on a small screen. panel/requests.lua checks the real window."""


def footer(
    questions: Sequence[Question],
    queue: Sequence[Queued],
    work: Sequence[Piece],
    standing: str,
    cwd: str,
    style: Style,
    remark: str = "",
) -> Block:
    """Its last line is always empty, and shows `standing`: how things are with the agent.

    A `remark`, which may need more than a line, takes the place of that.
    """
    block = Block(KEY, "footer")
    if work:
        block.line()
        block.line(("In the background", "RepriseHeading"))
        block.label("after", "{cancel} stop all", "RepriseMuted")
    for piece in work:
        block.target(subagent=piece.subagent or None)
        block.line("  ", tool_call.status_mark("in_progress"), " ", piece.title)
        if piece.subagent:
            block.label("after", "{remove} stop", "RepriseMuted")
    for prompt in queue:
        block.line()
        block.target(queued=prompt.run)
        block.line(
            ("Queued, not sent yet" if not prompt.hold else "Kept, not sent", "RepriseHeading")
        )
        block.label("after", "{open} edit  {remove} drop", "RepriseMuted")
        block.paragraph(prompt.text, "RepriseMuted", "  ", "  ")
        for attachment in prompt.attachments:
            block.line(("  + " + one_line(attachment.label), "RepriseAttachment"))
    if any(prompt.hold for prompt in queue):
        block.target()
        block.line(("  :Reprise resume sends what is kept.", "RepriseNotice"))
    # The oldest is the one that keys answer. It comes last, so it is in view and stays in place.
    for question in reversed(questions):
        block.target()
        block.line()
        block.add(_question(question, cwd, style, is_next=question is questions[0]))
    if questions:
        standing = f"{len(questions) - 1} more waiting above" if len(questions) > 1 else ""
    block.target()
    block.line()
    if remark:
        block.paragraph(remark, "RepriseWarning", "", "")
    block.line()
    if standing and not remark:
        block.label("status", standing, "RepriseNotice")
    return block


def _question(question: Question, cwd: str, style: Style, *, is_next: bool) -> Block:
    block, call = Block(), question.call
    block.target(question=question.id)
    block.paragraph(question.title, "RepriseQuestion", "? ", "  ")
    if is_next and call and call.diffs:
        block.label("after", "{preview} preview", "RepriseMuted")
    if question.detail:
        block.paragraph(question.detail, "RepriseCommand", INDENT, INDENT)
    if call:
        tool_call.draw_request(block, call, cwd, question=question.id)
        tool_call.draw_texts(block, call, style)
    rows = sum(1 + len(line) // NARROW_COLUMNS for line in block.lines)
    if rows > LONG_REQUEST_ROWS:  # its start may have left the window
        summary = f"$ {call.command}" if call and call.command else question.title
        size = tool_call.counts(*line_counts(call)) if call and call.diffs else []
        block.target(question=question.id, repeats=True)
        block.line(("↑ " + one_line(summary, 80), "RepriseQuestion"), *size)
    hints = {"allow_once": "{allow}", "reject_once": "{reject}"} if is_next else {}
    for index, choice in enumerate(question.choices):
        block.target(question=question.id, choice=index)
        block.line("  ", (f"{index + 1}.", "RepriseKey"), " ", one_line(choice.name, 500))
        if hint := hints.pop(choice.kind, None):
            block.label("after", hint, "RepriseKey")
        elif is_next:
            block.label("after", f"{{choose{index + 1}}}", "RepriseKey")
    return block
