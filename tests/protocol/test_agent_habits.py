"""Habits of real agents, played by the scripted one."""

import os
import time

import pytest

from support.processes import is_running
from support.protocol import answer, options_set, select
from support.scripts import ANSWERED, chunk, error, permission, text_content, tool


def call_it(agent, name):
    agent.configure(initialize={**agent.script["initialize"], "agentInfo": {"name": name}})


def marks(editor):
    return [row["changed_outside"] for row in editor.sessions(refresh=True)]


def test_the_current_folder_is_listed_if_the_whole_list_lacks_it(editor, agent, project, tmp_path):
    (known := tmp_path / "known").mkdir()
    agent.outside_turn("one", "hello", "Hi.", cwd=known)
    for folder in (project, known, tmp_path):
        editor.command(f"cd {folder}")
        editor.sessions(refresh=True)
    assert agent.sent("session/list") == [{}, {}, {}, {"cwd": str(tmp_path)}]


@pytest.mark.parametrize("then", ["stay", "release", "quit"])
def test_an_agents_own_late_write_is_no_change_made_outside(editor, start, agent, then):
    editor.ask("hello")
    [file] = (agent.folder / "sessions").iterdir()
    if then == "release":
        agent.on("session/close", ("shell", f"sleep 0.1; touch {file}"))
        editor.command("Reprise release")
        editor.wait(lambda: not is_running(agent.pids()[0]))
    else:
        os.utime(file, (time.time(),) * 2)
    if then == "quit":
        editor.quit()
        editor = start()
    assert marks(editor) == [False]


def test_a_mode_that_a_load_misreports_is_put_right(editor, agent):
    agent.configure(settings={"configOptions": [select("mode", "write", "write", "plan")]})
    editor.ask("hello")
    editor.command("Reprise mode plan")
    editor.wait(lambda: editor.status()["mode"] == "Plan")
    editor.command("Reprise release")
    editor.wait_state("stored")

    agent.on("session/set_config_option", ("gate", "set"), error("Already in plan mode"))
    editor.call("send", "again")
    editor.wait(lambda: len(options_set(agent)) == 2)
    agent.on("session/set_config_option")
    agent.open_gate("set")
    editor.wait_text("Answer 2")
    assert [value for _, value in options_set(agent)] == ["plan", "plan", "write", "plan"]

    editor.command("Reprise release")
    editor.wait_state("stored")
    editor.command("Reprise mode write")
    editor.ask("and again")
    assert options_set(agent)[4:] == [("mode", "write")]


def test_a_request_says_what_it_deletes_and_moves(editor, agent, project):
    def change(name, kind, old, new):
        texts = {"oldText": old, "newText": new}
        return {"type": "diff", "path": str(project / name), **texts, "_meta": {"kind": kind}}

    content = [change("a", "delete", "gone\n", ""), change("c", "update", "", "")]
    locations = [{"path": str(project / name)} for name in "ab"]
    agent.on_prompt(
        "go",
        tool("t", "Editing files", kind="edit", content=content),
        permission("t", title="Edit files", locations=locations),
        ANSWERED,
    )
    editor.call("send", "go")
    shown = "? Delete and move files\n    delete a\n    -gone\n    move b to c\n  1."
    answer(editor, shown, "allow")
    editor.wait_text("Delete and move files")


def test_a_command_is_shown_wherever_the_agent_puts_it(editor, agent):
    described = {"command": "rm -r build", "description": "Tidy up"}
    agent.on_prompt(
        "go",
        tool("a", "Bash", kind="execute", content=text_content('{"command": "make all"}')),
        permission("a", content=text_content("Running: make…")),
        ANSWERED,
        tool("b", "Tidy up", kind="execute", rawInput=described),
        permission("b", title="Tidy up", rawInput={"command": "rm -r build"}),
        ANSWERED,
    )
    editor.call("send", "go")
    answer(editor, "? Bash\n    $ make all", "allow")
    answer(editor, "? Run this command\n    $ rm -r build", "allow")
    editor.wait_text("$ rm -r build (allowed")


@pytest.mark.parametrize("name", ["Copilot", "other"])
def test_only_copilots_notices_are_taken_out_of_the_answer(editor, agent, name):
    call_it(agent, name)
    texts = ("Info: /a/new.txt", "So", " far", "Error: 400 no")
    agent.on_prompt("go", ("updates", list(map(chunk, texts))))
    editor.ask("go")
    assert editor.said()[1:] == (["So far", "✗ 400 no"] if name == "Copilot" else ["".join(texts)])


@pytest.mark.parametrize(("name", "end"), [("gemini-cli", "/ö 1%"), ("other", "/%c3%b6%201%25")])
def test_a_link_is_encoded_unless_the_agent_cannot_decode_it(editor, agent, project, name, end):
    call_it(agent, name)
    (project / "ö 1%").write_bytes(b"\0")
    editor.command("Reprise add ö 1%")
    editor.ask("look")
    assert agent.sent("session/prompt")[0]["prompt"][1]["uri"].endswith(end)
    offered = agent.sent("initialize")[-1]["clientCapabilities"]["fs"]
    assert offered.get("readTextFile", False) == (name == "other")


@pytest.mark.parametrize(("name", "count"), [("Kimi Code CLI", 1), ("other", 2)])
def test_kimis_sessions_without_a_prompt_are_not_listed(editor, agent, project, name, count):
    call_it(agent, name)
    rows = [{"sessionId": str(t), "cwd": str(project), "title": t} for t in ("hello", None)]
    agent.configure(pages={"": {"sessions": rows}})
    assert len(editor.sessions(refresh=True)) == count
