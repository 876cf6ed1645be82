"""Fits the new lines of an edit in place to the old ones: their indent and their ends. No I/O."""

import re

_TELLS_NOTHING = re.compile(r"\W*(end\w*|fi|done|esac|else|pass|break|return)?\W*")
_CLOSES = re.compile(r"\s*([)\]}]|end\w*|fi|done|esac)[)\]};,]*\s*")
_COMMENT = re.compile(r"(^|\s)(#|//|--)(\s.*|$)")
_OPENS = re.compile(
    r"^([-*] |\d+\. |(if|for|while|else|def|function)\b(?!.*([;}]|\bend)$)|<\w(?!.*(</|/>)))"
    r"|([:=|&+\\-]|[ =-]>|\b(then|do))$"
)
_CONTINUES = re.compile(r"\s*(\.\w|[?:+|&]|->)")

_ASKS_FOR_SPACES = re.compile(
    r"\btabs\b|(re|un|de|expand)tab|\b(to|with|use) (\w+.)?spaces?\b", re.I
)
_ASKS_FOR_NO_INDENT = re.compile(
    r"\b((de|un|out)(in)?dent|(top|module|file).(level|scope)|(free|standalone) function)", re.I
)
_ASKS_TO_MOVE = re.compile(r"\b(hoist|(move|pull|take|lift|put|run|do)\b.*\b(out|after\b))", re.I)
_MEANS_ALL = re.compile(r"\b(this|these|it|them)( \w+)? (out|after)", re.I)


def filled(lines: list[str]) -> list[str]:
    return [line for line in lines if line.strip()]


def trimmed(lines: list[str]) -> list[str]:
    rows = [index for index, line in enumerate(lines) if line.strip()]
    return lines[rows[0] : rows[-1] + 1] if rows else []


def tells_nothing(line: str) -> bool:
    """It is no more than a bracket or a word that any code has."""
    return bool(_TELLS_NOTHING.fullmatch(line))


def margin(lines: list[str]) -> str:
    return min(map(_indent, filled(lines)), key=len, default="")


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _depth(line: str) -> int:
    return len(_indent(line))


def indented(old: list[str], new: list[str], before: list[str], asked: str) -> list[str] | None:
    """Puts back an indent that was lost, and not one that was to go. None if that is unclear."""
    wants_spaces = _ASKS_FOR_SPACES.search(asked)
    new = new if wants_spaces else _with_tabs_like(old, new)
    first, given = _indent(old[0]), _indent(new[0])
    if given == first or not first.startswith(given) or _ASKS_FOR_NO_INDENT.search(asked):
        return new
    if margin(new):  # a model that loses the indent loses all of it
        return new if _ASKS_TO_MOVE.search(asked) or "indent" in asked.lower() else None
    is_flat = len(set(map(_indent, filled(old)))) == 1
    if _ASKS_TO_MOVE.search(asked) and (is_flat or _MEANS_ALL.search(asked)):
        outer = [depth for depth in map(_depth, filled(before)) if depth < len(margin(old))]
        return None if outer and outer[-1] else new
    if wants_spaces and "\t" in first:
        return None
    if not given and _only_first_lost_indent(filled(old), filled(new)):
        return [first + new[0], *new[1:]]
    lost = first[len(given) :]
    if first != margin(old) and lost != margin(old):
        return None  # the range starts inside a block, and the answer does not show where that ends
    return [lost + line if line.strip() else line for line in new]


def _only_first_lost_indent(old: list[str], new: list[str]) -> bool:
    if len(new) < 2 or not margin(new[1:]).startswith(margin(old)):
        return False
    if _indent(old[0]) != margin(old):
        return margin(new[1:]) == margin(old)
    second = _depth(new[1])
    if second > _depth(old[0]):
        is_aligned = new[0][:second].endswith(("(", "[", "{")) and new[0].endswith(",")
        return not is_aligned
    # The second line is level with the old first one: by chance, if it belongs under the new one.
    had_body = len(old) > 1 and _depth(old[1]) > _depth(old[0])
    is_comment = _COMMENT.match(new[0])
    return bool(is_comment) or not (had_body or _opens(new[0]) or _CONTINUES.match(new[1]))


def _opens(line: str) -> bool:
    code = _COMMENT.sub("", line).strip()
    return bool(_OPENS.search(code)) or sum(map(code.count, "([{")) > sum(map(code.count, ")]}"))


def _with_tabs_like(old: list[str], new: list[str]) -> list[str]:
    """Spaces that are left over after the last whole level align, and stay."""
    ours, theirs = ([each for each in map(_indent, filled(side)) if each] for side in (old, new))
    if {each[0] for each in ours} != {"\t"} or set("".join(theirs)) != {" "}:
        return new
    tabs = _indent(old[0]).count("\t")
    guesses = (_depth(new[0]) // tabs if tabs else 0, min(map(len, theirs)))
    step = next((guess for guess in guesses if guess in (2, 3, 4, 8)), 4)
    return [
        "\t" * (_depth(line) // step) + " " * (_depth(line) % step) + line.lstrip(" ")
        for line in new
    ]


def without_opener(old: list[str], new: list[str], before: list[str]) -> list[str]:
    """Drops a repeat of the `{` or `else` that the range is the body of."""
    rest = trimmed(new[1:])
    is_repeat = filled(before)[-1:] == new[:1] and _depth(new[0]) < _depth(old[0])
    return rest if is_repeat and rest and _indent(rest[0]) == _indent(old[0]) else new


def without_closers(old: list[str], new: list[str], after: list[str]) -> list[str] | None:
    """Drops repeats of the `}` or `end` that follow the range. None if one may be a repeat."""
    below = filled(after)
    for count in range(min(len(new) - 1, len(below)), 0, -1):
        outside = _CLOSES.fullmatch(below[0]) and _depth(below[0]) < _depth(old[-1])
        if outside and new[-count:] == below[:count]:
            return trimmed(new[:-count])
    repeats = bool(below) and new[-1].strip() == below[0].strip()
    return None if repeats and _strays(filled(new)) > _strays(filled(old)) else new


def _strays(lines: list[str]) -> int:
    """How many of them close a block that, by the indents, none of them has opened."""
    count = 0
    for row in (row for row, line in enumerate(lines) if _CLOSES.fullmatch(line)):
        level = [each for each in range(row) if _depth(lines[each]) <= _depth(lines[row])]
        count += not level or (level[-1] == row - 1 and not _opens(lines[row - 1]))
    return count
