"""A project's folder is renamed or moved, between runs or under a live session."""

import shutil

import pytest

from reprise_nvim.store.projects import mark_of
from support.reviewing import run
from support.scripts import ANSWERED, ask, gate, say


@pytest.fixture
def renamed(project):
    if not mark_of(str(project)):
        pytest.skip("this file system does not say when a folder was made")
    return project.with_name("renamed")


def here(editor):
    return [row["title"] for row in editor.sessions(scope="project")]


def test_history_and_last_follow_between_runs_and_a_copy_is_another_project(
    editor, start, agent, project, renamed
):
    session = editor.ask("first")
    editor.quit()
    copy = shutil.copytree(project, project.with_name("copy"))
    (deep := renamed / "deep").parent.mkdir()
    project.rename(deep)

    later = start(cwd=copy)
    assert here(later) == []
    later.nvim.chdir(str(deep))
    later.command("Reprise last")
    later.wait_text("Answer 1")
    assert later.ask("second") == session
    assert agent.sent("session/load")[0]["cwd"] == later.status()["cwd"] == str(deep)


@pytest.mark.parametrize("live", [False, True])
def test_undo_follows(editor, start, agent, project, renamed, live):
    (project / "a.txt").write_text("mine\n")
    write = ask("fs/write_text_file", path=str(project / "a.txt"), content="theirs\n")
    agent.on_prompt("edit", write, ANSWERED, say("done", "m"))
    session = editor.ask("edit")
    project.rename(renamed)
    if not live:
        editor.quit()
        editor = start(cwd=renamed)
        editor.call("open", session)
        editor.wait_state("stored")
    assert "everted 1 file" in run(editor, "undo")
    assert ((renamed / "a.txt").read_text(), project.exists()) == ("mine\n", False)


@pytest.mark.parametrize("listed_first", [False, True])
def test_a_live_session_makes_no_old_folder_and_asks_before_it_goes_on(
    editor, agent, project, renamed, listed_first
):
    write = ask("fs/write_text_file", path=str(project / "new/a.txt"), content="text")
    agent.on_prompt("first", say("working", "m"), gate("moved"), write, ANSWERED)
    editor.call("send", "first")
    editor.wait_text("working")
    project.rename(renamed)
    agent.open_gate("moved")
    editor.wait_state("idle")
    assert "has been moved" in agent.answers()[0]["error"]["message"]
    assert not project.exists() and editor.status()["cwd"] == str(renamed)
    if listed_first:
        assert here(editor) == ["first"]

    editor.call("send", "second")
    editor.wait_text(f"Continue in {renamed}")
    assert "folder has moved" in editor.text() and agent.prompts() == ["first"]
    editor.command("Reprise allow")
    editor.wait_text("Answer 2. Earlier: 1")
    assert [load["cwd"] for load in agent.sent("session/load")] == [str(renamed)]
    assert here(editor) == ["first"]


def test_an_agent_that_cannot_move_a_session_is_handed_it(editor, start, agent, project, renamed):
    agent.configure(initialize={**agent.script["initialize"], "agentInfo": {"name": "OpenCode"}})
    editor.ask("the word is quince")
    editor.quit()
    later = start(cwd=project.rename(renamed))
    later.command("Reprise last")
    later.wait_state("stored")
    later.call("send", "second")
    later.wait_text("cannot move a session to another folder")
    later.command("Reprise handoff")
    later.wait(lambda: agent.prompts()[-1] == "second")
    assert (agent.sent("session/load"), agent.sent("session/new")[-1]["cwd"]) == ([], str(renamed))
    assert "quince" in agent.sent("session/prompt")[-1]["prompt"][1]["text"]


@pytest.fixture
def copied(editor, project):
    """As a move to another disk leaves it."""
    editor.ask("first")
    editor.quit()
    copy = shutil.copytree(project, project.with_name("copied"))
    shutil.rmtree(project)
    return copy


@pytest.mark.parametrize("command", ["last", "history"])
def test_where_the_disk_cannot_tell_the_sessions_are_offered(start, copied, command):
    later = start(cwd=copied)
    later.command(f"Reprise {command}")
    menu = later.menu()
    assert max(map(len, [menu["prompt"], *menu["labels"]])) <= 70
    later.choose("/project (1 session)")
    later.wait(lambda: "Answer 1" in later.screen())
    assert here(later) == ["first"]


def test_an_offer_that_was_declined_comes_again_only_when_asked_for(start, copied):
    later = start(cwd=copied)
    later.command("Reprise last")
    later.choose("None of these")
    later.wait_notice("no session yet")
    assert "no session yet" in run(later, "last")
    later.command("Reprise relocate")
    later.choose("/project")
    later.wait_notice("moved 1 session here")
    assert "no project with sessions has lost" in run(later, "relocate")
