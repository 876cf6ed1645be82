"""Drives review and undo in an Editor."""


def answered(editor, act):
    """Do something, and return the next notice."""
    seen = len(editor.notices())
    act()
    return editor.wait(lambda: editor.notices()[seen:])[0]


def run(editor, subcommand):
    return answered(editor, lambda: editor.command(f"Reprise {subcommand}"))


def choose(editor, label):
    return answered(editor, lambda: editor.choose(label))


def wait_at(editor, name, line):
    """Wait until the cursor is on this line of a buffer with this name, in diff mode."""

    def arrived():
        now = editor.nvim.eval("[bufname(), getline('.'), &diff]")
        return now[0].endswith(name) and now[1:] == [line, 1]

    editor.wait(arrived)


def told(agent):
    """What the last prompt carried beside its text."""
    return "".join(
        block.get("text", "") for block in agent.sent("session/prompt")[-1]["prompt"][1:]
    )
