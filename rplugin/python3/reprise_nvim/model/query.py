"""What it means for a query to match text.

A query is words separated by white space. Each is literal text that matches where a word of the
text starts, whatever the case and the Latin accents. Punctuation matches anywhere.
"""

import bisect
import functools
import itertools
import math
import re
import unicodedata
from collections.abc import Iterator, Mapping

MAX_WORDS = 32
MAX_WORD_LENGTH = 200
"""What a query has beyond these is ignored."""

# Scripts that have no spaces between words (Thai, Lao, Burmese, Khmer, CJK), and emoji.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2600-\u27bf\u3005-\u3007\u3040-\u9fff"
    "\uac00-\ud7af\uf900-\ufaff\U0001f000-\U0001faff\U00020000-\U0003ffff"
)
_LETTER = f"[^\\W_{_UNSPACED}]"
_JOINT = "\x1f "
"""Separates two tokens that had no white space between them."""

_ASIDE = "\x1e"
"""Comes before a token that is there for the index alone. No needle has it."""
_SIGNS_INDEXED = 3
_MOST_WEIGHED = 20

# Patterns with wide ranges stay text until used: compiling them adds 15 ms to the host's start.
_LETTERS = f"{_LETTER}*"
_SIGNS = f"(?:[^\\w\\s{_UNSPACED}]|_)+"
_JOINED_WORD = f"(?<=[\\W_{_UNSPACED}])(?<! )(?={_LETTER})"
UNSPACED_RUN = f"[{_UNSPACED}]+"
_ASCII_LETTERS = re.compile("[A-Za-z0-9]*")
_PLAIN = bytes(range(0x20, 0x7F)) + b"\t\n\r"
_LATIN_ACCENTS = re.compile("[\u0300-\u036f](?<=[a-z].)[\u0300-\u036f]*")
_UNPRINTABLE = re.compile("[\x00-\x08\x0e-\x1b\x7f\ud800-\udfff]")
_MARK = "[\u0300-\u036f\u1160-\u11ff\u3099\u309a\uff9e\uff9f]"
_MAY_RESIZE = f"(?s).{_MARK}+|[^\0-\x7f\u0400-\u04ff\u4e00-\u9fff\uac00-\ud7af]"
"""A character with its marks, or one that is not known to fold to a single character."""


def words(query: str) -> list[str]:
    """The query's distinct words, folded."""
    found = dict.fromkeys(word[:MAX_WORD_LENGTH] for word in _fold(query).split())
    return list(found)[:MAX_WORDS]


def tokenise(text: str) -> str:
    """Text as it is searched. Its punctuation is repeated at the end, in pieces, for the index.

    No match spans white space, so a word that comes again is left out.
    """
    folded = " ".join(dict.fromkeys(_fold(text).split()))
    runs = set(_compiled(_SIGNS, folded).findall(folded))
    signs = {run[index : index + _SIGNS_INDEXED] for run in runs for index in range(len(run))}
    return _ASIDE.join([_tokens(folded), *sorted(signs)])


def needle(word: str) -> str:
    """What tokenised text contains if, and only if, the word matches it."""
    return _tokens(word)[1:] if _starts_with_sign(word) else " " + _tokens(word).lstrip(_JOINT)


def terms(word: str) -> list[str]:
    """Tokens that any text with a match has. The last may be only the start of a token."""
    tokens = _tokens(word).split()
    if _starts_with_sign(word):
        return tokens[1:] or [word[:_SIGNS_INDEXED]]
    return tokens


def next_word_start(text: str, offset: int) -> int:
    """`offset`, or the end of the word that it would cut in two."""
    letters = _ASCII_LETTERS.match(text, offset - 1) if offset else None
    if letters and not text[letters.end() : letters.end() + 1].isascii():
        letters = re.compile(_LETTERS).match(text, offset - 1)
    return max(offset, letters.end()) if letters else offset


def spans(query: str, line: str) -> list[tuple[int, int]]:
    """Where the query's words match, in order, as character offsets with the end excluded."""
    folded = _fold(line)
    found = sorted(span for word in words(query) for span in _occurrences(word, folded))
    return _unfolded(line, folded, found)


def byte_spans(query: str, line: str) -> list[tuple[int, int]]:
    return [(len(line[:a].encode()), len(line[:b].encode())) for a, b in spans(query, line)]


def present(query: str, text: str) -> set[str]:
    """Those of the query's words that match."""
    folded = _fold(text)
    return {word for word in words(query) if any(_occurrences(word, folded))}


