"""Work that goes on after the response."""

import pytest

from support.processes import is_running
from support.scripts import (
    ANSWERED,
    CAPABILITIES,
    END_TURN,
    UNTIL_CANCELLED,
    ask,
    chunk,
    gate,
    notify,
    say,
    tool,
    tool_update,
    update,
)
from support.waiting import wait_for

TERMINAL = [{"type": "terminal", "terminalId": "theirs"}]
SERVER = tool("srv", "npm run dev", kind="execute", status="in_progress", content=TERMINAL)


def subagent(name, state="running", **more):
    offers = {"capabilities": {"cancel": {}}, "title": name.title(), **more}
    return update("subagent_update", sessionId=name, state={"state": state}, **offers)


def within(name, step):
    return notify("session/update", sessionId=name, update=step[1][0])


def ticking(count, step):
    return [each for _ in range(count) for each in (step, ("shell", "sleep 0.2"))]


def raw(subtype, **fields):
    return notify("_claude/sdkMessage", message={"type": "system", "subtype": subtype, **fields})


def cancelled(agent):
    return [params["sessionId"] for params in agent.sent("session/cancel")]


def record_states(editor):
    editor.lua("""
        _G.states = {}
        vim.api.nvim_create_autocmd("User", { pattern = "RepriseSessionChanged", callback =
          function(event) table.insert(states, event.data.state) end })""")


def test_text_that_keeps_coming_is_work_and_a_straggler_is_not(editor, agent):
    late = gate("one"), say("!", "m"), gate("more"), *ticking(5, say(" on", "n"))
    agent.on_prompt("go", say("Done", "m"), END_TURN, *late)
    editor.ask("go")
    record_states(editor)
    agent.open_gate("one")
    editor.wait_text("Done!")
    assert "running" not in editor.lua("return states")

    agent.open_gate("more")
    editor.wait_state("running")
    assert editor.call("statusline") == "scripted running · in the background"
    editor.wait_state("idle")
    assert editor.said() == ["go", "Done!", "on on on on on"]


def test_work_is_named_everywhere_and_holds_up_no_prompt(editor, agent):
    ended = gate("end"), tool_update("srv", status="completed")
    agent.on_prompt("serve", SERVER, say("Serving."), END_TURN, *ended)
    editor.call("send", "serve")
    editor.wait_text("In the background\n  ● $ npm run dev")
    assert editor.call("statusline") == "scripted running · $ npm run dev"
    editor.call("send", "and now?")
    editor.wait_text("Answer 2.")
    editor.wait(lambda: editor.status().get("doing") == "$ npm run dev")

    editor.call("new")
    editor.command("Reprise history")
    editor.wait(lambda: "● serve" in editor.text("reprise-history"))
    assert "$ npm run dev" in editor.text("reprise-history")
    agent.open_gate("end")
    editor.wait_notice("has finished its background work")
    assert editor.status()["background"] == {"running": 0, "waiting": 0, "finished": 1}


def test_a_subagents_steps_sit_under_it_and_it_can_be_stopped_alone(editor, start, agent):
    think = ("updates", [chunk("hmm", kind="agent_thought_chunk")])
    plan = update("plan", entries=[{"content": "dig", "status": "pending"}])
    agent.on_prompt(
        "split",
        *(subagent("left"), subagent("right"), say("Delegated."), END_TURN),
        within("right", tool("t", "Grep", status="in_progress")),
        *(
            within("left", step)
            for step in (think, think, plan, tool("t", "Read", status="failed"))
        ),
        *(gate("stopped"), update("subagent_update", sessionId="left", state={"state": "idle"})),
    )
    editor.call("send", "split")
    editor.wait_text("✗ Read")
    steps = ["  ▸ Thought", "  Plan", "    ○ dig", "  ▸ ✗ Read"]
    assert editor.said()[1:9] == [
        *("▸ ● Subagent: Left", *steps, "▸ ● Subagent: Right", "  ▸ ● Grep", "Delegated."),
    ]
    assert "hmmhmm" in editor.screen()

    editor.go_to("● Subagent: Left")
    editor.keys("dd")
    editor.wait(lambda: cancelled(agent) == ["left"])
    editor.wait_notice("asked the subagent to stop")
    agent.open_gate("stopped")
    editor.wait_text("– Subagent: Left")
    editor.wait(lambda: editor.status().get("doing") == "Subagent: Right")
    editor.command("Reprise stop")
    editor.wait(lambda: cancelled(agent) == ["left", "right"])

    session = editor.status()["id"]
    editor.quit()
    later = start()
    later.call("open", session)
    later.wait_state("stored")
    assert later.said()[1:] == [
        *("▸ – Subagent: Left", *steps, "▸ – Subagent: Right", "  ▸ – Grep", "Delegated."),
        "! Background work was ended: Subagent: Right",
    ]


