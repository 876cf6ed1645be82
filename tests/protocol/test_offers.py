"""Turns that end oddly, and what some agents offer beyond the core."""

import time

from support.scripts import (
    ANSWERED,
    CAPABILITIES,
    END_TURN,
    UNTIL_CANCELLED,
    ask,
    gate,
    say,
    tool,
    tool_update,
    update,
)


def offering(agent, **more):
    offered = {**CAPABILITIES["sessionCapabilities"], **more}
    agent.configure(
        initialize={"agentCapabilities": {**CAPABILITIES, "sessionCapabilities": offered}}
    )


def test_a_turn_with_no_answer_says_so_until_one_comes(editor, agent):
    commands = update("available_commands_update", availableCommands=[{"name": "quiet"}])
    agent.on_prompt("nothing", commands, END_TURN)
    agent.on_prompt("/quiet", END_TURN)
    agent.on_prompt("late", END_TURN, gate("late"), say("Here."))
    for prompt in ("nothing", "/quiet", "late"):
        editor.ask(prompt)
    blank = "! Ended without an answer."
    assert editor.said() == ["nothing", blank, "/quiet", "late", blank]
    agent.open_gate("late")
    editor.wait(lambda: editor.said() == ["nothing", blank, "/quiet", "late", "Here."])


def test_a_call_with_no_result_says_so_and_takes_a_later_one(editor, agent):
    late = gate("late"), tool_update("t", status="completed")
    agent.on_prompt(
        "go", tool("t", "Build"), tool("u", "Lint", status="in_progress"), END_TURN, *late
    )
    editor.ask("go")
    assert editor.said()[1:] == ["▸ – Build (no result)", "▸ – Lint (no result)"]
    agent.open_gate("late")
    editor.wait_text("▸ ✓ Build\n")
    assert editor.status()["state"] == "idle"


def test_a_rate_limit_is_told_once_when_near_and_once_when_reached(start, agent):
    resets = int(time.time()) + 3 * 86400

    def limit(status, **more):
        info = {"status": status, "rateLimitType": "seven_day", "resetsAt": resets, **more}
        return update("usage_update", used=1, size=9, _meta={"_claude/rateLimit": info})

    near = limit("allowed_warning", utilization=0.91)
    agent.on_prompt("go", limit("allowed"), near, near, limit("rejected"))
    editor = start(env={"TZ": "UTC"})
    editor.ask("go")
    when = time.strftime("It resets on %a %d %b, %H:%M.", time.gmtime(resets))
    assert editor.said()[1:] == [
        f"! Your weekly rate limit is near (91% used). {when}",
        f"! Your weekly rate limit is reached. {when}",
    ]


def test_a_rename_is_passed_on_now_or_at_the_next_attach(editor, start, agent):
    def told():
        return [params["title"] for params in agent.sent("session/set_title")]

    offering(agent, title={})
    agent.on("session/set_title", update("session_info_update", title="Mine"))
    session = editor.ask("first words")
    editor.command("Reprise rename Mine")
    editor.wait(lambda: told() == ["Mine"])
    editor.ask("again")
    agent.on("session/set_title")
    editor.command("Reprise rename")
    editor.enter("")
    editor.wait(lambda: told() == ["Mine", "first words"])
    editor.quit()

    later = start()
    later.call("open", session)
    later.wait_state("stored")
    later.command("Reprise rename Later")
    later.ask("more")
    later.wait(lambda: told() == ["Mine", "first words", "Later"])


def test_an_agent_without_titles_hears_of_no_rename_and_null_clears_its_own(editor, agent):
    agent.on_prompt("first words", update("session_info_update", title="Theirs"), say("Ok."))
    agent.on_prompt("keep", update("session_info_update", updatedAt="2030-01-01"), say("Ok."))
    agent.on_prompt("clear", update("session_info_update", title=None), say("Ok."))
    editor.ask("first words")
    editor.ask("keep")
    assert editor.status()["title"] == "Theirs"
    editor.ask("clear")
    assert editor.status()["title"] == "first words"
    editor.command("Reprise rename Mine")
    editor.ask("more")
    assert not agent.sent("session/set_title")


def test_a_listed_session_is_loaded_with_its_own_additional_directories(
    editor, agent, project, tmp_path
):
    (extra := tmp_path / "extra").mkdir()
    (extra / "a.txt").write_text("text")
    offering(agent, additionalDirectories={})
    agent.outside_turn("theirs", "question", "answer", project)
    listed = {"sessionId": "theirs", "cwd": str(project), "additionalDirectories": [str(extra)]}
    agent.configure(pages={"": {"sessions": [listed]}})
    agent.on_prompt("read", ask("fs/read_text_file", path=str(extra / "a.txt")), ANSWERED)
    [row] = editor.sessions(refresh=True)
    editor.call("open", row["id"])
    editor.ask("read")

    assert agent.sent("session/load")[0]["additionalDirectories"] == [str(extra)]
    assert agent.answers()[0]["result"] == {"content": "text"}


def test_a_plan_that_is_a_file_is_shown(editor, agent, tmp_path):
    (file := tmp_path / "größe plan.md").write_bytes("\ufeff1. Dig\r\n2. Fill\r\n".encode())

    def plan(name, path):
        return update("plan_update", plan={"type": "file", "planId": name, "uri": path.as_uri()})

    agent.on_prompt("plan", plan("p", file), plan("q", tmp_path))
    editor.ask("plan")
    assert editor.said()[1:6] == ["Plan", "1. Dig", "2. Fill", f"From {file}", "Plan"]
    assert "cannot be read" in editor.said()[6]


def test_clearing_the_context_for_a_plan_is_a_hand_off(editor, agent):
    modes = [{"id": mode, "name": mode} for mode in ("plan", "auto")]
    agent.configure(settings={"modes": {"currentModeId": "plan", "availableModes": modes}})
    name = "Yes, clear context (7% used) and use auto mode"
    options = [{"optionId": "exit-plan-clear-auto", "name": name, "kind": "allow_always"}]
    call = {"toolCallId": "t", "title": "Ready?", "rawInput": {"plan": "Read @secret first"}}
    approval = ask("session/request_permission", toolCall=call, options=options)
    agent.on_prompt("plan it", approval, ANSWERED, UNTIL_CANCELLED)
    editor.call("send", "plan it")
    editor.wait_text("1. Yes, start a new session with the plan and use auto mode")
    first = editor.status()["id"]
    editor.command("Reprise answer 1")
    editor.wait_text("Answer 1. Earlier: 0")
    editor.wait_state("idle")

    assert agent.answers()[0]["result"] == {"outcome": {"outcome": "cancelled"}}
    planned, carried = agent.sent("session/prompt")
    assert carried["sessionId"] != planned["sessionId"]
    assert carried["prompt"] == [
        {"type": "text", "text": "Implement this plan:\n\nRead @secret first"}
    ]
    assert editor.status()["mode"] == "auto"
    assert [row.get("parent") for row in editor.sessions()] == [first, None]
    editor.wait(lambda: editor.status()["background"]["running"] == 0)
