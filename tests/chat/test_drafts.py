"""Drafts, unsent text, and sessions that go on out of sight."""

from support.scripts import ANSWERED, gate, permission, say


def test_unsent_text_stays_with_its_session_through_hiding_and_a_restart(editor, start):
    other = editor.ask("another session")
    editor.command("Reprise new")
    session = editor.ask("first")
    editor.keys("inot sent<CR>yet<Esc>q")
    assert editor.window("reprise-prompt") is None
    editor.command("Reprise")
    assert editor.text("reprise-prompt") == "not sent\nyet"
    editor.quit()

    later = start()
    later.call("open", other)
    later.wait_state("stored")
    assert later.text("reprise-prompt") == ""
    later.call("open", session)
    later.wait_text("not sent\nyet", "reprise-prompt")
    later.wait_state("stored")

    later.keys("<CR>")
    later.wait_text("Answer 2.")
    later.quit()
    last = start()
    last.call("open", session)
    last.wait_state("stored")
    assert last.text("reprise-prompt") == ""


def test_a_draft_is_no_row_and_its_text_can_be_recalled(editor, agent):
    editor.ask("sent before")
    editor.command("Reprise new")
    editor.wait_state("draft")
    unprompted = agent.sent("session/new")
    editor.keys("inever sent<Esc>")
    editor.command("Reprise new")
    assert editor.text("reprise-prompt") == ""
    editor.wait(lambda: agent.sent("session/close"))
    assert len(unprompted) == 2

    listed = {"sessionId": agent.sent("session/close")[0]["sessionId"], "cwd": "/"}
    agent.configure(pages={"": {"sessions": [listed]}})
    assert [row["title"] for row in editor.sessions(refresh=True)] == ["sent before"]

    editor.keys("ityping<Up>")
    editor.wait(lambda: editor.text("reprise-prompt") == "never sent")
    editor.keys("<Up>")
    assert editor.text("reprise-prompt") == "sent before"
    editor.keys("<Down><Down>")
    assert editor.text("reprise-prompt") == "typing"


def test_calls_take_effect_in_the_order_made(editor, agent):
    editor.lua("""
        local reprise = require("reprise")
        reprise.send("a1"); reprise.send("a2")
        reprise.new(); reprise.send("b1")
        reprise.new(); reprise.new(); reprise.send("c1")""")
    editor.wait(lambda: len(agent.prompts()) == 4)

    sessions = {}
    for params in agent.sent("session/prompt"):
        sessions.setdefault(params["sessionId"], []).append(params["prompt"][0]["text"])
    assert sorted(sessions.values()) == [["a1", "a2"], ["b1"], ["c1"]]
    assert sorted(row["title"] for row in editor.sessions()) == ["a1", "b1", "c1"]


def test_a_session_left_keeps_streaming_and_speaks_up_once(editor, agent):
    steps = say("before "), gate("ask"), permission("t", title="Write"), ANSWERED
    agent.on_prompt("long job", *steps, gate("end"), say("after"))
    editor.lua("""
        _G.seen = {}
        vim.api.nvim_create_autocmd("User", {
          pattern = { "RepriseTurn*", "ReprisePermission" },
          callback = function(e) table.insert(seen, { e.match, e.data.id }) end,
        })""")
    editor.call("send", "long job")
    editor.wait_text("before")
    job = editor.status()["id"]
    editor.command("Reprise new")
    editor.ask("another")
    assert editor.status()["background"]["running"] == 1

    agent.open_gate("ask")
    editor.wait_notice("needs an answer")
    assert editor.call("statusline") == "scripted idle · +1 waiting"
    editor.keys("ga")
    editor.wait_notice("No request is waiting")
    editor.command("Reprise previous")
    editor.command("Reprise allow")
    editor.command("Reprise next")
    agent.open_gate("end")
    editor.wait_notice("has finished")

    assert editor.status()["background"] == {"running": 0, "waiting": 0, "finished": 1}
    assert sum("“long job”" in notice for notice in editor.notices()) == 2
    assert [name for name, session in editor.lua("return seen") if session == job] == [
        "RepriseTurnStart",
        "ReprisePermission",
        "RepriseTurnEnd",
    ]
    editor.call("open", job)
    assert editor.said()[-1] == "after"
    assert editor.status()["background"]["finished"] == 0


