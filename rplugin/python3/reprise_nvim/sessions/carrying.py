"""What the user attaches from the main folder must lead the agent to its worktree's copy."""

import contextlib
import filecmp
import os
import re
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from reprise_nvim.model.fields import scrub
from reprise_nvim.model.prompts import Attachment, Queued
from reprise_nvim.sessions.queue import IN_WORKTREE
from reprise_nvim.sessions.session import Session
from reprise_nvim.worktrees.worktree import Worktree, short

MOST_EMBEDDED_BYTES = 100 * 1024  # as in lua/reprise/context/items.lua


def carry_over(session: Session, prompt: Queued) -> None:
    """Doing it twice changes nothing."""
    if not ((worktree := session.worktree) and worktree.exists):
        return
    cwd, carried, doubtful = session.row.cwd, [], []
    for attachment in prompt.attachments:
        address, _, lines = attachment.uri.partition("#")
        path = os.path.realpath(unquote(address.removeprefix("file://"), errors="surrogateescape"))
        if attachment.label not in (IN_WORKTREE, "git diff") and not address:
            attachment = _reworded(attachment, worktree, cwd)
        elif address.startswith("file:///") and (copy := worktree.inside(path)) != path:
            is_quote = bool(lines) or attachment.label.endswith(" (unsaved)")
            attachment, is_alike = _of_copy(attachment, path, copy, is_quote=is_quote)
            if attachment.uri.partition("#")[0] != address:
                attachment = replace(attachment, label=_within(attachment.label, worktree, cwd))
            doubtful += [] if is_alike else [attachment.label]
        carried.append(attachment)
    told = any(each.label == IN_WORKTREE for each in carried)
    if not told and (doubtful or _main_folder(worktree).search(prompt.text)):
        carried.append(Attachment(IN_WORKTREE, text=_explanation(worktree, doubtful)))
    prompt.attachments = carried


def _of_copy(
    attachment: Attachment, path: str, copy: str, *, is_quote: bool
) -> tuple[Attachment, bool]:
    """Also whether the worktree has what it then shows."""
    _, mark, lines = attachment.uri.partition("#")
    moved = replace(attachment, uri=Path(copy).as_uri() + mark + lines)
    if not os.path.exists(copy):
        is_link = attachment.text is None and attachment.data is None
        return attachment if is_link else moved, False
    if is_quote or attachment.data:
        with contextlib.suppress(OSError):
            return moved, filecmp.cmp(path, copy, shallow=False)
        return moved, False
    if attachment.text is not None:
        with contextlib.suppress(OSError):
            if not filecmp.cmp(path, copy, shallow=False):
                return replace(moved, text=_text_of(copy)), True
    return moved, True


def _text_of(path: str) -> str | None:
    """None makes a link of it."""
    with contextlib.suppress(OSError, ValueError):
        if os.path.getsize(path) <= MOST_EMBEDDED_BYTES:
            text = Path(path).read_text(encoding="utf-8-sig")
            return None if "\0" in text else text
    return None


def _reworded(attachment: Attachment, worktree: Worktree, cwd: str) -> Attachment:
    """A list of places, such as diagnostics."""
    text = attachment.text and _in_top(attachment.text, worktree)
    return replace(attachment, label=_within(attachment.label, worktree, cwd), text=text)


def _main_folder(worktree: Worktree) -> re.Pattern[str]:
    def either(path: str) -> str:
        return f"(?:{re.escape(path)}|{re.escape(short(path))})"

    return re.compile(
        rf"(?<![\w.~-])(?!{either(worktree.top)}){either(worktree.main)}(?![\w.-]*\w)"
    )


def _in_top(text: str, worktree: Worktree) -> str:
    return _main_folder(worktree).sub(lambda _: scrub(worktree.top), text)


def _within(label: str, worktree: Worktree, cwd: str) -> str:
    return (
        _in_top(label, worktree)
        .replace(cwd + os.sep, "")
        .replace(worktree.top, short(worktree.top))
    )


def _explanation(worktree: Worktree, doubtful: list[str]) -> str:
    text = (
        f"You work in {worktree.top}, a git worktree of {worktree.main}. Change nothing in "
        f"{worktree.main}: where a file there is named, work on its counterpart in the worktree."
    )
    if doubtful:
        text += (
            " These attachments show the user's copy, and the worktree's differs or is missing: "
            + ", ".join(doubtful)
        )
    return scrub(text)
