"""Finding, importing, forking, handing off, sharing and deleting real agents' sessions."""

import subprocess

import pytest

from agents.rig.client import text_of
from agents.steps import dialogue, heard, pick
from support.waiting import wait_for


def listed(client):
    return client.request("session/list")["sessions"]


def test_codex_is_searched_without_codex_and_handed_to_claude(make_real_agent, connect):
    codex, claude = make_real_agent("codex"), make_real_agent("claude")
    editor = connect(codex)
    session = editor.ask("SLOW:2 the code word is quince")
    editor.quit()
    sent = len(codex.wire())

    editor = connect(claude)  # Its `codex` is the preset, which is not on the PATH.
    assert "codex" in pick(editor, "tick1")
    editor.wait_state("stored")
    assert editor.status()["id"] == session

    editor.command("Reprise handoff claude")
    handed = editor.ask("go on")
    text = "".join(block["text"] for block in claude.sent("session/prompt")[0]["prompt"])
    assert "the code word is quince" in text and "tick0 tick1" in text
    assert "tick0 tick1" in claude.stub.last_call
    rows = editor.sessions()
    assert [(row["id"], row["agent"]) for row in rows] == [(handed, "claude"), (session, "codex")]
    assert len(codex.wire()) == sent

    # Claude replays the carried text as part of the prompt, which must not make it a new turn.
    said = editor.said()
    editor.command("Reprise release")
    editor.wait_state("stored")
    editor.ask("and on")
    assert editor.said()[: len(said) + 1] == [*said, "and on"]


@pytest.mark.parametrize("agent_name", ["codex", "claude", "opencode"])
def test_sessions_of_another_client_are_imported_opened_and_deleted(real_agent, connect, tmp_path):
    agent, elsewhere = real_agent, tmp_path / "elsewhere"
    for folder in (agent.project, elsewhere):
        subprocess.run(["git", "init", "-q", folder], check=True)
    with agent.outside() as other:
        words = {other.new(): f"SLOW:4 {word}" for word in ("apple", "banana", "cherry")}
        for provider_id, prompt in words.items():
            other.prompt(provider_id, prompt)  # Slow, since Codex's times are whole seconds.
    wait_for(lambda: not agent.outside_pids())

    # The agent starts in another project, and OpenCode lists only that one unless it is asked.
    editor = connect(agent, cwd=elsewhere)
    editor.sessions(refresh=True)
    editor.command(f"cd {agent.project}")
    rows = editor.sessions(refresh=True)
    ids = [row["provider_session_id"] for row in rows]
    assert sorted(ids) == sorted(words)
    assert editor.sessions(query="tick3") == []

    lister = agent.pids()
    editor.command(f"cd {elsewhere} | Reprise import")
    editor.wait_notice("Imported 3 of 3 sessions.")
    editor.wait(lambda: agent.pids() == lister)
    editor.command(f"cd {agent.project}")
    found = editor.sessions(query="tick3", refresh=True)
    for field in ("id", "cwd", "updated_at"):
        assert [row[field] for row in found] == [row[field] for row in rows]
    assert [row["changed_outside"] for row in found] == [False] * 3
    times = {row["provider_session_id"]: row["updated_at"] for row in rows}  # These can be equal.
    loaded = [times[params["sessionId"]] for params in agent.sent("session/load")]
    in_order = sorted(times.values(), reverse=agent.name != "claude")
    assert loaded == ([] if agent.name == "codex" else in_order)

    other = agent.outside()
    assert {row["cwd"] for row in listed(other)} == {str(agent.project)}
    if agent.name != "claude":  # It sorts by when each session's child process happens to end.
        assert [row["sessionId"] for row in listed(other)] == ids
    assert text_of(other.load(ids[2]), "user_message_chunk") == words[ids[2]]  # Nothing holds it.

    editor.call("open", rows[1]["id"])
    editor.wait_state("stored")
    editor.ask("date")
    assert dialogue(editor)[2:] == ["date", heard(words[ids[1]], "date")]

    editor.command("Reprise delete")
    can_delete = agent.name != "opencode"
    assert any("and in" in label for label in editor.menu()["labels"]) is can_delete
    editor.choose(f"here and in {agent.name}" if can_delete else "from this history")
    editor.wait(lambda: len(editor.sessions()) == 2)
    editor.wait(lambda: len(listed(other)) == 3 - can_delete)
    assert [row["provider_session_id"] for row in editor.sessions(refresh=True)] == ids[::2]


def test_a_session_of_another_client_opens_from_the_picker(make_real_agent, connect):
    codex = make_real_agent("codex")
    with codex.outside() as other:
        other.prompt(other.new(), "apple")
    editor = connect(codex)
    pick(editor, "apple")
    editor.wait_state("idle")
    assert editor.said() == ["apple", heard("apple")]


def test_a_fork_has_the_context_and_leaves_its_source_alone(real_agent, connect):
    agent = real_agent
    editor = connect(agent)
    source = editor.ask("apple")
    editor.command("Reprise fork")
    fork = editor.ask("banana")
    if agent.name == "gemini":  # It cannot fork, so it is handed the transcript.
        assert "The agent could not fork" in editor.text()
        assert heard("apple") in agent.stub.last_call
    else:
        assert dialogue(editor) == ["apple", heard("apple"), "banana", heard("apple", "banana")]
        assert len(agent.sent("session/fork")) == 1

    # A load gives the copied turn ids that we have not seen.
    said = editor.said()
    editor.command("Reprise release")
    editor.wait_state("stored")
    editor.ask("cherry")
    assert editor.said()[: len(said) + 1] == [*said, "cherry"]
    assert "banana" in agent.stub.last_call

    editor.call("open", source)
    editor.ask("date")
    assert dialogue(editor) == ["apple", heard("apple"), "date", heard("apple", "date")]
    assert [row["id"] for row in editor.sessions(refresh=True)] == [source, fork]


def test_after_a_rename_the_agent_works_in_the_new_folder_or_is_handed_the_session(
    real_agent, agent_name, connect
):
    editor = connect(real_agent)
    editor.ask("the code word is quince")
    renamed = real_agent.project.rename(real_agent.project.with_name("renamed"))
    editor.call("send", "SHELL")
    editor.wait_text("folder has moved")
    editor.command("Reprise allow")
    editor.wait(lambda: editor.status()["state"] in ("idle", "failed"))
    if agent_name in ("opencode", "gemini"):
        assert ":Reprise handoff" in editor.text()
        editor.command("Reprise handoff")
    ran = renamed / "shell-ran.txt"
    editor.wait(lambda: ran.exists() or editor.status().get("requests"))
    if not ran.exists():  # Gemini asks about every command.
        editor.command("Reprise allow")
    editor.wait(ran.exists)
    assert "quince" in real_agent.stub.last_call
    assert not real_agent.project.exists()
