import json
import re

import pytest

from support.editor import ROOT
from support.protocol import select
from support.scripts import ANSWERED, UNTIL_CANCELLED, ask, error, gate, permission, say, think

LINES = ["top", "", "  alpha = 1", "  beta = 2", "", "gamma = 3", "delta = 4", "", "bottom"]


def block(text):
    return say(f"Here you are:\n\n```\n{text}\n```\nAnything else?")


@pytest.fixture
def code(project):
    (path := project / "a.txt").write_text("\n".join(LINES) + "\n")
    return path


@pytest.fixture
def buffer(editor, code):
    editor.command("edit a.txt")
    return editor.nvim.current.buffer


def refused(editor, reason):
    editor.wait_notice(f"not edited: {reason}")
    editor.lua("notices = {}")


def test_the_answer_lands_where_the_lines_are_while_the_user_types(editor, agent, buffer, code):
    agent.configure(
        settings={"configOptions": [select("mode", "auto", "auto", "plan", "read-only")]}
    )
    agent.on_prompt("join", gate("join"), block("both = 3"))
    agent.on_prompt("swap", gate("swap"), block("delta = 4\ngamma = 3\nmore"))
    agent.on_prompt("never", say("```\nlate\n```"), UNTIL_CANCELLED)
    editor.keys("A unsaved<Esc>:3,4Reprise edit join<CR>:6,7Reprise edit<CR>")
    editor.enter("swap")
    editor.keys(":9Reprise edit never<CR>")
    editor.wait(lambda: len(agent.prompts()) == 3)
    assert "alpha = 1 ● scripted: join" in editor.screen()
    assert "top unsaved" in json.dumps(agent.sent("session/prompt")[0])
    assert [each["value"] for each in agent.sent("session/set_config_option")] == ["read-only"] * 3

    editor.keys("G:Reprise cancel<CR>")
    editor.wait(lambda: agent.sent("session/cancel"))
    editor.keys("Gonew<Esc>ggOtyp")
    agent.open_gate("join")
    editor.wait(lambda: "  both = 3" in buffer[:])
    assert editor.nvim.api.get_mode()["mode"] == "i"
    editor.keys("inx<BS>g<Esc>G$")
    joined = ["typing", "top unsaved", "", "  both = 3", *LINES[4:], "new"]
    assert buffer[:] == joined

    agent.open_gate("swap")
    editor.wait(lambda: "more" in buffer[:])
    assert editor.nvim.current.window.cursor == (11, 2)
    assert len(editor.nvim.windows) == 1 and "●" not in editor.screen()
    editor.keys("u")
    assert buffer[:] == joined
    editor.keys("u")
    assert buffer[:] == ["typ", *joined[1:]]
    editor.keys("u")
    assert buffer[:] == ["typ", "top unsaved", *LINES[1:], "new"]
    assert code.read_text().split("\n")[:-1] == LINES

    assert "Edit a.txt:3-4: join" in [row["title"] for row in editor.sessions()]
    editor.keys(":Reprise edits<CR>")
    editor.choose("a.txt:3-4 (applied)")
    editor.wait_text("Applied to a.txt:3-4")
    editor.ask("why?")
    editor.wait_text("Answer 2")


def test_an_answer_that_would_move_the_typing_waits_for_its_end(editor, agent, buffer):
    for name, before, after, wanted in (
        ("prefix", "4G<C-v>jjI#", " ", ["top", "A", "# mid", "# low", "# end"]),
        ("suffix", "4G<C-v>jj$A;", "", ["top", "A", "mid;", "low;", "end;"]),
        ("word", "GAxy", "z<C-w>", ["top", "A", "mid", "low", "end"]),
    ):
        buffer[:] = ["top", "a", "b", "mid", "low", "end"]
        agent.on_prompt(name, gate(name), block("A"))
        editor.keys(f":2,3Reprise edit {name}<CR>{before}")
        agent.open_gate(name)
        editor.wait(lambda: "lands in Normal mode" in editor.screen())
        editor.keys(f"{after}<Esc>")
        editor.wait(lambda: buffer[1] == "A")
        assert buffer[:] == wanted


def test_an_edit_tells_what_it_sends_and_does_and_is_no_chat(editor, agent, buffer, project):
    def seen():
        running = f"require('reprise.inline').runs_in({buffer.number})"
        return editor.lua(f"return {{ require('reprise').statusline(), {running} }}")

    chat = editor.ask("hello")
    editor.command("Reprise new")
    editor.keys("<Esc>:only<CR>:buffer a.txt<CR>")
    (project / "notes.md").write_text("a note\n")
    wish = "double it, as the file says that is called @notes.md"
    agent.on_prompt(wish, gate("go"), say("```\ntotal = pri"), think("hm"), say("ce * 2\n```"))
    editor.keys(f":6Reprise edit {wish}<CR>")
    assert "+ notes.md" in editor.screen()
    assert "+1 editing" in seen()[0] and seen()[1]
    editor.keys("G99o<Esc>")
    agent.open_gate("go")
    editor.wait_notice("edited a.txt:6")
    assert buffer[5] == "total = price * 2"
    assert "editing" not in seen()[0] and not seen()[1]

    agent.on_prompt("Remove this", say("```\n```"))
    editor.lua("notices = {}")
    editor.keys("gg:3,4Reprise edit Remove this<CR>")
    editor.wait(lambda: buffer[:4] == ["top", "", "", "total = price * 2"])
    assert editor.notices() == [], "it was in view"

    editor.command("Reprise last")
    editor.wait(lambda: editor.status()["id"] == chat)
    editor.keys("<Esc>:Reprise edits<CR>")
    editor.choose("double it")
    editor.wait_text("Applied to")
    gone_on = editor.ask("why?")
    editor.command("Reprise new")
    editor.command("Reprise last")
    editor.wait(lambda: editor.status()["id"] == gone_on)


