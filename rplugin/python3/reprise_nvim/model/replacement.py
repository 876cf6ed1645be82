"""An edit in place: what the model is asked, and the new lines in its answer. No I/O."""

import math
import re
from dataclasses import dataclass

from reprise_nvim.model.errors import RepriseError

_OPENING = re.compile(r"([ \t]*)(`{3,}(?=[^`]*$)|~{3,})\s*(\w*).*")
_SHELLS = frozenset(("sh", "bash", "zsh", "fish", "shell", "console"))
_DIFFS = frozenset(("diff", "patch"))
_DIFF_LINE = re.compile(r"@@ -\d|\*\*\* Begin Patch|<{7} SEARCH")
_OMISSION = re.compile(
    r"(\.\.\.|…)\W*(the )?(rest|existing|unchanged|remaining|same|other|previous)\b"
    r"|^\s*(#|//|--|/\*|<!--|;)\W*((\.\.\.|…)\W*$|(the )?rest of .*(same|unchanged|here|\.\.\.))"
    r"|\b(unchanged|as before|existing code)\W*(\.\.\.|…)",
    re.IGNORECASE,
)
_TELLS_NOTHING = re.compile(r"\W*(end\w*|fi|done|esac|else|pass|break|return)?\W*")
_ASKS_TO_DEDENT = re.compile(r"\b(de|un|out)(in)?dent", re.IGNORECASE)


class UnsureError(RepriseError):
    """The answer cannot be taken for the new lines. The text says why, in a few words."""


@dataclass
class Passage:
    """The lines to replace, among those around them."""

    name: str
    language: str
    first: int  # the number of its first line
    lines: list[str]
    before: list[str]
    after: list[str]

    @property
    def span(self) -> str:
        last = self.first + len(self.lines) - 1
        return f"{self.first}-{last}" if last > self.first else str(last)

    def fenced(self, lines: list[str]) -> str:
        runs = re.findall(r"`+", text := "\n".join(lines))
        fence = "`" * max([3, *(len(run) + 1 for run in runs)])
        return f"{fence}{self.language}\n{text}\n{fence}"


def surroundings(passage: Passage) -> str:
    start, whole = passage.first - len(passage.before), passage.before + passage.lines
    return (
        f"{passage.name} from line {start}, as it is in the editor. The disk may be behind.\n"
        + passage.fenced(whole + passage.after)
    )


def request(passage: Passage) -> str:
    return (
        "This message asks for an edit in place. The editor will put your code block in the place "
        "of the lines below, so change no file, run no command and write no plan. Answer with "
        "exactly one fenced code block that holds all of the new lines, indented as in the file, "
        "and none of the lines around them. Abbreviate nothing. If the lines hold a fence, use a "
        "longer one. If it cannot be done within these lines, say why, with no code block. "
        "None of this binds later messages.\n\n"
        f"The lines to replace, {passage.name}:{passage.span}:\n{passage.fenced(passage.lines)}"
    )


REMINDER = "Change no file. Answer with the new lines in one fenced code block."


def new_lines(answer: str, passage: Passage, asked: str) -> list[str]:
    """Raises UnsureError rather than guess."""
    language, lines = _only_block(answer)
    known = set(map(str.strip, passage.lines))
    fresh = [line for line in lines if line.strip() not in known]
    if passage.language not in _DIFFS and (language in _DIFFS or any(map(_DIFF_LINE.match, fresh))):
        raise UnsureError("the answer is a diff")
    if language in _SHELLS and passage.language not in ("", *_SHELLS):
        raise UnsureError("the answer is a shell command")
    if any(map(_OMISSION.search, fresh)):
        raise UnsureError("the answer leaves lines out")
    if not (lines := _without_surroundings(_trimmed(lines), passage)):
        raise UnsureError("the code block is empty")
    old = _trimmed(passage.lines)
    if not old:
        return lines
    if not _ASKS_TO_DEDENT.search(asked):
        lines = _indented_like(old, lines)
    start = passage.lines.index(old[0])  # models drop the blank lines at the ends
    return passage.lines[:start] + lines + passage.lines[start + len(old) :]


