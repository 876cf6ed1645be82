"""An edit in place: what the model is asked, and the new lines in its answer. No I/O."""

import re
from dataclasses import dataclass

from reprise_nvim.model import doubts, fitting
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fitting import trimmed

_OPENING = re.compile(r"([ \t]*)(`{3,}(?=[^`]*$)|~{3,})\s*(\w*).*")
_SHELLS = frozenset(("sh", "bash", "zsh", "fish", "shell", "console"))
_DIFFS = frozenset(("diff", "patch"))
_MARKDOWN = frozenset(("markdown", "md", "mdx", "quarto", "rmd", "pandoc"))
_HOLD_COMMANDS = _SHELLS | _MARKDOWN | {"", "text", "rst", "asciidoc", "org", "make", "dockerfile"}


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
        "and none of the lines around them. Abbreviate nothing, and repeat the lines that stay. "
        "An empty block deletes the lines. If the lines hold a fence, use a longer one. "
        "If it cannot be done within these lines, say why, with no code block. "
        "None of this binds later messages.\n\n"
        f"The lines to replace, {passage.name}:{passage.span}:\n{passage.fenced(passage.lines)}"
    )


LABEL = ", to edit in place"  # ends that of the request, by which a stored edit is known
REMINDER = "Change no file. Answer with the new lines in one fenced code block."


def joined(pieces: list[str]) -> str:
    """An answer that thoughts or tool calls have cut up. Code goes on where it broke off."""
    whole = ""
    for piece in pieces:
        in_code = _parse(whole).is_open or whole.rpartition("\n")[2].strip() in ("`", "``")
        whole += piece if in_code or not whole else "\n" + piece
    return whole


def new_lines(answer: str, passage: Passage, asked: str) -> list[str]:
    """Raises UnsureError rather than guess."""
    block, prose = _only_block(answer)
    old, lines = trimmed(passage.lines), trimmed(block.lines)
    if doubts.refuses(prose):
        raise UnsureError("the agent says that it cannot be done here")
    if passage.language not in _DIFFS and (block.language in _DIFFS or doubts.is_diff(old, lines)):
        raise UnsureError("the answer is a diff")
    if block.language in _SHELLS and passage.language not in _HOLD_COMMANDS:
        raise UnsureError("the answer is a shell command")
    if doubts.abbreviates(old, lines, asked):
        raise UnsureError("the answer leaves lines out")
    if lines and _fence_is_text(block, passage):
        lines = [block.fence + block.language, *lines, block.fence]
    if not (lines := _without_surroundings(lines, passage)):
        if not doubts.asks_to_remove(asked):
            raise UnsureError("the code block is empty")
        return []
    if not old:
        return lines
    lines = _fitted(lines, passage, asked)
    if doubts.is_partial(old, lines, asked, prose):
        raise UnsureError("the answer drops most of the lines")
    start = passage.lines.index(old[0])  # models drop the blank lines at the ends
    return passage.lines[:start] + lines + passage.lines[start + len(old) :]


def _fitted(lines: list[str], passage: Passage, asked: str) -> list[str]:
    old = trimmed(passage.lines)
    lines = fitting.without_opener(old, lines, passage.before)
    if (indented := fitting.indented(old, lines, passage.before, asked)) is None:
        raise UnsureError("the answer's indent is unclear")
    if (closed := fitting.without_closers(old, indented, passage.after)) is None:
        raise UnsureError("the answer goes beyond the range")
    return closed


@dataclass
class _Block:
    fence: str
    language: str
    lines: list[str]


@dataclass
class _Markdown:
    blocks: list[_Block]
    prose: list[str]  # with ``` in the place of each block
    is_open: bool = False  # its last block does not end


def _parse(text: str) -> _Markdown:
    """By hand, since a Markdown parser rewrites tabs and does not tell of a missing fence."""
    found, rest = _Markdown([], []), iter(text.replace("\r\n", "\n").split("\n"))
    for outside in rest:
        opening = _OPENING.fullmatch(outside)
        found.prose.append("```" if opening else outside)
        if not opening:
            continue
        margin, fence, language = opening.groups()
        closing, lines = re.compile(rf"(?:{margin})? {{0,3}}{fence}{fence[0]}*\s*"), []
        for line in rest:
            if closing.fullmatch(line):
                break
            lines.append(line.removeprefix(margin))
        else:
            found.is_open = True
        if all(lines != known.lines for known in found.blocks):
            found.blocks.append(_Block(fence, language.lower(), lines))
    return found


def _only_block(answer: str) -> tuple[_Block, str]:
    found = _parse(answer)
    if found.is_open:
        raise UnsureError("a code block does not end")
    if len(found.blocks) != 1:
        count = f"{len(found.blocks)} code blocks" if found.blocks else "no code block"
        raise UnsureError(f"the answer has {count}")
    return found.blocks[0], "\n".join(found.prose)


def _fence_is_text(block: _Block, passage: Passage) -> bool:
    """In Markdown, code needs its fence, unless the range is inside one already."""
    if passage.language not in _MARKDOWN or block.language in _MARKDOWN:
        return False
    if _parse("\n".join(passage.before)).is_open or any(map(_OPENING.fullmatch, block.lines)):
        return False
    own = _parse("\n".join(trimmed(passage.lines)))
    return own.prose == ["```"] or block.language not in ("", "text", "txt", "plaintext")


def _without_surroundings(lines: list[str], passage: Passage) -> list[str]:
    """The whole file is cut down to the passage. Any other repeat of its neighbours is a doubt."""
    before, after = trimmed(passage.before), trimmed(passage.after)
    end = len(lines) - len(after)
    is_whole = len(before) <= end and lines[: len(before)] == before and lines[end:] == after
    if is_whole and _telling(before + after, passage.lines):
        return trimmed(lines[len(before) : end])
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
    return not all(map(fitting.tells_nothing, foreign))
