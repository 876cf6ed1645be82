"""What the demo agent says. Each paragraph is one line, for the client to wrap."""

import re
from typing import NamedTuple

COMMANDS = {
    "edit": "Propose a new demo file, and ask before writing it",
    "recall": "List every earlier prompt of this session",
    "slow": "Stream for two minutes, to try cancelling or leaving",
    "tour": "Five minutes through undo, blame, rewind, search, races and detaching",
}

THOUGHT = "No model to ask, so I will look up what this session has stored."

_DEMO_FILE = """\
# reprise.nvim demo

The demo agent wrote this file, with your permission.
It is safe to delete.

You asked: {prompt}
Session: {session}
"""

# The tour comes in three parts, each with the answer that leads to it, so that the next step is
# always in view. The user is in Insert mode after each prompt.
TOUR = """\
## A five-minute tour

Send `edit`, and allow it with `<M-y>`, or with `<Esc>` and `ga`. My answer has the next steps.

Back here after a rewind? Send `/recall` in place of `edit`: I have forgotten that turn."""

TOUR_AFTER_EDIT = """\
Press `<Esc>`, and try these:

1. I wrote straight to the disk, as a shell does. Still `:Reprise undo` removes the file, and \
`:Reprise redo` brings it back.
2. `:e {name}`, then `:Reprise blame`: which turn wrote this line? `q` closes it.
3. `:Reprise history` finds this turn by any word in the file. `<CR>` opens it.
4. `:Reprise rewind`: choose `edit`, then the conversation and the file."""

TOUR_AFTER_RECALL = """\
Press `<Esc>` for the last two:

5. In a git repository, `:Reprise race demo demo edit` starts two of me, in a worktree each. \
Allow each with `ga` (`<Tab>` switches), compare with `<CR>`, merge one with `gm`, keep or \
discard the other, and leave with `q` `q`.
6. Send `/slow`, run `:Reprise detach`, and quit Neovim. Start it again and run `:Reprise back`: \
I am still counting."""

READ_ONLY = "This session is **read-only**, so I wrote nothing. Set its mode to `ask` to try again."
REJECTED = "You did not allow it, so I wrote nothing."

_WELCOME = """\
I am the **demo agent**. I have no model: I only remember what you send.

{memory}

Things to try:

- Send `/tour`, for five minutes through what sets this plugin apart.
- Say `edit`, and I will ask to create a demo file.
- In a file, select lines and run `:Reprise edit sort`, or `upper`, or anything.
- Send `/slow`, and cancel it or leave it running.
- Start afresh, then come back to this session:

```vim
:Reprise new
:Reprise history
```"""

_FOLLOW_UP = """\
{memory}

I have no model, so that is all I know. Say `edit` to try an edit, or make me forget with \
`:Reprise rewind`."""

_RECENT = 5
_EXCERPT_LENGTH = 60


def excerpt(prompt: str) -> str:
    """The start of a prompt on one line, so that it cannot open a Markdown block when quoted."""
    line = " ".join(prompt.split()) or "(no text)"
    return line if len(line) <= _EXCERPT_LENGTH else line[: _EXCERPT_LENGTH - 1] + "…"


def demo_file(prompt: str, session_id: str) -> str:
    """The session's id makes two racers' results differ."""
    return _DEMO_FILE.format(prompt=excerpt(prompt), session=session_id)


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
    numbers = " ".join(str(number) for number in range(1, 401))
    return f"Counting to 400. `:Reprise cancel` stops me.\n\n{numbers}"


class Passage(NamedTuple):
    fence: str
    language: str
    lines: list[str]


_PASSAGE = re.compile(r"^The lines to replace, [^\n]*\n(`{3,})(\S*)\n(.*?)\n\1$", re.M | re.S)
_COMMENTS = {
    "-- {}": "lua sql haskell",
    "// {}": "c cpp cs go java javascript javascriptreact kotlin rust typescript typescriptreact",
    "<!-- {} -->": "html markdown xml",
    '" {}': "vim",
}


def passage_in(context: str) -> Passage | None:
    """The lines of an edit in place, if that is what the editor asks for."""
    found = _PASSAGE.search(context)
    return Passage(found[1], found[2], found[3].split("\n")) if found else None


def rewrite(prompt: str, passage: Passage) -> str:
    fence, language, lines = passage
    if "sort" in prompt.lower():
        did, lines = "sorted the lines", sorted(lines)
    elif "upper" in prompt.lower():
        did, lines = "put the lines in upper case", [line.upper() for line in lines]
    else:
        form = next((f for f, names in _COMMENTS.items() if language in names.split()), "# {}")
        first = next((line for line in lines if line.strip()), "")
        comment = first.removesuffix(first.lstrip()) + form.format(f"TODO: {excerpt(prompt)}")
        did, lines = "noted your wish in a comment", [comment, *lines]
    return "\n".join([f"I have no model, so I only {did}.\n", fence + language, *lines, fence])
