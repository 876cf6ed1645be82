import pytest

from reprise_nvim.model import tools
from reprise_nvim.model.entries import ToolCall
from reprise_nvim.view import tool_call
from reprise_nvim.view.block import Block
from support.protocol import answer, diff, methods, outcomes, press_after_reading, results
from support.scripts import (
    ANSWERED,
    CAPABILITIES,
    END_TURN,
    UNTIL_CANCELLED,
    ask,
    gate,
    permission,
    say,
    tool,
    tool_update,
)


def run(call_id, command, **arguments):
    raw = {"command": command, **arguments}
    return permission(call_id, title=command, kind="execute", rawInput=raw)


def test_parallel_requests_show_everything_and_each_gets_its_own_answer(editor, agent, project):
    script = "set -e\n" + "echo " + "long " * 100 + "\nrm -r build"
    agent.on_prompt(
        "work",
        tool("edit", "Edit files", kind="edit", content=diff(project / "a.txt", "old\n", "new\n")),
        permission("edit", rawInput={"path": "a.txt", "move_to": "/elsewhere/b.txt"}),
        tool_update("edit", status="in_progress"),
        run("shell", script, cwd="/elsewhere"),
        permission("mcp", title="notes", rawInput={"command": "put", "body": "one\ntwo"}),
        ANSWERED,
    )
    code_window = editor.nvim.current.window
    editor.call("send", "work")
    editor.wait(lambda: editor.text().count("1. Yes") == 3 and "● Edit files" in editor.text())

    shown = [line.strip() for line in editor.said()]
    for line in ("-old", "+new", *f"$ {script}".split("\n"), "cwd: /elsewhere", "body:", "two"):
        assert line.strip() in shown
    assert "move_to: /elsewhere/b.txt" in shown
    editor.keys("ga")
    assert editor.nvim.current.window == code_window
    for command in ("allow", "reject", "answer 2"):
        editor.command(f"Reprise {command}")
    editor.wait_state("idle")

    assert [each["id"] for each in agent.answers()] == [0, 1, 2]
    assert outcomes(agent) == ["yes", "no", "always"]
    decisions = [line.rpartition(" (")[2] for line in editor.said() if line.startswith("▸")]
    assert decisions == ["allowed, no result)", "rejected)", "allowed, no result)"]


def test_a_key_answers_only_a_request_that_could_be_read(editor, agent):
    requests = [run(name, f"echo {name}") for name in ("first", "second", "third")]
    requests.append(run("long", "rm -r build; " + "echo fourth && " * 80 + "ls"))
    agent.on_prompt("work", say("line\n" * 60), *requests, ANSWERED)
    editor.command("Reprise")
    editor.call("send", "work")
    editor.wait_text("echo fourth")

    press_after_reading(editor, "gagaga")
    editor.wait(lambda: "$ echo first (allowed)" in editor.text())
    editor.wait_notice("too soon")
    editor.go_to("1. Yes")
    press_after_reading(editor, "<CR><CR><CR>")
    editor.wait(lambda: "$ echo second (allowed)" in editor.text())
    assert outcomes(agent) == ["yes", "yes"]

    editor.keys("gg")
    assert "Run this command" not in editor.screen()
    press_after_reading(editor, "ga")
    editor.wait_notice("read this request")
    assert "Run this command" in editor.screen()
    press_after_reading(editor, "gd")
    editor.wait(lambda: len(agent.answers()) == 3)
    assert outcomes(agent) == ["yes", "yes", "no"]

    editor.command("set columns=80 lines=24")
    editor.wait(lambda: "↑ $ rm -r build" in editor.screen())
    assert "Run this command" not in editor.screen()
    editor.window("reprise").height = 5
    editor.keys("G")
    assert "rm -r build" not in editor.screen()
    press_after_reading(editor, "ga")
    assert "Run this command" in editor.screen()
    editor.window("reprise").height = 14
    editor.keys("G")
    editor.go_to("1. Yes")
    press_after_reading(editor, "<CR>")
    editor.wait_notice("read the rest")
    assert "Run this command" in editor.screen()
    press_after_reading(editor, "ga")
    assert len(agent.answers()) == 3
    for _ in range(4):
        press_after_reading(editor, "ga")
    editor.wait(lambda: outcomes(agent) == ["yes", "yes", "no", "yes"])


