"""The demo agent's tour, followed as it is written."""

from support.blaming import origin
from support.protocol import press_after_reading
from support.races import columns, wait_states
from support.repositories import repository
from support.reviewing import run


def test_each_step_works(launch, project):
    repository(project, {"a.txt": "one\n"})
    editor, file = launch({"agent": "demo"}), project / "reprise-demo.md"
    session = editor.ask("/tour")
    assert "five-minute tour" in editor.text()

    editor.call("send", "edit")
    editor.wait_state("waiting")
    editor.command("Reprise allow")
    editor.wait_text("A reprise-demo.md")
    assert ":e reprise-demo.md" in editor.text()
    run(editor, "undo")
    assert not file.exists()
    run(editor, "redo")
    assert editor.wait(lambda: origin(editor, file, 3))["prompt"] == "edit"
    [row] = editor.sessions(query="permission")
    assert (row["id"], row["turn"]) == (session, 2)

    editor.command("Reprise rewind")
    editor.choose("edit")
    editor.enter(1)
    editor.wait(lambda: editor.text("reprise-prompt") == "edit" and not file.exists())
    editor.call("send", "/recall")
    editor.wait_text("I remember 1 earlier prompt")

    editor.wait_text("Reprise race demo demo edit")
    editor.command("Reprise race demo demo edit")
    wait_states(editor, "waiting", "waiting")
    press_after_reading(editor, "ga")
    wait_states(editor, "idle", "waiting")
    editor.keys("<Tab>")
    press_after_reading(editor, "ga")
    wait_states(editor, "idle", "idle")
    editor.keys("<CR>")
    editor.wait(lambda: columns(editor, "diff") == [True, True])
    editor.keys("gm")
    editor.choose("Keep")
    assert file.exists()

    editor.keys("qq")
    editor.wait(lambda: "I am still counting" in editor.text())
    editor.call("send", "/slow")
    editor.wait_text("Counting")
    editor.leave("quit", last_words="Reprise detach")
    later = launch({"agent": "demo"})
    later.command("Reprise back")
    later.wait(lambda: "Counting" in later.text() and later.status()["state"] == "running")
    later.command("Reprise cancel")
    later.wait_state("idle")
