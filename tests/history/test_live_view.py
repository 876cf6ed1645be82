"""The picker's view of the live sessions."""

import re

from reprise_nvim.model.entries import Changes, Prompt, ToolCall
from reprise_nvim.model.merges import MAIN, in_place
from reprise_nvim.model.tally import Tally
from reprise_nvim.model.transcript import Transcript
from support.protocol import diff, outcomes, press_after_reading
from support.scripts import ANSWERED, UNTIL_CANCELLED, gate, permission, say, tool

LIST = "reprise-history"


def rows(editor):
    """Each row's two lines as one."""
    lines = editor.text(LIST).split("\n")
    return [" ".join(f"{a} {b}".split()) for a, b in zip(lines[::2], lines[1::2], strict=False)]


def titles(editor):
    return [line[3:].split("  ")[0] for line in editor.text(LIST).split("\n")[::2]]


def selected(editor):
    window = editor.window(LIST)
    return window.buffer[window.cursor[0] - 1][3:].split("  ")[0]


def begin(editor, prompt, state):
    editor.command("Reprise new")
    editor.call("send", prompt)
    editor.wait_state(state)
    return editor.status()["id"]


def run(command):
    return permission(command, title=command, kind="execute", rawInput={"command": command})


def refusals(editor):
    return sum("not answered" in notice for notice in editor.notices())


def test_it_follows_every_session_under_a_still_selection(editor, agent, project):
    edit = diff(project / "a.txt", "old\n", "new\nmore\n")
    agent.on_prompt("done", ("shell", "seq 3 > three.txt"), say("**All** set."))
    agent.on_prompt(
        "streams",
        tool("edit", "Edit a.txt", kind="edit", status="completed", content=edit),
        gate("words"),
        say("Fresh words."),
        UNTIL_CANCELLED,
    )
    agent.on_prompt("asks 50%", gate("ask"), run("rm -r build"), ANSWERED)
    done = begin(editor, "done", "idle")
    begin(editor, "streams", "running")
    begin(editor, "asks 50%", "running")
    editor.command("Reprise new")
    editor.keys("<Esc>:Reprise history<CR>")
    editor.wait(lambda: "asks 50%" in editor.text(LIST))
    editor.keys("<C-l>")
    editor.wait(
        lambda: titles(editor) == ["streams", "asks 50%", "done"] and "+2" in rows(editor)[0]
    )
    assert re.fullmatch(r"● streams scripted running 0:\d\d Edit a.txt \+2 -1", rows(editor)[0])
    assert re.fullmatch(r"done scripted idle 0:\d\d All set. \+3 -0", rows(editor)[2])
    assert editor.nvim.api.get_mode()["mode"] == "i"

    agent.open_gate("ask")
    agent.open_gate("words")
    editor.wait(lambda: titles(editor) == ["asks 50%", "streams", "done"])
    assert rows(editor)[0].endswith("$ rm -r build")
    assert selected(editor) == "streams"
    editor.wait(lambda: "Fresh words." in editor.screen())
    assert "1 waiting · 1 running · 1 idle" in editor.screen()

    editor.lua("""
        local host = require("reprise.host")
        local request = host.request
        _G.asked = {}
        host.request = function(name, ...)
          table.insert(asked, name)
          return request(name, ...)
        end""")
    before = rows(editor)[0]
    editor.wait(lambda: rows(editor)[0] != before)  # the clock
    assert editor.lua("return asked") == []

    editor.keys("<M-c>")
    editor.wait(lambda: any("idle" in row and "Cancelled." in row for row in rows(editor)))
    assert selected(editor) == "streams" and outcomes(agent) == []

    editor.keys("DON")
    editor.wait(lambda: titles(editor) == ["done"])
    editor.lua("require('reprise.host').ask.delete({ ids = { ... }, on_agent = false })", done)
    editor.wait_text("No live session matches", LIST)
    editor.keys("<BS><BS><BS>stre<CR>")
    editor.wait(lambda: editor.status()["title"] == "streams" and not editor.window(LIST))
    assert "Fresh words." in editor.text()
    assert "Normal" not in editor.window("reprise").options["winhighlight"]
    assert "streams" in editor.window("reprise").options["winbar"]