def test_a_message_is_folded_for_a_notifier_that_would_cut_it(bare):
    shown = bare.lua("""
        _G.Snacks, vim.o.columns = { config = { notifier = { enabled = true } } }, 80
        local shown
        vim.notify = function(text) shown = text end
        local aside = require("reprise.notify").aside
        aside("not edited: the answer has no code block. See :Reprise edits")
        return shown
    """)
    assert shown == "reprise: not edited: the\nanswer has no code block. See\n:Reprise edits"


def test_what_the_user_has_changed_is_never_replaced(editor, agent, buffer):
    def meanwhile(name, keys, lines=LINES):
        buffer[:] = lines
        agent.on_prompt(name, gate(name), block("new = 0"))
        editor.keys(f":6,7Reprise edit {name}<CR>{keys}")
        left = buffer[:]
        agent.open_gate(name)
        return left

    twins = [*LINES[:7], *LINES[5:]]
    for name, keys, lines in (
        ("typed", "7GA!<Esc>", LINES),
        ("split", "6Goinside<Esc>", LINES),
        ("deleted", "6G2dd", twins),
        ("copied", "6G2yyggP8Gx", LINES),
    ):
        left = meanwhile(name, keys, lines)
        refused(editor, "the lines have changed")
        assert buffer[:] == left, name

    formatter = ":call nvim_buf_set_lines(0, 0, -1, 0, ['head'] + getline(1, '$'))<CR>"
    for name, keys, row in (
        ("moved", "6G2ddggP", 0),
        ("undone", "6G2ddu", 5),
        ("formatted", formatter, 6),
        ("autosaved", "GA!<Esc>:noautocmd write<CR>", 5),
        ("saved", "7Goafter<Esc>6GObefore<Esc>:write<CR>", 6),
    ):
        left = meanwhile(name, keys)
        editor.wait(lambda: "new = 0" in buffer[:])
        assert buffer[:] == [*left[:row], "new = 0", *left[row + 2 :]], name


def test_an_agent_that_does_otherwise_changes_nothing(editor, agent, buffer, code):
    write = ask("fs/write_text_file", path=str(code), content="gone\n")
    agent.on_prompt("talk", write, ANSWERED, say("Done!"))
    editor.keys(":6Reprise edit talk<CR>")
    refused(editor, "the answer has no code block")
    assert "edit in place" in agent.answers()[0]["error"]["message"]
    editor.keys(":Reprise edits<CR>")
    editor.wait_text("Done!")
    editor.keys("q")

    agent.on_prompt("fail", error("no credit"))
    editor.keys(":6Reprise edit fail<CR>")
    assert "no credit" in editor.wait_notice("not edited")
    assert buffer[:] == LINES and code.read_text().split("\n")[:-1] == LINES

    agent.on_prompt("tool", permission("call", kind="edit"), ANSWERED)
    agent.on("session/prompt", block("asked again"))
    editor.keys(":6Reprise edit tool<CR>")
    editor.wait(lambda: buffer[5] == "asked again")
    assert agent.answers()[1]["result"]["outcome"]["optionId"] == "no"

    agent.on_prompt("shell", ("shell", "echo theirs >> a.txt"), block("new"))
    editor.keys(":1Reprise edit shell<CR>")
    refused(editor, "the file was changed on disk")
    assert buffer[0] == "top"

    agent.on_prompt("closed", gate("closed"), block("new"))
    editor.keys(":1Reprise edit closed<CR>:bwipeout!<CR>")
    agent.open_gate("closed")
    refused(editor, "the buffer was closed")


def test_a_refused_mode_waits_for_the_users_word(editor, agent, buffer):
    agent.configure(settings={"configOptions": [select("mode", "auto", "auto", "plan")]})
    agent.on("session/set_config_option", error("not here"))
    agent.on_prompt("go", block("new"))
    editor.keys(":1Reprise edit go<CR>")
    editor.wait_notice("an edit needs an answer")
    assert agent.prompts() == []
    editor.keys(":Reprise edits<CR>")
    editor.wait_state("waiting")
    editor.command("Reprise allow")
    editor.wait(lambda: buffer[0] == "new")


def test_the_readmes_mappings_edit_with_the_demo_agent_and_repeat(launch, code):
    editor = launch({"agent": "demo"})
    editor.lua(
        re.search(r"```lua\n(local function op.*?)```", (ROOT / "README.md").read_text(), re.S)[1]
    )
    editor.command("edit a.txt")
    buffer = editor.nvim.current.buffer
    editor.keys("3G\\aeipupper<CR>6G.")
    editor.wait(lambda: buffer[:] == ["top", *map(str.upper, LINES[1:-1]), "bottom"])


def test_a_save_meanwhile_is_not_taken_for_the_agents_work(editor, agent, buffer):
    agent.on_prompt("go", gate("go"), block("new"))
    editor.keys(":$Reprise edit go<CR>")
    editor.wait(agent.prompts)
    editor.keys("ggA mine<Esc>:write<CR>Vj")
    agent.open_gate("go")
    editor.wait(
        lambda: editor.stored("SELECT count(*) FROM notes WHERE name = 'changes_listed'")[0]
    )
    assert buffer[-1] == "bottom", "not under a selection"
    editor.keys("<Esc>")
    editor.wait(lambda: buffer[-1] == "new")
    editor.keys(":Reprise edits<CR>")
    editor.wait_text("you saved it during the turn")
