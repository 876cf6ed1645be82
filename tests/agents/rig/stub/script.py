"""What the model stub answers, whichever API asks.

The default answer lists the user messages that the model received, oldest first and cut to 60
characters, so that a test can prove what the agent remembers:

    Heard 2: [apple] [banana]

Keywords in the newest user message change that. They combine, and tools run in the order written;
after the last one, the answer is "Tool finished."

    SLOW, SLOW:n     add n (default 40) words, " tick0 tick1 ...", 0.25 s apart
    BIG:n            add n KiB of text in one piece
    THINK            reason first
    FAIL, FAIL:n     answer with HTTP status n (default 400)
    DROP             close the stream after the first piece of text
    READ path        read the file
    WRITE path       create the file, holding "written by the stub"
    EDIT path        read the file, then change its line "old" to "new"
    SHELL, SHELL`c`  run c (default: print "shell-output" and create shell-ran.txt)
    PLAN             publish a to-do list, if the agent has a tool for that
    REMOVE path      Codex only: delete the file
    ESCALATE         Codex only: like SHELL, asking to leave the sandbox
    PROPOSE          Codex only: add a <proposed_plan> block, for plan mode

Qwen and Copilot take only absolute paths.

Calls that an agent makes on its own (titles, reviews, compaction, suggestions) get fixed answers.

For any other call, give the stub a script: see `ModelStub.on`.
"""

import hashlib
import re
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]

WRITTEN = "written by the stub\n"
_DEFAULT_COMMAND = "echo shell-output && touch shell-ran.txt"
_TOOL_WORD = re.compile(r"\b(READ|WRITE|EDIT|REMOVE) (\S+)|\b(SHELL|ESCALATE|PLAN)\b(?:`([^`]*)`)?")


@dataclass
class Request:
    """A call to the model, reduced to what the answer depends on."""

    body: Json
    said: list[str] = field(default_factory=list)
    results: list[str] = field(default_factory=list)  # Of tools, since the last user message.
    # That message and what the agent has added since, each with the number of results before it.
    cues: list[tuple[str, int]] = field(default_factory=list)
    tools: dict[str, Json] = field(default_factory=dict)  # The parameters of each, by its name.
    fixed_answer: str | None = None

    def hear(self, text: str) -> None:
        self.said.append(text)
        self.results, self.cues = [], [(text, 0)]

    def overhear(self, text: str) -> None:
        """Note text that no user typed."""
        self.cues.append((text, len(self.results)))


@dataclass(frozen=True)
class Text:
    parts: list[str]
    pause: float = 0.01
    drop: bool = False

    def __str__(self) -> str:
        return "".join(self.parts)

    def stream(self) -> Iterator[str]:
        for part in self.parts:
            yield part
            if self.drop:
                raise ConnectionAbortedError
            time.sleep(self.pause)


@dataclass(frozen=True)
class Tool:
    """What a keyword asks for, which each agent has a tool of its own to do."""

    action: str
    argument: str


@dataclass(frozen=True)
class Call:
    name: str
    arguments: Json | str  # Text is the input of a free-form tool, such as Codex's apply_patch.
    namespace: str | None = None  # Only the Responses API has these.


Step = Call | Text | str | Callable[[Request], Call | Text | str]


@dataclass(frozen=True)
class Answer:
    body: Text | Call
    thought: str | None = None
    status: int = 200


def answer(
    request: Request,
    scripts: Mapping[str, Sequence[Step]],
    calls_for: Callable[[Tool, Request], Sequence[Call | Text]],
) -> Answer:
    if request.fixed_answer is not None:
        return Answer(Text([request.fixed_answer]))
    if scripted := _scripted(request, scripts):
        return Answer(scripted)
    prompt, done = request.said[-1], len(request.results)
    if status := _number(prompt, "FAIL", default=400):
        return Answer(Text([f"stub failure {status}"]), status=status)
    calls = [call for tool in _tools(prompt) for call in calls_for(tool, request)]
    if done < len(calls):
        body = calls[done]
    else:
        body = _text(prompt, ["Tool ", "finished."] if calls else heard(request.said))
    return Answer(body, thought="Thinking it over." if _has(prompt, "THINK") and not done else None)


def _scripted(request: Request, scripts: Mapping[str, Sequence[Step]]) -> Call | Text | None:
    for text, results_before in reversed(request.cues):
        for cue, steps in scripts.items():
            if cue in text:
                left = steps[len(request.results) - results_before :]
                step = left[0] if left else "Tool finished."
                body = step(request) if callable(step) else step
                return Text([body]) if isinstance(body, str) else body
    return None


def new_id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:16]}"


def heard(said: Sequence[str]) -> list[str]:
    return [f"Heard {len(said)}:", "".join(f" [{' '.join(s.split())[:60]}]" for s in said)]


def _text(prompt: str, parts: list[str]) -> Text:
    ticks = _number(prompt, "SLOW", default=40)
    parts += [f" tick{n}" for n in range(ticks)]
    if kibibytes := _number(prompt, "BIG", default=1):
        # Gemini ends a turn whose text repeats itself, so every line differs.
        lines = (hashlib.sha256(b"%d" % n).hexdigest()[:63] for n in range(16 * kibibytes))
        parts.append("".join(f"\n{line}" for line in lines))
    if _has(prompt, "PROPOSE"):
        parts.append("\n<proposed_plan>\n# Plan\n1. Read\n2. Change\n</proposed_plan>\n")
    return Text(parts, pause=0.25 if ticks else 0.01, drop=_has(prompt, "DROP"))


def _tools(prompt: str) -> Iterator[Tool]:
    for file_word, path, other_word, command in _TOOL_WORD.findall(prompt):
        yield Tool((file_word or other_word).lower(), path or command or _DEFAULT_COMMAND)


def _has(prompt: str, word: str) -> bool:
    return re.search(rf"\b{word}\b", prompt) is not None


def _number(prompt: str, word: str, default: int) -> int:
    """The n of WORD:n, the default for a bare WORD, and 0 without it."""
    match = re.search(rf"\b{word}\b(?::(\d+))?", prompt)
    return int(match[1] or default) if match else 0
