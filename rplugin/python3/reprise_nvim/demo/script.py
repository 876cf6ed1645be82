"""What the demo agent says. Each paragraph is one line, for the client to wrap."""

COMMANDS = {
    "edit": "Propose a new demo file, and ask before writing it",
    "recall": "List every earlier prompt of this session",
    "slow": "Stream for half a minute, to try cancelling or leaving",
}

THOUGHT = "No model to ask, so I will look up what this session has stored."

DEMO_FILE = """\
# reprise.nvim demo

The demo agent wrote this file, with your permission.
It is safe to delete.
"""

READ_ONLY = "This session is **read-only**, so I wrote nothing. Set its mode to `ask` to try again."
REJECTED = "You did not allow it, so I wrote nothing."

_WELCOME = """\
I am the **demo agent**. I have no model: I only remember what you send.

{memory}

Things to try:

- Say `edit`, and I will ask to create a demo file.
- Send `/slow`, and cancel it or leave it running.
- Start afresh, then come back to this session:

```vim
:Reprise new
:Reprise history
```"""

_FOLLOW_UP = """\
{memory}

I have no model, so that is all I know. Say `edit` to try an edit."""

_RECENT = 5
_EXCERPT_LENGTH = 60


def excerpt(prompt: str) -> str:
    """The start of a prompt on one line, so that it cannot open a Markdown block when quoted."""
    line = " ".join(prompt.split()) or "(no text)"
    return line if len(line) <= _EXCERPT_LENGTH else line[: _EXCERPT_LENGTH - 1] + "…"


def answer(prompt: str, earlier: list[str]) -> str:
    memory = f"You said “{excerpt(prompt)}”. {recall(earlier, _RECENT)}"
    return (_FOLLOW_UP if earlier else _WELCOME).format(memory=memory)


def recall(earlier: list[str], most: int) -> str:
    if not earlier:
        return "That is your first prompt here."
    lines = [f"{number}. “{excerpt(prompt)}”" for number, prompt in enumerate(earlier, 1)]
    count = "1 earlier prompt" if len(lines) == 1 else f"{len(lines)} earlier prompts"
    rest = f" (`/recall` lists all). The last {most}" if len(lines) > most else ""
    return f"I remember {count}{rest}:\n\n" + "\n".join(lines[-most:])


def slow_count() -> str:
    numbers = " ".join(str(number) for number in range(1, 101))
    return f"Counting to 100. `:Reprise cancel` stops me.\n\n{numbers}"
