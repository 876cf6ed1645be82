"""Real agents that work on after Neovim has gone."""

import threading

import pytest

from agents.conftest import PATIENCE
from agents.rig.stub.script import Call
from reprise_nvim.hosts import control
from support.processes import is_running
from support.reviewing import run
from support.waiting import wait_for


@pytest.mark.parametrize("how", ["quit", "kill"])
@pytest.mark.parametrize("agent_name", ["codex", "claude"])
def test_an_edit_made_after_neovim_has_gone_is_undone_from_a_new_one(real_agent, connect, how):
    project = real_agent.project
    (notes := project / "notes.txt").write_text("old\n")
    first = connect(real_agent)
    first.call("send", "SHELL`touch begun; until [ -e gone ]; do sleep 0.1; done` EDIT notes.txt")
    first.command("Reprise detach")
    first.wait((project / "begun").exists)
    session, host = first.status()["id"], first.leave(how)
    assert [each["id"] for each in control.running(first.data_dir)[0]] == [session]
    assert notes.read_text() == "old\n"
    (project / "gone").touch()
    wait_for(lambda: not (is_running(host) or real_agent.all_pids()), seconds=PATIENCE)
    assert notes.read_text() == "new\n"

    second = connect(real_agent)
    second.command("Reprise")
    second.wait_notice("has finished")
    second.call("open", session)
    second.wait_text("M notes.txt +1 -1")
    assert second.text().count("Tool finished.") == 1 and "cut off" not in second.text()
    assert "reverted" in run(second, "undo")
    assert notes.read_text() == "old\n"


@pytest.mark.parametrize("agent_name", ["claude"])
def test_the_history_server_answers_after_neovim_has_gone(real_agent, connect):
    editor, results, gone = connect(real_agent), [], threading.Event()
    editor.call("setup", {"recall": True, "on_quit": "continue"})
    real_agent.stub.on("uploads", "The gateway drops one in nine.")
    told = editor.ask("Why do uploads retry?")
    search = Call("mcp__reprise__search_history", {"query": "gateway"})
    real_agent.stub.on(
        "Look it up",
        lambda _: gone.wait(PATIENCE) and search,
        lambda request: results.extend(request.results) or "Done.",
    )
    editor.command("Reprise new")
    editor.call("send", "Look it up")
    editor.wait_state("running")
    session, _ = editor.status()["id"], editor.leave("kill")
    gone.set()

    later = connect(real_agent)
    later.call("open", session)

    def answered():
        if later.status()["state"] == "waiting":
            later.command("Reprise allow")
        return "Done." in later.text()

    later.wait(answered)
    assert told in results[-1]
