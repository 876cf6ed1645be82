"""The words of a question that tell what it is about, for when no session has all of them."""

import re
import unicodedata
from collections.abc import Iterator

from reprise_nvim.model import query

MOST = 12
SHORTEST_STEM = 4

_FILLER_BY_LANGUAGE = (
    "about after again all also am an and any are as at be because been before being but by can "
    "could did do does doing for from get got had has have he her here him his how if in instead "
    "into is it its just me my no not of on or our please she should so some than that the their "
    "them then there these they this those to too us was we were what when where which who why "
    "will with would you your can't didn't doesn't don't isn't wasn't won't",
    "auf das dem den der die ein eine für haben hat ich im ist mit nicht sind und von wann warum "
    "wie wir wo zu zum zur",
    "avec avons comment dans de des du en est la le les nous où pas pour pourquoi quand que qui un "
    "une al cómo cuándo del dónde el las los para por porque qué se una com em não uma",
    "был была было где для зачем из как когда мы на не от по почему что это",
    "هل في من على إلى لماذا كيف ما क्यों कैसे हम हमने में के का की को से है",
)
_FILLER = frozenset(
    folded
    for words in _FILLER_BY_LANGUAGE
    for word in words.split()
    for folded in query.words(word)
)
_ASKING = frozenset(query.words("why what when where which who how warum pourquoi почему зачем"))
_CHINESE_FILLER = "为什么|為什麼|什么|什麼|怎么|怎麼|我们|我們|[的了吗嗎呢吧是]"
_HIRAGANA = "[\u3040-\u309f]+"
_OF_CODE = "#_-/@%&\\"
"""Punctuation that belongs to a name, even at its edge."""


def is_question(text: str) -> bool:
    """Whether it is plain language, so that a session need not have each of its words."""
    words = query.words(text)
    if len(words) < 3:
        return False
    return words[0] in _ASKING or words[-1].endswith("?") or sum(w in _FILLER for w in words) > 1


def keywords(question: str) -> list[str]:
    """Folded, without filler or a sentence's punctuation, and cut to match other forms too."""
    sentence = query.words(re.sub("[，。、；：？！—]", " ", question).replace("’", "'"))
    found: list[str] = []
    for word in sentence:
        for index, piece in enumerate(re.split(f"({query.UNSPACED_RUN})", word)):
            if index % 2:
                found += _overlapping(piece)
            elif len(bare := _bare(piece)) > 1 and bare not in _FILLER:
                found.append(_stem(bare) if len(sentence) > 1 else bare)
    return list(dict.fromkeys(found))[: MOST if question.isascii() else 2 * MOST]


def _bare(word: str) -> str:
    signs = (each for each in word if each == "`" or unicodedata.category(each).startswith("P"))
    word = word.strip("".join(each for each in signs if each not in _OF_CODE))
    return re.sub("^[dlj]'|'(?:s|re|ve|ll|d)$", "", word)


def _stem(word: str) -> str:
    """Words match by their start, so cutting the ending off is enough."""
    if not word.isalpha():
        return word
    stem = re.sub("(?:ing|ie[sd]|e[sd]|(?<!s)s|y)$", "", word) if word.isascii() else word[:-2]
    return stem if len(stem) >= SHORTEST_STEM else word


def _overlapping(run: str) -> Iterator[str]:
    """Nothing shows where its words end. Hiragana beside other characters is grammar."""
    pieces = re.split(f"{_CHINESE_FILLER}|{_HIRAGANA}", run)
    for piece in [run] if re.fullmatch(_HIRAGANA, run) else pieces:
        length = 3 if piece < "\u2000" else 2  # Thai and its neighbours spell with letters
        yield from (piece[at : at + length] for at in range(len(piece) - length + 1))