def densest(weights: Mapping[str, float], text: str, width: int) -> tuple[float, int]:
    """The weight of the heaviest stretch of `width`, and where its first match starts.

    The keys are folded words. Each counts once.
    """
    folded, most = _fold(text), _MOST_WEIGHED if len(weights) > 1 else 1
    found = sorted(
        (start, word)
        for word in weights
        for start, _ in itertools.islice(_occurrences(word, folded), most)
    )
    best, at, utmost = 0.0, 0, math.fsum(weights[word] for word in {word for _, word in found})
    for index, (start, _) in enumerate(found):
        near = found[index : bisect.bisect(found, (start + width, ""))]
        if (weight := math.fsum(map(weights.__getitem__, {word for _, word in near}))) > best:
            best, at = weight, start
            if best == utmost:
                break
    return best, _unfolded(text, folded, [(at, at + 1)])[0][0]


def _unfolded(line: str, folded: str, found: list[tuple[int, int]]) -> list[tuple[int, int]]:
    if not found or (len(folded) == len(line) and folded == line.lower()):
        return found
    resized = list(_resized(line))
    return [(_origin(resized, start)[0], _origin(resized, end - 1)[1]) for start, end in found]


def _occurrences(word: str, folded: str) -> Iterator[tuple[int, int]]:
    anywhere, start = not _is_letter(word[0]), -1
    while (start := folded.find(word, start + 1)) >= 0:
        if anywhere or not (start and _is_letter(folded[start - 1])):
            yield start, start + len(word)


@functools.lru_cache(maxsize=4096)
def _is_letter(character: str) -> bool:
    return _compiled(_LETTERS, character).fullmatch(character) is not None


def _starts_with_sign(word: str) -> bool:
    return _compiled(_SIGNS, word).match(word) is not None


def _compiled(pattern: str, text: str) -> re.Pattern[str]:
    """For this text. ASCII can do without the wide ranges."""
    return re.compile(pattern.replace(_UNSPACED, "") if text.isascii() else pattern)


def _resized(line: str) -> Iterator[tuple[int, int, int, int]]:
    """Each piece whose length folding changes: its span when folded, then its span in the line."""
    shift = 0
    for piece in re.finditer(_MAY_RESIZE, line):
        if growth := _growth(piece[0]):
            yield piece.start() + shift, piece.end() + shift + growth, *piece.span()
            shift += growth


@functools.lru_cache(maxsize=4096)
def _growth(piece: str) -> int:
    return len(_fold(piece)) - len(piece)


def _origin(resized: list[tuple[int, int, int, int]], offset: int) -> tuple[int, int]:
    """The span of the line that the folded character at this offset comes from."""
    before = bisect.bisect(resized, offset, key=lambda piece: piece[0])
    _, folded_end, start, end = resized[before - 1] if before else (0, 0, 0, 0)
    if offset < folded_end:
        return start, end
    return end + offset - folded_end, end + offset - folded_end + 1


def _tokens(folded: str) -> str:
    """The text with a space before each word.

    A token keeps the punctuation that follows it, so `c++` is not `c`. Each character of an
    unspaced script is paired with the next, so that an index can tell its words apart.
    """
    text = _compiled(_JOINED_WORD, folded).sub(_JOINT, " ".join(folded.split()))
    return " " + (text if text.isascii() else re.sub(UNSPACED_RUN, _pairs, text))


def _fold(text: str) -> str:
    """Most text is ASCII but for a few dashes or arrows. As bytes, it folds five times as fast."""
    raw = text.encode(errors="surrogatepass")
    rest = raw.translate(None, _PLAIN).decode(errors="surrogatepass")
    if not rest or (len(rest) < len(text) / 4 and _is_folded(rest)):
        return raw.lower().decode()
    return _fold_any(text)


def _is_folded(text: str) -> bool:
    """And would be among ASCII too, where a mark can join the character before it."""
    has_mark = any(unicodedata.category(each).startswith("M") for each in set(text))
    return not has_mark and _fold_any(text) == text


def _fold_any(text: str) -> str:
    text = _UNPRINTABLE.sub(lambda match: _picture(match[0]), text)
    if text.isascii():
        return text.lower()
    plain = _LATIN_ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", plain)


def _picture(character: str) -> str:
    """A stand-in that SQLite takes as ordinary text."""
    return chr(0x2400 + ord(character)) if character < " " else "\ufffd"


def _pairs(run: re.Match[str]) -> str:
    characters = run[0]
    return "".join(_JOINT + characters[index : index + 2] for index in range(len(characters)))