def test_cancel_reaches_the_agent_and_each_subagent(editor, agent):
    stopped = UNTIL_CANCELLED, subagent("child", "idle")
    agent.on_prompt("go", subagent("child"), say("Delegated."), END_TURN, *stopped)
    editor.call("send", "go")
    editor.wait_text("In the background")
    editor.call("cancel")
    editor.wait_state("idle")

    assert cancelled(agent) == [editor.status()["provider_session_id"], "child"]
    assert editor.said()[-1] == "· Stopped: Subagent: Child"
    assert not agent.sent("session/close")


@pytest.mark.parametrize("during_the_turn", [False, True])
def test_cancel_closes_a_session_whose_command_goes_on(editor, agent, during_the_turn):
    ending = (UNTIL_CANCELLED,) if during_the_turn else (END_TURN,)
    agent.on_prompt("serve", SERVER, say("Serving."), *ending)
    editor.call("send", "serve")
    editor.wait_text("Serving." if during_the_turn else "In the background")
    editor.call("cancel")
    editor.wait_text("! Background work was ended: $ npm run dev")
    editor.wait_state("idle")

    assert len(agent.sent("session/close")) == len(agent.sent("session/load")) == 1
    assert "▸ – $ npm run dev" in editor.said()


def test_cancelling_a_later_turn_leaves_an_earlier_command_running(editor, agent):
    agent.on_prompt("serve", SERVER, END_TURN)
    agent.on_prompt("think", say("Thinking"), UNTIL_CANCELLED)
    editor.call("send", "serve")
    editor.wait_text("In the background")
    editor.call("send", "think")
    editor.wait_text("Thinking")
    editor.call("cancel")
    editor.wait_text("Cancelled.\n\nIn the background")
    editor.call("send", "still there?")
    editor.wait_text("Answer 3.")
    assert not agent.sent("session/close")


def test_an_agent_that_works_on_after_a_cancel_is_ended(start, agent):
    agent.on_prompt("go", say("Done."), END_TURN, *ticking(200, say(".", "late")))
    editor = start(timeouts={"cancel": 0.5})
    editor.call("send", "go")
    editor.wait(lambda: editor.status().get("doing"))
    [pid] = agent.pids()
    editor.call("cancel")
    editor.wait_text("Background work was ended")
    wait_for(lambda: not is_running(pid))
    editor.wait_state("idle")


def test_an_agent_that_says_when_it_works_is_taken_at_its_word(editor, agent):
    agent.configure(initialize={"agentCapabilities": {**CAPABILITIES, "_meta": {"claudeCode": {}}}})
    tasks = [{"description": "sleep 9"}, {"description": "housekeeping", "ambient": True}]
    agent.on_prompt(
        "go",
        *(raw("background_tasks_changed", tasks=tasks), say("Started."), END_TURN, gate("wake")),
        *(raw("session_state_changed", state="running"), raw("background_tasks_changed", tasks=[])),
        *(gate("rest"), raw("session_state_changed", state="idle")),
    )
    editor.call("send", "go")
    editor.wait(lambda: editor.status().get("doing") == "$ sleep 9")
    agent.open_gate("wake")
    editor.wait(lambda: editor.status().get("doing") == "in the background")
    agent.open_gate("rest")
    editor.wait_state("idle")
    assert agent.sent("session/new")[0]["_meta"]["claudeCode"]["emitRawSDKMessages"]


