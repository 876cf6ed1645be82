"""Which of an entry's text is searched: what was said, and within caps the work around it."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from reprise_nvim.model import entries as e
from reprise_nvim.model.fields import ESCAPE, Json, head_and_tail

MOST_OUTPUT = 16_000
"""Characters of one call's output: half from its start, and half from its end."""
MOST_WRITTEN = 64_000
"""Likewise of a thought, a plan, a command, and the lines that one call changed in a file."""
MOST_EDITED = 256_000
"""Once a call's changed lines come to this, its further files are passed over."""


class Section(NamedTuple):
    text: str
    kind: str = ""  # what a snippet of it is introduced as
    file: str = ""  # instead, for changed lines


def said(entry: e.Entry) -> str:
    """Older versions index just this, into the same passages. It cannot change."""
    match entry:
        case e.Prompt() | e.Answer():
            return str(entry.body)
        case e.ToolCall():
            return "\n".join([entry.title, *entry.paths])
        case e.Changes():
            return "\n".join(file["path"] for file in entry.files)
    return ""


def work(entry: e.Entry) -> Iterator[Section]:
    """But for the lines of a turn's changes, which are not in its entry."""
    match entry:
        case e.Thought():
            yield _written([str(entry.body)], "thought")
        case e.Plan():
            yield _written([*(step["text"] for step in entry.steps), str(entry.body)], "plan")
        case e.Activity():
            yield _written([entry.title, str(entry.body)], "")
        case e.ToolCall():
            if entry.command not in entry.title:
                yield _written([entry.command], "command")
            room = MOST_EDITED
            for diff in entry.diffs:
                if room > 0:
                    yield (edited := _written(_changed_lines(diff), "", diff["path"]))
                    room -= len(edited.text)
            # A file that was merely read would match in every session that opened it.
            if entry.action != "read" or entry.command or entry.status == "failed":
                yield Section(_output(entry), "output")


def _written(lines: Iterable[str], kind: str, file: str = "") -> Section:
    return Section(head_and_tail("\n".join(lines), MOST_WRITTEN), kind, file)


def _changed_lines(diff: Json) -> list[str]:
    old, new = (dict.fromkeys((diff[side] or "").splitlines()) for side in ("old", "new"))
    removed, added = (n for n in old if n not in new), (n for n in new if n not in old)
    return [*signed("-", removed), *signed("+", added)]


def signed(sign: str, lines: Iterable[str]) -> Iterator[str]:
    """Changed lines as they are searched. The space keeps `-x` from matching a removed `x`."""
    return (f"{sign} {line.rstrip()}" for line in lines if line.strip())


def _output(call: e.ToolCall) -> str:
    """Colours and JSON's escapes would hide the start of the word after them."""
    text = "\n".join(dict.fromkeys(filter(None, (*call.texts, str(call.body)))))
    text = text or call.output.replace("\\n", "\n").replace("\\t", "\t")
    return head_and_tail(ESCAPE.sub("", head_and_tail(text, 4 * MOST_OUTPUT)), MOST_OUTPUT)
