"""The grid that Neovim's UI events draw. Text can sit in a buffer for seconds and not reach it."""

import time
from typing import Any

from content import FIRST_TAG

COLUMNS, LINES = 160, 50


class Screen:
    def __init__(self) -> None:
        self._rows = _blank()
        self._newest_tag = chr(FIRST_TAG - 1)
        self.flushed_at = 0.0
        self.complete = True
        """False in the middle of a frame."""
        self.tags_shown_at: list[float] = []
        """When each tag, or a later one, was first shown."""

    def shows(self, text: str) -> bool:
        return self.complete and any(text in "".join(row) for row in self._rows)

    def __str__(self) -> str:
        return "\n".join("".join(row).rstrip() for row in self._rows)

    def redraw(self, events: list[Any]) -> None:
        for name, *calls in events:
            self.complete = name == "flush"
            for call in calls:
                if name == "grid_line":
                    self._line(*call[1:4])
                elif name == "grid_scroll":
                    self._scroll(*call[1:6])
                elif name == "grid_clear":
                    self._rows = _blank()
                elif name == "flush":
                    self.flushed_at = time.monotonic()
                    new = ord(self._newest_tag[0]) + 1 - FIRST_TAG - len(self.tags_shown_at)
                    self.tags_shown_at += [self.flushed_at] * new

    def _line(self, row: int, column: int, runs: list[Any]) -> None:
        cells = [run[0] for run in runs for _ in range(run[2] if len(run) > 2 else 1)]
        self._rows[row][column : column + len(cells)] = cells
        self._newest_tag = max([self._newest_tag, *cells])

    def _scroll(self, top: int, bottom: int, left: int, right: int, up: int) -> None:
        before = [row[left:right] for row in self._rows]
        for row in range(max(top, top - up), min(bottom, bottom - up)):
            self._rows[row][left:right] = before[row + up]


def _blank() -> list[list[str]]:
    return [[" "] * COLUMNS for _ in range(LINES)]
