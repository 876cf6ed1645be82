"""The typed entries that a transcript is made of."""

from dataclasses import dataclass, field, fields
from typing import Any, ClassVar

from reprise_nvim.model.fields import Json

RUNNING = ""
INTERRUPTED = "interrupted"
REPLAYED = "replayed"
"""A turn's outcome is one of these three, "failed", or the agent's stop reason."""

UNFINISHED_STATUSES = ("pending", "in_progress")
NO_RESULT = "no result"
"""The status of a call that the agent left unfinished. A later update still counts."""


class Body:
    """Text that grows. Appending, and reading the new end, cost only what was added."""

    __slots__ = ("_length", "_parts")

    def __init__(self, text: str = "") -> None:
        self._parts = [text]
        self._length = len(text)

    def append(self, text: str) -> None:
        self._parts.append(text)
        self._length += len(text)

    def since(self, offset: int) -> str:
        index, start = len(self._parts), self._length
        while start > offset:
            index -= 1
            start -= len(self._parts[index])
        return "".join(self._parts[index:])[offset - start :]

    def head(self, length: int) -> str:
        return (self._parts[0] if len(self._parts[0]) >= length else str(self))[:length]

    def __len__(self) -> int:
        return self._length

    def __str__(self) -> str:
        if len(self._parts) > 1:
            self._parts = ["".join(self._parts)]
        return self._parts[0]

    def __repr__(self) -> str:
        return f"Body({str(self)!r})"


@dataclass(eq=False, kw_only=True, slots=True)
class Entry:
    """Change an entry through its Transcript, which tells the store and the view."""

    kind: ClassVar[str]

    key: int = 0  # ours: unique in its session, for life
    position: int = 0  # its index in the transcript
    revision: int = 0  # moves with every change other than an append to the body
    ref: str = ""  # the agent's message or tool-call id, if it gave one
    body: Body = field(default_factory=Body)
    images: tuple[Json, ...] = ()  # mime, data (base64); the text names each as [image/png]
    nested: bool = False  # a subagent's: its `ref` is that subagent's, a slash, and its own


@dataclass(eq=False, kw_only=True, slots=True)
class Prompt(Entry):
    """Starts a turn. The body is the first block sent; each attachment adds one after it."""

    kind = "prompt"

    run: str = ""
    attachments: list[str] = field(default_factory=list)
    outcome: str = RUNNING
    at: float = 0.0


@dataclass(eq=False, kw_only=True, slots=True)
class Answer(Entry):
    kind = "answer"


@dataclass(eq=False, kw_only=True, slots=True)
class Thought(Entry):
    kind = "thought"


@dataclass(eq=False, kw_only=True, slots=True)
class ToolCall(Entry):
    """The body is the command's output."""

    kind = "tool"

    title: str = ""
    action: str = "other"
    status: str = "pending"
    texts: list[str] = field(default_factory=list)
    diffs: list[Json] = field(default_factory=list)  # path, old (None: new), new; change?, from?
    """Where it is known, `line` is that of the file at which the two texts start."""
    locations: list[Json] = field(default_factory=list)  # path, line
    terminal: str = ""
    command: str = ""
    input: str = ""
    output: str = ""
    exit_code: int | None = None
    decision: str = ""  # the permission option that the user chose

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(item["path"] for item in (*self.locations, *self.diffs)))


@dataclass(eq=False, kw_only=True, slots=True)
class Plan(Entry):
    """Either steps, or Markdown in the body."""

    kind = "plan"

    steps: list[Json] = field(default_factory=list)  # status, text
    removed: bool = False


@dataclass(eq=False, kw_only=True, slots=True)
class Notice(Entry):
    kind = "notice"

    severity: str = "info"


@dataclass(eq=False, kw_only=True, slots=True)
class Activity(Entry):
    """Work beside the conversation: a compaction, a subagent, a message between sessions."""

    kind = "activity"

    title: str = ""
    status: str = "in_progress"


@dataclass(eq=False, kw_only=True, slots=True)
class Changes(Entry):
    """The files that a turn changed."""

    kind = "changes"

    run: str = ""
    files: list[Json] = field(default_factory=list)  # path, status, added, removed


@dataclass(eq=False, kw_only=True, slots=True)
class Unknown(Entry):
    """An update of a kind that we do not know. The body is its JSON."""

    kind = "unknown"

    name: str = ""


_TYPES = (Prompt, Answer, Thought, ToolCall, Plan, Notice, Activity, Changes, Unknown)
_BY_KIND: dict[str, type[Entry]] = {cls.kind: cls for cls in _TYPES}
_UNSAVED = ("key", "position", "revision", "body", "images", "nested")
_SAVED = {cls.kind: [f.name for f in fields(cls) if f.name not in _UNSAVED] for cls in _TYPES}


def to_data(entry: Entry) -> Json:
    """The entry as plain data, as it is stored and exported."""
    data = {name: getattr(entry, name) for name in _SAVED[entry.kind]}
    if entry.images:
        data["images"] = entry.images
    return {"kind": entry.kind, "text": str(entry.body), **data}


def from_data(data: dict[str, Any], key: int = 0, position: int = 0) -> Entry:
    values = dict(data)
    cls, body = _BY_KIND[values.pop("kind")], Body(values.pop("text"))
    return cls(key=key, position=position, body=body, **values)


def copy_of(entry: Entry) -> Entry:
    """With its position and no key. It shares nothing that is changed in place."""
    data = to_data(entry)
    for name, value in data.items():
        if type(value) is list:
            data[name] = [dict(item) if type(item) is dict else item for item in value]
    return from_data(data, position=entry.position)