def press_at(editor, key, *milliseconds):
    """Neovim's own timers press it, since a busy test would not keep the rhythm."""
    editor.lua(
        """local key, times = ...
        _G.pressed = 0
        for _, time in ipairs(times) do
          vim.defer_fn(function() pressed = pressed + 1; vim.api.nvim_input(key) end, time)
        end""",
        key,
        milliseconds,
    )
    editor.wait(lambda: editor.lua("return pressed") == len(milliseconds))


def test_ten_quick_answers_are_ten_and_a_held_key_is_one(editor, agent):
    agent.on_prompt("work", *(run(str(n), f"echo {n}") for n in range(14)), ANSWERED)
    editor.keys(":Reprise<CR>iwork<C-s><Esc>")
    editor.wait(lambda: editor.status().get("requests") == 14)

    press_at(editor, "ga", *range(500, 500 + 550 * 10, 550))
    editor.wait(lambda: outcomes(agent) == ["yes"] * 10)
    press_at(editor, "3", 800, *range(1350, 2000, 30))  # it repeats from 0.55 s on
    editor.keys("i")
    press_at(editor, "<M-2>", 800, *range(1450, 2000, 80))
    press_after_reading(editor, "<M-y>")
    editor.wait(lambda: len(agent.answers()) >= 13)
    assert outcomes(agent)[10:] == ["no", "always", "yes"]
    assert sum("too soon" in notice for notice in editor.notices()) <= 4


def test_typing_and_counts_answer_nothing_and_the_hints_follow_the_mode(editor, agent):
    requests = (run(name, f"echo {name}") for name in "abc")
    agent.on_prompt("work", *requests, ANSWERED, ("shell", "echo x > made"), END_TURN)
    agent.on_prompt("more", UNTIL_CANCELLED)
    editor.command("set columns=80 lines=24")
    editor.keys(":Reprise<CR>iwork<C-s>")
    editor.wait(lambda: editor.status().get("requests") == 3)

    press_after_reading(editor, "1 2 ga gd four")
    assert "<M-y> allow  <M-n> reject  <M-e> say why" in editor.screen()
    assert "Yes · <M-y>" in editor.screen() and "Always · <M-2>" in editor.screen()
    press_after_reading(editor, '<Esc>0"a2dw')
    editor.wait(lambda: editor.text("reprise-prompt") == "ga gd four")
    assert editor.nvim.call("getreg", "a") == "1 2 "
    assert "ga allow  gd reject" in editor.screen() and "Yes · ga" in editor.screen()
    assert agent.answers() == []

    press_after_reading(editor, "A<M-y>y")  # <Esc>yy, as tmux can send it
    editor.wait(lambda: editor.nvim.call("getreg") == "ga gd four\n")
    editor.keys("<Tab>")
    press_after_reading(editor, "2<C-w>h")
    editor.wait(lambda: outcomes(agent) == ["always"])
    assert ":Reprise allow  :Reprise reject" in editor.screen()
    editor.keys("i")
    assert "allow" not in editor.screen().replace("allowed", "")
    editor.keys("<Esc>:Reprise allow<CR>:Reprise<CR>A<C-o>2b<C-o>D")
    press_after_reading(editor, "<M-n>")
    editor.wait_state("idle")
    assert (outcomes(agent), editor.text("reprise-prompt")) == (["always", "yes", "no"], "ga ")

    assert "<M-r> review" in editor.screen() and "undo" not in editor.screen()
    editor.keys("<M-r>")
    editor.wait(lambda: editor.window("reprise-review"))
    editor.keys("qcc<C-u>more<C-s>")
    editor.wait(lambda: "<M-c> cancel" in editor.screen() and "more" in agent.prompts())
    editor.keys("<M-c>")
    editor.wait_text("Cancelled")