def test_a_session_at_work_is_not_closed_as_idle(start, agent):
    progress = ticking(8, tool_update("t", status="in_progress"))
    done = tool_update("t", status="completed")
    agent.on_prompt("go", tool("t", "Build"), END_TURN, *progress, done)
    editor = start(timeouts={"idle": 0.5})
    editor.call("send", "go")
    editor.wait_state("stored")
    assert editor.said() == ["go", "▸ ✓ Build"]


def test_a_terminal_that_is_left_running_is_shown_kept_and_stopped(start, agent, project):
    serve = ask("terminal/create", command="echo $$ > pid; exec sleep 60")
    agent.on_prompt("serve", serve, ANSWERED, say("Serving."), END_TURN)
    editor = start(timeouts={"idle": 0.1})
    session = editor.ask("serve")
    editor.wait_text("● $ echo $$ > pid; exec sleep 60")
    editor.call("new")
    editor.call("send", "another")
    editor.wait_state("stored")  # which has had the time to be closed as idle
    pid = (project / "pid").read_text().strip()
    assert is_running(pid)

    editor.call("open", session)
    editor.call("cancel")
    editor.wait_text("Stopped: $ echo")
    wait_for(lambda: not is_running(pid))


def test_work_that_a_kill_cut_off_is_marked_by_the_next_neovim(editor, start, agent):
    agent.on_prompt("serve", SERVER, END_TURN)
    editor.call("send", "serve")
    editor.wait_text("In the background")
    session = editor.status()["id"]
    editor.kill()
    later = start()
    later.call("open", session)
    later.wait_text("! Background work was ended: $ npm run dev")
    assert later.said()[1] == "▸ – $ npm run dev"


def test_a_turn_says_how_long_it_has_been_silent(start, agent):
    agent.on_prompt("go", say("Thinking"), gate("word"), say(" aloud"), gate("end"))
    editor = start(timeouts={"silence": 1})
    editor.call("send", "go")
    editor.wait(lambda: "Working… silent for" in editor.screen())
    assert editor.status()["doing"].startswith("silent for")
    agent.open_gate("word")
    editor.wait(lambda: "doing" not in editor.status())


def test_reports_of_usage_keep_a_session_open(start, agent):
    progress = ticking(10, update("usage_update", used=1, size=9))
    agent.on_prompt("go", say("Started."), END_TURN, *progress, say(" Done."))
    editor = start(timeouts={"idle": 1})
    editor.call("send", "go")
    editor.wait_text("Started. Done.")


def test_a_late_call_that_never_ends_is_given_up_after_the_next_turn(editor, agent):
    agent.on_prompt("go", say("Done."), END_TURN, tool("t", "Late", status="in_progress"))
    editor.call("send", "go")
    editor.wait_text("● Late")
    editor.call("send", "next")
    editor.wait_text("Late (no result)")


def test_white_space_is_no_answer(editor, agent):
    agent.on_prompt("go", say("\n"), END_TURN)
    editor.ask("go")
    assert editor.said() == ["go", "! Ended without an answer."]


def work_beside_a_busy_session(editor, agent):
    agent.on_prompt("other", say("Busy"), gate("done"))
    agent.on_prompt("go", subagent("child"), END_TURN)
    editor.call("send", "other")
    editor.wait_text("Busy")
    editor.call("new")
    editor.call("send", "go")
    editor.wait_text("In the background")


def test_work_that_ignores_a_cancel_is_closed_in_a_process_that_must_stay(start, agent):
    work_beside_a_busy_session(editor := start(timeouts={"cancel": 0.5}), agent)
    editor.call("cancel")
    editor.wait(lambda: agent.sent("session/close"))


@pytest.mark.parametrize("while_stopping", [False, True])
def test_release_ends_the_work_of_an_agent_that_cannot_close_sessions(
    editor, agent, while_stopping
):
    agent.configure(initialize={"agentCapabilities": {"loadSession": True}})
    work_beside_a_busy_session(editor, agent)
    if while_stopping:
        editor.call("cancel")
        editor.wait(lambda: "child" in cancelled(agent))
    editor.command("Reprise release")
    editor.wait_text("That work may go on until")
    editor.wait(lambda: "child" in cancelled(agent))
    agent.open_gate("done")
    wait_for(lambda: not is_running(agent.pids()[0]))
