"""An edit in place by an agent that would otherwise write without asking."""

import pytest

from agents.steps import open_notes


@pytest.mark.parametrize("agent_name", ["codex", "claude"])
def test_the_answer_replaces_the_lines_and_the_file_is_left_alone(connect, real_agent):
    notes, stub = real_agent.project / "notes.txt", real_agent.stub
    editor = connect(real_agent)
    buffer = open_notes(editor)
    stub.on("make it fresh", "Gladly.\n\n```\nfresh\n```")
    editor.keys("A unsaved<Esc>:2Reprise edit make it fresh<CR>")
    editor.wait(lambda: buffer[:] == ["first unsaved", "fresh", "last"])
    assert "first unsaved" in stub.last_call

    stub.on("Change no file. Answer", "```\nfinal\n```")
    editor.keys(":3Reprise edit EDIT notes.txt<CR>")
    editor.wait(lambda: buffer[2] == "final" or editor.notices())
    assert (buffer[2], editor.notices()) == ("final", [])
    assert notes.read_text() == "first\nold\nlast\n"

    editor.keys(":Reprise edits<CR>")
    editor.choose("make it fresh")
    editor.wait_text("Gladly.")
    editor.ask("thanks")
    assert "make it fresh" in stub.last_call
    assert editor.status()["mode"].lower() == real_agent.read_only_mode
