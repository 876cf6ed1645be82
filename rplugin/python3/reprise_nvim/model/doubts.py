"""Signs that a code block is not all of the new lines of an edit in place. No I/O.

Wording alone proves little, and so does size: most rules need one sign of each kind.
"""

import re

from reprise_nvim.model.fitting import filled, margin, tells_nothing


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})", re.IGNORECASE)


# In the instruction.
_REMOVE = _words(r"remov|delet|eras|(drop|strip|cut|get rid)\b")
_CONDENSE = _words(
    r"simpl|short|condens|concise|compact|collaps|reduc|summar|trim|clean|tidy|inline|merg|join"
    r"|combin|dedup|replac|rewrit|refactor|convert|optimi|idiom|pythonic|us(e|ing)\b|just\b|only\b"
    r"|instead|into\b|(one|single).line|comprehension"
)
_STUB = _words(r"stub|abstract|protocol|overload|ellips|placeholder")

# In the prose around the block.
_REFUSES = _words(
    r"(can ?not|can.t|could ?n.t|could not|unable to|not possible|n.t possible|impossible)"
    r"( \w+)?? (be done|do (this|that|it|so)|(with)?in (these|those|the selected))\b"
)
_NAMES_A_PART = _words(
    r"(just|change|replace) th\w+ (\w+ )?(line|part)\b|only (th\w+ )?(\w+ ){0,2}(lines?|part)\b"
    r"|(the rest|everything else)\b(?! (of|in) \w+ file)"
)
_NAMES_A_PLACE = _words(r"(add|insert|put|append) (this|these|the following|at)\b[^\n)]*:\s*```")

# In the block.
_DIFF_HEADER = re.compile(r"@@ -\d|\*\*\* Begin Patch|<{7} SEARCH")
_IMPORT = re.compile(r"\s*(import|from \S+ import|#include|using|use|require)\b")
_DOTS = r"(?:\.\.\.|…)"
_REMARK = re.compile(rf"(?:^|[\s{{])(?:#|//|--|/\*|<!--|;)(.*)|^\s*({_DOTS} .*)")
_STANDS_IN = re.compile(
    r"^\W*((the|your|keep) )*(rest|existing|unchanged|remaining|same|original|previous|other)\b"
    r"|\b(unchanged|omitted|as before|the same|goes here)\W*$",
    re.IGNORECASE,
)


def asks_to_remove(asked: str) -> bool:
    return bool(_REMOVE.search(asked))


def refuses(prose: str) -> bool:
    return bool(_REFUSES.search(prose))


def is_diff(old: list[str], new: list[str]) -> bool:
    """A list has signs in front too, but puts a space after them and has only one kind."""
    known = set(map(str.strip, old))
    fresh = [line for line in filled(new) if line not in old]
    removed, added, context = ([line[1:] for line in fresh if line[0] == sign] for sign in "-+ ")
    return (
        any(map(_DIFF_HEADER.match, fresh))
        or any(line in old if not added else line.strip() in known for line in filled(removed))
        or (bool(added) and any(line in old for line in context))
    )


def abbreviates(old: list[str], new: list[str], asked: str) -> bool:
    """Dots, or a remark such as "unchanged", stand where lines have gone. Code may hold dots."""
    known = set(map(str.strip, old))
    code = [_REMARK.sub("", line) for line in new]
    gone = any(_kept([line], code) <= 0.5 for line in filled(old) if not tells_nothing(line))
    for line in (line for line in new if line.strip() not in known):
        remark = "".join(found.groups("")) if (found := _REMARK.search(line)) else ""
        stands_in = _STANDS_IN.search(remark)
        if stands_in and (gone or re.search(_DOTS, remark)):
            return True
        only_dots = re.fullmatch(rf"\W*{_DOTS}\W*", line) or re.match(rf"\W*{_DOTS}", remark)
        dots_for_body = len(new) < len(old) and re.search(rf"[:{{]\s*{_DOTS}\W*$", line)
        if gone and (only_dots or dots_for_body) and not _STUB.search(asked):
            return True
    return False


def is_partial(old: list[str], new: list[str], asked: str, prose: str) -> bool:
    """It is a piece of the new lines, or meant for another place. `prose` has ``` for the block."""
    old, new = filled(old), filled(new)
    if set(map(str.strip, new)) <= set(map(str.strip, old)) and asks_to_remove(asked):
        return False
    shorter, unlike = 3 * len(new) <= 2 * len(old), _kept(old, new) < 0.5
    if shorter and _NAMES_A_PART.search(prose):
        return True
    if (shorter or unlike) and _NAMES_A_PLACE.search(prose):
        return True
    if shorter and margin(new) != margin(old) and margin(new).startswith(margin(old)):
        return True  # from the inside of the range
    if unlike and all(map(_IMPORT.match, new)) and not any(map(_IMPORT.match, old)):
        return not _words("import|include|require").search(asked)
    drops_most = unlike and len(old) - len(new) >= 3 and 2 * _size(new) < _size(old)
    return drops_most and not (asks_to_remove(asked) or _CONDENSE.search(asked))


def _kept(old: list[str], new: list[str]) -> float:
    """The share of the old words that the new lines have too."""
    before, after = (set(re.findall(r"\w+", "\n".join(lines))) for lines in (old, new))
    return len(before & after) / len(before) if before else 1.0


def _size(lines: list[str]) -> int:
    return sum(len(line.strip()) for line in lines)
