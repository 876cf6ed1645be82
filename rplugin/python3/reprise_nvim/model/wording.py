"""Compares texts that an agent may have reshaped, and tells what a person is unlikely to type.

Nothing here knows any agent. Every comparison takes text that `squash` has returned.
"""

import html
import re
import unicodedata

TELLING = 24
"""Text of this length does not turn up inside other text by chance."""

ELEMENT = re.compile(r"<(?P<tag>[A-Za-z][\w:.-]*)(?:\s[^<>]*)?>.*?</(?P=tag)>", re.DOTALL)
_BLOCK = re.compile(
    rf"""\s*(?:{ELEMENT.pattern} | <!--.*?--> | </[^<>]+> | <[^<>]+/> | <<?\|?[^<>\n]+>>?(?=\s*\Z)
    | \[(?:[^][]|\[[^][]*\])*\] | \([^()]*\) | \{{.*\}}
    | (?P<rule>[-=*_]{{1,3}})[^\n]+(?P=rule)(?=\s*\Z)
    )\s*""",
    re.DOTALL | re.VERBOSE,
)
_NARRATION = re.compile(
    r"(?<![a-z])(?:(?:the|by) user|conversation|summary|reminder|system|environment|context"
    r"|interrupted|cancell?ed|aborted|compact|tool.(?:result|output))",
    re.IGNORECASE,
)
_LEAD = re.compile(r"(?:<[^<>]+>|\[[^][]*\]|[^\W\d]{1,12}:)*")
_TRAIL = re.compile(r"(?:</[^<>]+>|\[[^][]*\])+\Z")
_FRAME_ENDS, _FRAME_STARTS = ">])}:\"'`*#|-", "<[({\"'`*#|-@"


def squash(text: str) -> str:
    return "".join(text.replace(" ", "").split())  # the replace spares most of the splitting


def core(text: str) -> str:
    """Without the tags, labels and bracketed notes at its ends."""
    inner = _LEAD.sub("", text, 1)
    trail = _TRAIL.search(inner, max(0, len(inner) - 10 * TELLING))
    return (inner[: trail.start()] if trail else inner) or text


def unsquashed(text: str, length: int) -> int:
    """Where in `text` its first `length` characters other than white space end."""
    for word in re.finditer(r"\S+", text):
        if length <= len(word[0]):
            return word.start() + length
        length -= len(word[0])
    return len(text)


def is_markup(text: str) -> bool:
    """Whether all of it stands in tags or brackets."""
    position = 0
    while block := _BLOCK.match(text, position):
        position = block.end()
    return position == len(text) or text.isspace()


def narrates(text: str) -> bool:
    """Whether it speaks about the conversation. Weak evidence: people do that too."""
    return bool(_NARRATION.search(text, 0, 100))


def is_remark(text: str) -> bool:
    """Whether an answer that we never heard looks like the program's, not the model's."""
    if len(text) < 3 * TELLING and narrates(text):
        return True
    return (
        len(text) < 10 * TELLING
        and is_markup(text)
        and core(squash(text)) == squash(text)
        and not text.lstrip().startswith("{")
    )


def frames(whole: str, part: str) -> bool:
    """Whether `part` stands in `whole` by itself, not as some words of a sentence."""
    before, found, after = whole.partition(part) if part else ("", "", "")
    return bool(found) and before[-1:] in _FRAME_ENDS and after[:1] in _FRAME_STARTS


def shares(one: str, other: str) -> bool:
    """Whether one holds the other, and hardly by chance."""
    short, long = sorted((one, other), key=len)
    if not short or short not in long:
        return False
    return len(short) >= min(TELLING, len(long) / 2) or frames(long, short)


def is_respelled(ours: str, theirs: str) -> bool:
    """Whether theirs is ours, but escaped, stripped of its Markdown or cut short."""
    whole, start = (
        re.sub(r"\W", "", unicodedata.normalize("NFKC", html.unescape(text)))
        for text in (core(ours), core(theirs))
    )
    return bool(start) and len(start) >= min(len(whole), TELLING / 2) and whole.startswith(start)


def resembles(one: str, other: str) -> bool:
    """Whether one could be the other with chunks added, dropped or reordered."""
    short, long = sorted((one, other), key=len)
    if short in long:
        return long.startswith(short) or long.endswith(short) or shares(short, long)
    if len(short) < max(TELLING / 3, len(long) / 5):
        return False
    if len(short) == len(long):
        return sum(map(ord, short)) == sum(map(ord, long)) and sorted(short) == sorted(long)
    rest = iter(long)
    return all(character in rest for character in short)
