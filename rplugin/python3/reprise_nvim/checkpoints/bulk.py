"""Chooses what to leave out of a folder that is past a limit."""

import heapq
from collections import Counter
from collections.abc import Mapping

from reprise_nvim.checkpoints.snapshot import parents

_FEW_FILES = 10


def heaviest_part(weights: Mapping[str, int]) -> str | None:
    """The heaviest thing at the top, narrowed for as long as one part of it is most of it."""
    totals: Counter[str] = Counter()
    for path, weight in weights.items():
        for part in (path, *parents(path)):
            totals[part] += weight
    chosen = ""
    for part, weight in sorted(totals.items(), key=lambda item: (-item[1], item[0])):
        is_child = part and part.rpartition("/")[0] == chosen
        if is_child and (not chosen or weight * 2 > totals[chosen]):
            chosen = part
    return chosen or None


def largest_part(sizes: Mapping[str, int], excess: int) -> str | None:
    """A few large files go before the folder that they share with small ones."""
    largest = heapq.nlargest(_FEW_FILES, sorted(sizes), key=sizes.__getitem__)
    return largest[0] if sum(sizes[path] for path in largest) >= excess else heaviest_part(sizes)
