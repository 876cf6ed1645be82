"""An edit that waits for permission, in the code window."""

from checkpoints.folders import state, write
from review.test_inline import LINES, marked, wait_in, wait_screen
from support.reviewing import answered, run
from support.scripts import ANSWERED, END_TURN, permission


def diff(path, old, new, **more):
    return {"type": "diff", "path": str(path), "oldText": old, "newText": new, **more}


def press_when_read(editor, key):
    """The pauses that guard an answer are passed by moving the clock."""
    editor.lua("local now = vim.uv.hrtime; vim.uv.hrtime = function() return now() + 1e9 end")
    editor.keys(key)


def test_an_edit_is_previewed_and_answered_and_changes_nothing(editor, agent, project):
    write(project, {"a": LINES, "gone": "bye\n", "twice": "x = 1\nx = 1\n"})
    before, twice = state(project), [diff("twice", "x = 1", "x = 2")]
    several = [
        diff(project / "a", "line 4\nline 5\n", "line 4\nline five\n"),
        diff(project / "a", "line 20\n", ""),
        diff(project / "new", None, "hello\n"),
        diff(project / "gone", "bye\n", "", _meta={"kind": "delete"}),
        *twice,
    ]
    requests = [
        permission("1", title="Tidy up", content=several),
        permission("2", title="Everywhere", content=twice, rawInput={"replace_all": True}),
        permission("3", title="Once more", content=twice),
    ]
    agent.on_prompt("edit", *(step for each in requests for step in (each, ANSWERED)), END_TURN)
    editor.command("set columns=160 | edit a | call setline(30, 'unsaved') | 12")
    editor.command("setlocal bufhidden=wipe")
    buffer, tick = editor.nvim.current.buffer, editor.nvim.eval("b:changedtick")
    editor.call("send", "edit")
    editor.go_to("1. Yes")
    editor.keys("gp")
    wait_in(editor, "proposed/a", "line five")
    rows = [row.partition("│")[0].strip() for row in editor.screen().split("\n")]
    assert rows[4:8] == ["line 4", "? Delete and edit files", "line 5", "line five"]
    assert marked(editor, "RepriseDiffAddText") == ["five"]
    editor.keys("]c")
    wait_in(editor, "proposed/a", "line 21")
    editor.keys("]c")
    assert marked(editor, "RepriseDiffAdd") == ["hello"] and "new file" in editor.screen()
    editor.keys("]f")
    assert marked(editor, "RepriseDiffDelete") == ["bye"]
    editor.keys("]f")
    assert editor.nvim.current.buffer[:] == ["x = 2"] and "excerpt" in editor.screen()
    editor.keys("q")
    assert editor.nvim.eval("&filetype") == "reprise" and agent.answers() == []

    editor.keys("gp")
    wait_in(editor, "proposed/a", "line five")
    press_when_read(editor, "ga")
    editor.wait_text("Everywhere")
    editor.wait(lambda: editor.nvim.eval("&filetype") == "reprise")
    editor.keys("gp")
    wait_screen(editor, "Proposed twice")
    assert editor.nvim.current.buffer[:] == ["x = 2", "x = 2"]
    press_when_read(editor, "gd")
    editor.wait_text("Once more")

    editor.lua("local now = vim.uv.hrtime(); vim.uv.hrtime = function() return now end")
    editor.command("Reprise preview")
    wait_screen(editor, "excerpt")
    assert "too soon" in answered(editor, lambda: editor.keys("ga"))
    editor.command("Reprise answer 2")  # It ends with its request.
    editor.wait(lambda: editor.nvim.windows[0].buffer == buffer)
    editor.wait_state("idle")
    assert [each["result"]["outcome"]["optionId"] for each in agent.answers()] == [
        "yes",
        "no",
        "always",
    ]
    assert "No edit is waiting" in run(editor, "preview")

    agent.on_prompt("again", permission("4", title="Last", content=twice), ANSWERED, END_TURN)
    editor.call("send", "again")
    editor.wait_state("waiting")
    editor.command("Reprise preview")
    wait_screen(editor, "excerpt")
    press_when_read(editor, "gD")
    editor.enter("too blunt")
    editor.wait(lambda: "too blunt" in str(agent.prompts()))
    editor.wait(lambda: editor.nvim.windows[0].buffer == buffer)
    assert editor.nvim.windows[0].cursor[0] == 12 and buffer.api.get_changedtick() == tick
    assert state(project) == before and editor.errors() == []
