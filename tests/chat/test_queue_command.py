from support.reviewing import run
from support.scripts import END_TURN, gate, say


def test_queue_takes_the_picked_prompt_back_for_editing_and_leaves_the_rest(editor, agent, project):
    (project / "a.txt").write_text("attached\n")
    agent.on_prompt("slow", say("working"), gate("end"), END_TURN)
    editor.call("send", "slow")
    editor.wait_text("working")
    assert "no prompt is queued" in run(editor, "queue")
    editor.call("send", "one")
    editor.command("Reprise add a.txt")
    editor.call("send", "two")
    editor.call("send", "three")

    editor.command("Reprise queue")
    editor.enter(None)
    editor.command("Reprise queue")
    assert editor.menu()["labels"] == ["one", "two", "three"]
    editor.choose("two")
    editor.wait_text("two", "reprise-prompt")
    editor.wait(lambda: editor.status()["queued"] == 2)
    editor.keys("A, edited<Esc><CR>")
    agent.open_gate("end")
    editor.wait_text("Answer 4")

    assert agent.prompts() == ["slow", "one", "three", "two, edited"]
    assert agent.sent("session/prompt")[-1]["prompt"][1]["resource"]["text"] == "attached\n"
