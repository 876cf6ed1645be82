"""What a user does again and again in the tests against real agents."""

from agents.rig.stub import script


def dialogue(editor):
    """The prompts and answers, without the tool calls and notices among them."""
    return [line for line in editor.said() if line[0] not in "▸!·✗ "]


def heard(*prompts):
    """The stub's answer when the model has been given exactly these prompts."""
    return "".join(script.heard(prompts))


def pick(editor, query):
    """Open the only session that the picker finds, and return its line there."""
    editor.command("Reprise history")
    editor.keys(query)

    def only_hit():
        lines = editor.text("reprise-history").split("\n")
        return len(lines) == 2 and query in lines[1] and lines[0]

    line = editor.wait(only_hit)
    editor.keys("<CR>")
    editor.wait(lambda: not editor.window("reprise-history"))
    return line


def wait_question(editor):
    """Wait for a request, and return its text."""
    editor.wait_state("waiting")
    editor.wait_text("\n? ")
    return editor.text().rpartition("\n? ")[2]


def open_notes(editor):
    editor.command("edit notes.txt")
    return editor.nvim.current.buffer


def release(editor, agent):
    """Let go of the session, and so of the agent: the next prompt has to load it."""
    editor.command("Reprise release")
    editor.wait(lambda: not agent.all_pids())
    editor.wait_state("stored")