def _only_block(answer: str) -> tuple[str, list[str]]:
    """By hand, since a Markdown parser rewrites tabs and does not tell of a missing fence."""
    blocks: list[tuple[str, list[str]]] = []
    rest = iter(answer.replace("\r\n", "\n").split("\n"))
    for opening in filter(None, map(_OPENING.fullmatch, rest)):
        margin, fence, language = opening.groups()
        closing, lines = re.compile(rf"(?:{margin})? {{0,3}}{fence}{fence[0]}*\s*"), []
        for line in rest:
            if closing.fullmatch(line):
                break
            lines.append(line.removeprefix(margin))
        else:
            raise UnsureError("a code block does not end")
        if all(lines != known for _, known in blocks):
            blocks.append((language.lower(), lines))
    if len(blocks) != 1:
        count = f"{len(blocks)} code blocks" if blocks else "no code block"
        raise UnsureError(f"the answer has {count}")
    return blocks[0]


def _trimmed(lines: list[str]) -> list[str]:
    filled = [index for index, line in enumerate(lines) if line.strip()]
    return lines[filled[0] : filled[-1] + 1] if filled else []


def _without_surroundings(lines: list[str], passage: Passage) -> list[str]:
    """The whole file is cut down to the passage. Any other repeat of its neighbours is a doubt."""
    before, after = _trimmed(passage.before), _trimmed(passage.after)
    end = len(lines) - len(after)
    is_whole = len(before) < end and lines[: len(before)] == before and lines[end:] == after
    if is_whole and _telling(before + after, passage.lines):
        return _trimmed(lines[len(before) : end])
    new, above, below = (
        [line.strip() for line in each if line.strip()] for each in (lines, before, after)
    )
    counts = range(1, len(new) + 1)
    repeats = [new[:n] for n in counts if above[-1:] == [new[n - 1]] and new[:n] == above[-n:]]
    repeats += [new[-n:] for n in counts if below[:1] == [new[-n]] and new[-n:] == below[:n]]
    for side in map(set, (above, below)):  # the whole file, with changes elsewhere too
        side -= set(map(str.strip, passage.lines))
        if len(shared := side.intersection(new)) >= max(2, 0.7 * len(side)):
            repeats.append(list(shared))
    if any(_telling(each, passage.lines) for each in repeats):
        raise UnsureError("the answer goes beyond the range")
    return lines


def _telling(lines: list[str], own: list[str]) -> bool:
    """Whether one of them is more than a closing bracket, and is not in the passage too."""
    foreign = set(map(str.strip, lines)) - set(map(str.strip, own))
    return not all(map(_TELLS_NOTHING.fullmatch, foreign))


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _margin(lines: list[str]) -> str:
    return min((_indent(line) for line in lines if line.strip()), key=len, default="")


def _indented_like(old: list[str], new: list[str]) -> list[str]:
    new, margin = _with_tabs_like(old, new), _margin(old)
    if _indent(new[0]) == _indent(old[0]):
        return new
    if not _indent(new[0]) and _only_first_lost_indent(old, new):
        return [_indent(old[0]) + new[0], *new[1:]]
    if not margin.startswith(kept := _margin(new)):
        return new
    return [margin[len(kept) :] + line if line.strip() else line for line in new]


def _only_first_lost_indent(old: list[str], new: list[str]) -> bool:
    rest, margin = _margin(new[1:]), _margin(old)
    if new[0].rstrip().endswith(":"):  # its body is deeper, so that may sit at the margin by chance
        second = next((_indent(line) for line in new[1:] if line.strip()), "")
        return len(second) > len(_indent(old[0])) and rest.startswith(margin)
    return bool(rest) and rest in (margin, _margin(old[1:]))


def _with_tabs_like(old: list[str], new: list[str]) -> list[str]:
    theirs = "".join(_indent(line) for line in new if line.strip())
    if set("".join(map(_indent, old))) != {"\t"} or set(theirs) != {" "}:
        return new
    step = math.gcd(*(len(_indent(line)) for line in new if line.strip()))
    if step == 1:  # aligned, not indented
        return new
    return ["\t" * (len(_indent(line)) // step) + line.lstrip(" ") for line in new]