def test_a_key_answers_only_the_request_that_has_been_on_screen(editor, agent, project):
    edit = permission("e", kind="edit", content=diff(project / "a.txt", "old\n", "new\n"))
    agent.on_prompt("one", say("line\n\n" * 60), edit, ANSWERED, run("echo again"), ANSWERED)
    agent.on_prompt(
        "two", run("echo mild"), gate("swap"), ("withdraw", None), run("echo wild"), ANSWERED
    )
    begin(editor, "two", "waiting")
    begin(editor, "one", "waiting")  # its request also shows in the panel, behind the picker

    press_after_reading(editor, "<Esc>:Reprise live<CR><M-y>")
    editor.wait(lambda: refusals(editor) == 1)
    assert selected(editor) == "two"
    press_after_reading(editor, "<C-n><M-y>")
    editor.wait(lambda: refusals(editor) == 2)
    assert "-old" in editor.screen() and "+new" in editor.screen()
    press_after_reading(editor, "two<M-y>")
    editor.wait(lambda: refusals(editor) == 3)
    press_after_reading(editor, " ga 1")
    editor.wait_text("No live session matches", LIST)
    editor.keys("<Esc>ccone<C-u><C-u><C-u>")
    press_after_reading(editor, "<C-u><C-u><C-u><C-u><M-y>")
    editor.wait_notice("read this request")
    assert outcomes(agent) == []

    press_after_reading(editor, "<M-y>")
    editor.wait(lambda: "echo again" in editor.screen())
    assert "1. Yes · <M-y>" in editor.screen()
    assert outcomes(agent) == ["yes"]
    editor.keys("<Esc>")
    press_after_reading(editor, "2")
    editor.wait(lambda: outcomes(agent) == ["yes", "always"])

    editor.keys("cctwo<Esc>")
    editor.wait(lambda: "echo mild" in editor.screen())
    editor.lua("""
        vim.api.nvim_create_autocmd("User", { pattern = "ReprisePermission", callback = function()
          vim.api.nvim_input("ga")
        end })""")
    press_after_reading(editor, "")
    told = refusals(editor)
    agent.open_gate("swap")
    editor.wait(lambda: refusals(editor) > told)
    press_after_reading(editor, "gd")
    editor.wait(
        lambda: agent.answers()[-1].get("result", {}).get("outcome", {}).get("optionId") == "no"
    )
    editor.wait(lambda: "echo wild (rejected)" in editor.screen())


def test_on_a_small_screen_a_key_pages_through_a_command_before_it_allows(editor, agent):
    words = [f"word{number:02}" for number in range(14)]
    agent.on_prompt("one", run(" ".join(words)), ANSWERED, run(" ".join(words[::-1])), ANSWERED)
    begin(editor, "one", "waiting")
    editor.command("set columns=50 lines=11")
    editor.keys("<Esc>:Reprise live<CR>")
    editor.command("set lines=7")
    press_after_reading(editor, "<M-y>")
    editor.wait_notice("too small")
    editor.command("set lines=11")
    for answered, key in enumerate(("<M-y>", "<M-2>")):
        editor.wait(lambda: "? Run this command" in editor.screen())
        shown = ""
        for _ in range(6):
            shown += editor.screen()
            told = refusals(editor)
            press_after_reading(editor, key)
            editor.wait(lambda: refusals(editor) > told or outcomes(agent)[answered:])  # noqa: B023
            if refusals(editor) == told:
                break
        assert [word for word in words if word not in shown] == []
        editor.command("set lines=14")
    assert outcomes(agent) == ["yes", "always"]


def test_a_turns_edits_count_until_its_files_are_listed_and_an_undo_takes_them_off():
    transcript, tally = Transcript(), Tally()
    transcript.on_change = tally.note
    transcript.add(Prompt())
    call = transcript.add(ToolCall(diffs=[{"path": "a", "old": "x\n", "new": "y\nz\n"}]))
    assert tally.total(running=True) == (0, 0)
    call.status = "completed"
    transcript.touch(call)
    assert tally.total(running=True) == (2, 1)
    listed = transcript.add(Changes(files=[{"added": 2, "removed": 1}, {"added": 5, "removed": 0}]))
    assert tally.total(running=True) == Tally(transcript.entries).total(running=True) == (7, 1)
    transcript.add(Changes(run=in_place(MAIN, "merge"), files=[{"added": 7, "removed": 1}]))
    listed.files[1]["state"] = "reverted"
    transcript.touch(listed)
    assert tally.total(running=False) == (2, 1)
    assert tally.merged() == "merged"
    later = transcript.add(Changes(files=[{"added": 1, "removed": 0}]))
    assert tally.merged() == Tally(transcript.entries).merged() == "partly merged"
    later.files[0]["state"] = "reverted"
    transcript.touch(later)
    assert tally.merged() == "merged"