def test_a_missing_agent_names_its_install_command_and_keeps_the_prompt(launch, agent):
    editor = launch({"agent": "codex"})
    editor.command('Reprise send hello | "there" %')
    editor.wait_state("failed")
    assert "npm install -g @agentclientprotocol/codex-acp" in editor.text()

    editor.call("setup", {"agents": {"codex": agent.config}})
    editor.command("Reprise resume")
    editor.wait_state("idle")
    assert agent.prompts() == ['hello | "there" %']


def test_with_no_setup_and_no_agent_the_demo_answers(bare):
    bare.command("Reprise")
    bare.keys("ihello<C-s>")
    bare.wait_state("idle")
    assert bare.status()["agent"] == "demo"
    assert "no model" in bare.text()


def test_a_prompt_sent_to_a_session_that_does_not_exist_comes_back(editor):
    editor.lua('require("reprise").open("nonsense"); require("reprise").send("keep me")')
    editor.wait_notice("not in the history")
    editor.wait_text("keep me", "reprise-prompt")
    assert editor.sessions() == []


def test_sessions_that_were_left_long_ago_give_up_their_buffers(editor, agent):
    first = editor.ask("number 0")
    editor.keys(":Reprise<CR>iunsent<Esc>")
    for number in range(1, 14):
        editor.command("Reprise new")
        editor.ask(f"number {number}")
    editor.wait(lambda: len(editor.nvim.buffers) <= 1 + 2 * 10)

    editor.call("open", first)
    editor.wait_text("unsent", "reprise-prompt")
    assert editor.said() == ["number 0", "Answer 1. Earlier: 0"]


def test_quitting_mid_turn_says_so_and_marks_the_turn(editor, start, agent, tmp_path):
    agent.on_prompt("long job", say("so far"), gate("never"))
    editor.call("send", "long job")
    editor.wait_text("so far")
    session, said = editor.status()["id"], tmp_path / "said"
    editor.lua(
        "local to = ...; vim.notify = function(t) vim.fn.writefile({ t }, to) end", str(said)
    )
    editor.quit()
    assert "cut off a running turn in “long job”. :Reprise detach" in said.read_text()

    later = start()
    later.call("open", session)
    later.wait_state("stored")
    assert later.said() == ["long job", "so far", "! This turn was cut off before it ended."]


def test_text_typed_while_there_is_no_host_can_be_recalled_after_a_restart(start, agent):
    editor = start(python="/no/such/python")
    editor.keys(":Reprise<CR>inowhere to go<Esc>")
    editor.wait_notice("/no/such/python")
    editor.quit()

    later = start()
    later.keys(":Reprise<CR><Up>")
    later.wait_text("nowhere to go", "reprise-prompt")
    assert (later.sessions(), agent.sent("session/prompt")) == ([], [])


def test_text_that_a_recalled_prompt_replaced_can_be_recalled(editor):
    editor.ask("one")
    editor.keys(":Reprise<CR>ihalf a thought<Up>")
    editor.wait(lambda: editor.text("reprise-prompt") == "one")
    editor.keys("<C-s>")
    editor.wait_text("Answer 2.")
    editor.keys("<Up>")
    editor.wait_text("one", "reprise-prompt")
    editor.keys("<Up>")
    assert editor.text("reprise-prompt") == "half a thought"


def test_text_typed_in_a_draft_stays_when_a_command_sends_the_first_prompt(editor, start):
    editor.keys(":Reprise<CR>iunsent<Esc>")
    editor.wait_state("draft")
    editor.wait(
        lambda: editor.lua("return require('reprise.session.registry').current.prompt.saved")
    )
    session = editor.ask("one")
    editor.sessions()
    editor.kill()

    later = start()
    later.call("open", session)
    later.wait_state("stored")
    later.wait_text("unsent", "reprise-prompt")
