"""The output of an agent's commands, in the tool calls that show them."""

from collections.abc import Callable
from dataclasses import dataclass, field

from reprise_nvim.agent.terminal import MAX_OUTPUT_BYTES, MAX_TERMINALS
from reprise_nvim.model.entries import Body, ToolCall
from reprise_nvim.sessions.record import Record


@dataclass
class Display:
    """Outlives its terminal: a tool call can name one that is already released."""

    record: Record
    on_end: Callable[[], None]
    text: Body = field(default_factory=Body)
    exit_code: int | None = None
    call: ToolCall | None = None

    def show(self, text: str) -> None:
        if (room := MAX_OUTPUT_BYTES - len(self.text)) <= 0:
            return
        if len(text) >= room:
            text = f"{text[:room]}\n[Output past {MAX_OUTPUT_BYTES >> 20} MB is not shown.]"
        if self.call:
            self.record.transcript.extend(self.call, text)
        else:
            self.text.append(text)

    def end(self, code: int | None, signal: str | None) -> None:
        self.exit_code = code
        if signal:
            gap = "\n" if self.text.since(max(0, len(self.text) - 1)).strip("\n") else ""
            self.show(f"{gap}[Ended by {signal}]")
        if self.call:
            self.call.exit_code = code
            self.record.transcript.touch(self.call)
        self.on_end()


class Displays:
    def __init__(self, record: Record, on_end: Callable[[], None]) -> None:
        self._record, self._on_end = record, on_end
        self._unnamed: dict[str, Display] = {}

    def open(self, terminal_id: str) -> Display:
        if len(self._unnamed) >= MAX_TERMINALS:
            del self._unnamed[next(iter(self._unnamed))]
        return self._unnamed.setdefault(terminal_id, Display(self._record, self._on_end))

    def connect(self, call: ToolCall) -> None:
        if display := self._unnamed.pop(call.terminal, None):
            display.call, call.body, call.exit_code = call, display.text, display.exit_code
            self._record.transcript.touch(call)
