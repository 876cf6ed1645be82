"""Background commands, subagents and approved plans, on real Claude and Codex."""

import json
import re
import threading

import pytest

from agents.rig.stub.script import Call
from agents.steps import wait_question
from support.processes import is_running, survivors
from support.waiting import wait_for

pytestmark = pytest.mark.parametrize("agent_name", ["claude", "codex"])

UNTIL_TOLD = "until [ -e ../go ]; do sleep 0.1; done"


def in_background(agent, command):
    if agent.name == "claude":
        return Call("Bash", {"command": command, "run_in_background": True})
    return Call("exec_command", {"cmd": command, "yield_time_ms": 300})


def shell(agent, command):
    return Call(
        *(
            ("Bash", {"command": command})
            if agent.name == "claude"
            else ("exec_command", {"cmd": command})
        )
    )


def delegate(agent, task):
    if agent.name == "codex":
        return Call("spawn_agent", {"message": task}, "multi_agent_v1")
    child = {"description": task, "prompt": task, "subagent_type": "general-purpose"}
    return Call("Agent", {**child, "run_in_background": True})


def test_a_background_command_is_shown_and_its_changes_are_undone(real_agent, connect):
    agent, project = real_agent, real_agent.project
    build = in_background(agent, f"{UNTIL_TOLD}; echo built > built.txt")
    agent.stub.on("build it", shell(agent, "echo early > early.txt"), build, "Building.")
    agent.stub.on("<task-notification>", shell(agent, "echo seen > woken.txt; exit 3"), "Woke.")
    editor = connect(agent)
    editor.call("send", "build it")
    editor.wait_text("In the background\n  ● $ until")
    assert editor.status()["state"] == "running"

    (project.parent / "go").touch()
    if agent.name == "claude":
        assert "woken.txt" in wait_question(editor)
        editor.command("Reprise allow")
    editor.wait_state("idle")
    made = {"early.txt", "built.txt"}
    if agent.name == "claude":
        made.add("woken.txt")
        assert "Woke." in editor.said() and "woken.txt; exit 3 exit 3 (allowed)" in editor.text()
    assert made <= {file.name for file in project.iterdir()}
    editor.command("Reprise undo")
    editor.wait_notice(f"reverted {len(made)} files")
    assert not made & {file.name for file in project.iterdir()}


def test_cancel_ends_a_server_and_the_conversation_goes_on(real_agent, connect):
    agent = real_agent
    agent.stub.on("serve it", in_background(agent, "sleep 987"), "Serving.")
    editor = connect(agent)
    editor.call("send", "serve it")
    editor.wait_text("In the background")
    [server] = editor.wait(
        lambda: [pid for pid, line in survivors(agent.all_pids()).items() if line == "sleep 987"]
    )

    editor.call("cancel")
    editor.wait_text("Background work was ended")
    wait_for(lambda: not is_running(server))
    editor.wait_state("idle")
    editor.ask("and now")
    assert agent.stub.heard[-1][0] == "serve it"
    assert editor.said().count("Serving.") == 1


def test_a_subagent_is_stopped_alone_and_another_finishes(real_agent, connect):
    agent, project = real_agent, real_agent.project
    never = threading.Event()
    agent.stub.on("<task-notification>", "Noted.")
    agent.stub.on("split it", delegate(agent, "slow task"), delegate(agent, "good task"), "Split.")
    agent.stub.on("slow task", lambda _: (never.wait(120), "Too late.")[1])
    agent.stub.on("good task", shell(agent, f"{UNTIL_TOLD}; echo x > child.txt"), "Child done.")
    editor = connect(agent)
    try:
        editor.call("send", "split it")
        editor.wait_text("Split.")
        editor.wait(lambda: re.search(r"▸ ● Subagent.*\n  ▸ . \$ until", editor.text()))
        editor.command("Reprise stop")
        assert len(editor.menu()["labels"]) == 2
        editor.enter(1)
        editor.wait_text("▸ – Subagent")
        assert editor.status()["state"] == "running"
        (project.parent / "go").touch()
        editor.wait_state("idle")
    finally:
        never.set()
    assert "▸ ✓ Subagent" in editor.text() and "A child.txt" in editor.text()
    editor.command("Reprise undo")
    editor.wait(lambda: not (project / "child.txt").exists())


def test_an_approved_plan_is_carried_out_and_remembered(make_real_agent, agent_name, connect):
    agent = make_real_agent(agent_name, "read-only")
    plan = "1. Dig a hole"
    editor = connect(agent)
    if agent_name == "claude":

        def write_plan(request):
            path = re.search(r"/[\w./-]+/plans/[\w-]+\.md", json.dumps(request.body))[0]
            return Call("Write", {"file_path": path, "content": plan})

        agent.stub.on("plan it", write_plan, Call("ExitPlanMode", {}))
    else:
        agent.stub.on("plan it", f"<proposed_plan>\n{plan}\n</proposed_plan>")
        editor.command("Reprise new")
        editor.command("Reprise option collaboration_mode plan")
    editor.call("send", "plan it")
    question = wait_question(editor)
    assert "clear context" not in question
    fresh = re.search(r"(\d)\. Yes, start a new session with the plan", question)
    editor.command(f"Reprise answer {fresh[1] if fresh else 1}")
    editor.wait(lambda: "Implement" in editor.text() or not fresh)
    editor.wait_state("idle")

    editor.ask("next step")
    editor.command("Reprise release")
    editor.wait_notice("released")
    editor.ask("last step")
    assert agent.stub.heard[-1][-2:] == ["next step", "last step"]
    assert plan in agent.stub.last_call
    assert len(editor.sessions(refresh=True)) == (2 if agent_name == "claude" else 1)
