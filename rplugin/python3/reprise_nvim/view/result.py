"""What a session has come to, as a column of a race: its files, then its last words."""

from collections.abc import Sequence

from reprise_nvim.model.entries import Answer, Entry, Notice, ToolCall
from reprise_nvim.model.fields import Json
from reprise_nvim.model.rows import Row
from reprise_nvim.model.transcript import Transcript
from reprise_nvim.view.block import Block, Style
from reprise_nvim.view.references import LINK
from reprise_nvim.view.render import Page
from reprise_nvim.view.tool_call import counts

KEY = 2
LISTED_FILES = 8
"""The rest follow the answer, which would else be out of sight."""


def last_words(transcript: Transcript) -> list[Entry]:
    """The answers that end the last turn, and what went wrong after them."""
    found: list[Entry] = []
    for entry in transcript.last_turn():
        if isinstance(entry, ToolCall) and any(isinstance(each, Answer) for each in found):
            break
        is_trouble = isinstance(entry, Notice) and entry.severity != "info"
        if is_trouble or (isinstance(entry, Answer) and not entry.nested):
            found.append(entry)
    return found[::-1]


def column(files: Sequence[Json], words: Sequence[Entry], row: Row, style: Style) -> Block:
    """Each file has an `id`, a `path`, a `status`, `added`, `removed` and `binary`."""
    block, page = Block(KEY, "answer"), Page(words, row, style)
    _list(block, files[:LISTED_FILES], style.width)
    if rest := files[LISTED_FILES:]:
        block.line((f"  and {len(rest)} more, below", "RepriseMuted"))
    if not files:
        block.line(("No file changed", "RepriseMuted"))
    block.line()
    for index in range(len(words)):
        block.add(page.block(index))
    block.zone()
    block.line()
    _list(block, rest, style.width)
    return block


def _list(block: Block, files: Sequence[Json], width: int) -> None:
    for file in files:
        size = counts(file["added"], file["removed"])
        size = [" ", ("binary", "RepriseMuted")] if file["binary"] else size
        path = file["path"]
        room = max(8, width - 3 - sum(len(p if isinstance(p, str) else p[0]) for p in size))
        path = path if len(path) <= room else "…" + path[1 - room :]
        block.target(path=file["id"])
        block.line((f"{file['status'][0].upper()} ", "RepriseMuted"), (path, LINK), *size)
    if files:
        block.target()
