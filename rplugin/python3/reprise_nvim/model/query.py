"""What it means for a query to match text.

A query is words separated by white space. Each is literal text that matches where a word of the
text starts, whatever the case and the Latin accents. Punctuation matches anywhere.
"""

import re
import unicodedata
from collections.abc import Iterator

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

_LETTERS = re.compile(f"{_LETTER}*")
_SIGNS = re.compile(f"(?:[^\\w\\s{_UNSPACED}]|_)+")
_JOINED_WORD = re.compile(f"(?<=[\\W_{_UNSPACED}])(?<! )(?={_LETTER})")
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_LATIN_ACCENTS = re.compile("(?<=[a-z])[\u0300-\u036f]+")
_UNPRINTABLE = re.compile("[\x00-\x08\x0e-\x1b\x7f\ud800-\udfff]")
_CLUSTER = re.compile("(?s).[\u0300-\u036f\u1160-\u11ff\u3099\u309a\uff9e\uff9f]*")


def words(query: str) -> list[str]:
    """The query's distinct words, folded."""
    found = dict.fromkeys(word[:MAX_WORD_LENGTH] for word in _fold(query).split())
    return list(found)[:MAX_WORDS]


def tokenise(text: str) -> str:
    """Text as it is searched. Its punctuation is repeated at the end, in pieces, for the index."""
    folded = _fold(text)
    runs = set(_SIGNS.findall(folded))
    signs = {run[index : index + _SIGNS_INDEXED] for run in runs for index in range(len(run))}
    return _ASIDE.join([_tokens(folded), *sorted(signs)])


def needle(word: str) -> str:
    """What tokenised text contains if, and only if, the word matches it."""
    return _tokens(word)[1:] if _SIGNS.match(word) else " " + _tokens(word).lstrip(_JOINT)


def terms(word: str) -> list[str]:
    """Tokens that any text with a match has. The last may be only the start of a token."""
    tokens = _tokens(word).split()
    if _SIGNS.match(word):
        return tokens[1:] or [word[:_SIGNS_INDEXED]]
    return tokens


def next_word_start(text: str, offset: int) -> int:
    """`offset`, or the end of the word that it would cut in two."""
    letters = _LETTERS.match(text, offset - 1) if offset else None
    return max(offset, letters.end()) if letters else offset


def spans(query: str, line: str) -> list[tuple[int, int]]:
    """Where the query's words match, in order, as character offsets with the end excluded."""
    folded = _fold(line)
    found = sorted(span for word in words(query) for span in _occurrences(word, folded))
    if not found or _folds_in_place(line, folded):
        return found
    origins = [cluster.span() for cluster in _CLUSTER.finditer(line) for _ in _fold(cluster[0])]
    last = len(origins) - 1
    return [(origins[min(start, last)][0], origins[min(end - 1, last)][1]) for start, end in found]


def _occurrences(word: str, folded: str) -> Iterator[tuple[int, int]]:
    anywhere, start = not _is_letter(word[0]), -1
    while (start := folded.find(word, start + 1)) >= 0:
        if anywhere or not (start and _is_letter(folded[start - 1])):
            yield start, start + len(word)


def _is_letter(character: str) -> bool:
    return _LETTERS.fullmatch(character) is not None


def _folds_in_place(line: str, folded: str) -> bool:
    return len(folded) == len(line) == len(line.casefold()) and unicodedata.is_normalized(
        "NFKC", line
    )


def _tokens(folded: str) -> str:
    """The text with a space before each word.

    A token keeps the punctuation that follows it, so `c++` is not `c`. Each character of an
    unspaced script is paired with the next, so that an index can tell its words apart.
    """
    text = _JOINED_WORD.sub(_JOINT, " ".join(folded.split()))
    return " " + (text if text.isascii() else _UNSPACED_RUN.sub(_pairs, text))


def _fold(text: str) -> str:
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