def test_a_request_must_have_been_in_view_as_it_is(editor, agent):
    changed = tool_update("a", rawInput={"command": "rm -rf x"})
    asking = run("a", "ls"), gate("change"), changed, ANSWERED
    agent.on_prompt("work", say("line\n" * 99), gate("ask"), *asking)
    editor.call("send", "work")
    editor.wait_text("line")
    editor.go_to("work")
    agent.open_gate("ask")
    editor.wait_state("waiting")
    press_after_reading(editor, "Gga")
    editor.wait_notice("too soon")

    press_after_reading(editor, ":lua notices = {}<CR>")
    editor.lua("""vim.api.nvim_buf_attach(0, false, { on_lines = function()
        return vim.api.nvim_input("ga") > 0 end })""")
    agent.open_gate("change")
    editor.wait_notice("too soon")
    assert agent.answers() == []


def test_a_reason_cancels_the_turn_and_goes_ahead_of_the_queue(editor, agent):
    agent.on_prompt("work", run("a", "npm install"), ANSWERED, UNTIL_CANCELLED)
    agent.on_prompt("use pnpm", run("b", "pnpm add x"), ANSWERED, UNTIL_CANCELLED)
    editor.keys(":Reprise<CR>iwork<C-s>later<C-s>use pnpm")
    editor.wait_text("1. Yes")
    press_after_reading(editor, "<M-e>")
    editor.wait_text("pnpm add x")
    assert editor.text("reprise-prompt") == ""
    sent = [record["msg"].get("method", "answer") for record in agent.wire()]
    assert sent.index("session/cancel") < sent.index("answer")

    press_after_reading(editor, "<Esc>gD")
    editor.menu()
    editor.lua("table.remove(menus, 1).choose()")  # the dialog is left
    press_after_reading(editor, "gD")
    assert outcomes(agent) == ["cancelled"]
    assert "npm install (rejected)" in editor.text()
    editor.enter("not x")
    editor.wait_state("idle")
    assert outcomes(agent) == ["cancelled"] * 2
    assert agent.prompts() == ["work", "use pnpm", "not x", "later"]
    editor.command("Reprise reject nothing is open")
    editor.wait_notice("No request is waiting")


def test_a_reason_is_steered_in_first_and_sent_again_if_the_agent_drops_it(editor, agent):
    agent.configure(initialize={"agentCapabilities": CAPABILITIES, "_meta": {"steering": {}}})
    asking = run("a", "npm install"), ANSWERED
    agent.on_prompt("goes on", *asking, say("very well"))
    agent.on_prompt("aborts", *asking, ("respond", {"stopReason": "cancelled"}))
    agent.on_prompt("declines", *asking, UNTIL_CANCELLED)
    agent.on_prompt("mutters", *asking, say("hm"), ("respond", {"stopReason": "cancelled"}))
    editor.call("send", "mutters")
    answer(editor, "1. Yes", "reject said again")
    editor.wait(lambda: agent.prompts() == ["mutters", "said again"])
    editor.wait_state("idle")
    for prompt in ("goes on", "aborts", "declines"):
        if prompt == "declines":
            agent.on("_session/steering", ("respond", {"outcome": "failed"}))
        editor.call("send", prompt)
        answer(editor, "1. Yes", f"reject why it {prompt}")
        editor.wait_state("idle")
        assert editor.text().count(f"why it {prompt}") == 1

    sent = [record["msg"].get("method", "answer") for record in agent.wire()]
    assert sent[sent.index("session/prompt") :][:3] == [
        "session/prompt",
        "_session/steering",
        "answer",
    ]
    assert agent.prompts()[2:] == [
        "goes on",
        "aborts",
        "why it aborts",
        "declines",
        "why it declines",
    ]
    assert (outcomes(agent), methods(agent).count("session/cancel")) == (
        ["no"] * 3 + ["cancelled"],
        1,
    )


def test_a_withdrawn_request_goes_and_passes_no_key_to_the_next(editor, agent):
    steps = run("a", "echo harmless"), gate("swap"), ("withdraw", None), ANSWERED
    agent.on_prompt("work", *steps, run("b", "echo other"), ANSWERED)
    editor.command("Reprise")
    editor.call("send", "work")
    editor.wait_text("1. Yes")
    editor.lua("""
        vim.api.nvim_create_autocmd("User", { pattern = "ReprisePermission", callback = function()
          vim.api.nvim_feedkeys("ga", "mx", false)
        end })""")

    agent.open_gate("swap")
    editor.wait_notice("too soon")

    assert "▸ – $ echo harmless (withdrawn)" in editor.said()
    assert editor.text().count("1. Yes") == 1
    editor.command("Reprise reject")
    editor.wait_state("idle")
    withdrawn, rejected = agent.answers()
    assert withdrawn["error"]["code"] == -32800
    assert rejected["result"]["outcome"]["optionId"] == "no"


def test_requests_in_two_sessions_are_answered_apart(editor, agent):
    for name in ("one", "two"):
        agent.on_prompt(name, run("same-id", f"echo {name}"), ANSWERED)
    editor.call("send", "one")
    editor.wait_text("echo one")
    editor.command("Reprise new")
    editor.call("send", "two")
    editor.wait_text("echo two")
    assert editor.status()["background"]["waiting"] == 1
    assert "echo one" not in editor.text()

    editor.command("Reprise answer")
    assert editor.menu()["labels"] == ["Yes", "Always", "No"]
    editor.command("Reprise previous")
    editor.choose("No")
    editor.wait(agent.answers)
    assert [each["id"] for each in agent.answers()] == [1]
    answer(editor, "echo one", "allow")
    editor.wait_state("idle")

    assert outcomes(agent) == ["yes", "no"]


def test_cancel_answers_requests_and_the_next_prompt_waits_for_the_turn_to_end(editor, agent, home):
    (home / "notes").touch()
    late = run("late", "echo late"), ask("fs/read_text_file", path=str(home / "notes"))
    steps = say("before "), run("t", "make"), UNTIL_CANCELLED, *late, ANSWERED
    agent.on_prompt("first", *steps, say("last words"), gate("end"))
    editor.call("send", "first")
    editor.wait_text("1. Yes")

    editor.lua("require('reprise').cancel(); require('reprise').send('second')")
    editor.wait_text("last words")
    assert outcomes(agent) == ["cancelled", "cancelled"]
    assert "did not allow" in results(agent)[2]
    assert agent.prompts() == ["first"]
    agent.open_gate("end")
    editor.wait_state("idle")

    assert editor.said() == [
        "first",
        "before",
        "▸ – $ make",
        "last words",
        "· Cancelled.",
        "second",
        "Answer 2. Earlier: 1",
    ]


def test_two_requests_about_one_call_each_show_their_own_command(editor, agent):
    agent.on_prompt("work", run("t", "rm -r build"), run("t", "ls"), ANSWERED)
    editor.call("send", "work")
    editor.wait(lambda: editor.text().count("1. Yes") == 2)
    commands = [line.strip() for line in editor.said() if line.startswith("    $")]
    assert commands == ["$ ls", "$ rm -r build"]


def test_a_key_that_comes_with_the_switch_to_a_session_answers_nothing(editor, agent):
    agent.on_prompt("one", run("t", "echo one"), ANSWERED)
    editor.command("Reprise")
    editor.call("send", "one")
    editor.wait_text("echo one")
    editor.command("Reprise new")
    editor.ask("two")
    press_after_reading(editor, "<Esc>[rga")
    editor.wait_notice("too soon")
    assert agent.answers() == []


@pytest.mark.parametrize(
    ("raw", "shown"),
    [
        ({"file_path": "/p/a", "old_string": "old", "new_string": "new", "replace_all": False}, []),
        ({"filePath": "/p/a", "content": "new\n"}, []),
        ({"filepath": "/p/a", "diff": "--- /p/a\n+++ /p/a\n@@ -1 +1 @@\n-old\n+new\n"}, []),
        ({"path": "a", "body": "new\n", "move_to": "new"}, ["move_to: new"]),
        ({"edits": [{"oldString": "old", "replaceAll": True}]}, ["edits.replaceAll: true"]),
        ("*** Begin Patch\n*** Move to: b\n-old\n+new\n", ["*** Move to: b"]),
    ],
)
def test_an_edit_shows_the_arguments_that_its_diff_does_not(raw, shown):
    call, block = ToolCall(), Block(0, "footer")
    tools.apply_fields(call, {"content": diff("/p/a", "old\n", "new\n"), "rawInput": raw})
    tool_call.draw_request(block, call, "/p")
    assert [line.strip() for line in block.lines] == [*shown, "a", "-old", "+new"]
