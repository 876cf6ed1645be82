"""The six regressions of the report that the project starts from.

Another ACP client shipped five faults together. "New" wiped the session that was still active.
Reopening sent the client's own id to `session/load`. A list refresh during a load left the panel
blank. Every prompt became a history row. And answers that came before their row were dropped.

    Must hold                                             Kept by
R1  A new draft leaves the old transcript unchanged.      start_draft
R2  A row with both ids is loaded by the agent's.         provider_session_id_for_history_load
R3  A row known only by the agent's id loads.             the same, and ReplayBuilder
R4  A loaded transcript is in the store at once, and      hydrate_and_activate_session
    survives a refresh that omits its row.
R5  Many turns are one row.                               the store's unique key
R6  Updates that precede the `session/new` response are   the routing of updates
    applied in order.
"""

import contextlib
import json
import sqlite3

from support.scripts import DEFAULT, gate, say, update


def test_r1_a_new_draft_leaves_the_old_transcript_unchanged(editor, start):
    first = editor.ask("first question")
    buffer, before = editor.window("reprise").buffer, editor.text()
    tick = buffer.api.get_changedtick()

    editor.command("Reprise new")
    assert editor.text().strip() == ""
    assert editor.ask("second question") != first

    assert ("\n".join(buffer[:]), buffer.api.get_changedtick()) == (before, tick)
    editor.quit()
    later = start()
    later.call("open", first)
    later.wait_state("stored")
    assert later.text() == before


def test_r2_a_row_with_both_ids_is_loaded_by_its_provider_id(editor, start, agent):
    local = editor.ask("first question")
    provider = editor.status()["provider_session_id"]
    editor.quit()

    later = start()
    later.call("open", local)
    later.ask("second question")

    assert [params["sessionId"] for params in agent.sent("session/load")] == [provider]
    assert "Answer 2. Earlier: 1" in later.text()
    assert local not in json.dumps(agent.wire())


def test_r3_a_row_known_only_by_the_agents_id_loads(editor, agent, project):
    agent.outside_turn("theirs", "asked elsewhere", "answered elsewhere", project)
    [row] = editor.sessions(refresh=True)
    assert row["provider_session_id"] == "theirs"

    editor.call("open", row["id"])
    editor.wait_state("idle")

    assert editor.text().split() == ["asked", "elsewhere", "answered", "elsewhere"]


def test_r4_a_loaded_transcript_survives_a_refresh_that_omits_its_row(
    editor, start, agent, project
):
    agent.outside_turn("theirs", "asked elsewhere", "answered elsewhere", project)
    [row] = editor.sessions(refresh=True)
    agent.on("session/load", gate("replay"))
    editor.call("open", row["id"])
    editor.wait(lambda: agent.sent("session/load"))

    agent.configure(pages={"": {"sessions": []}})
    assert [each["id"] for each in editor.sessions(refresh=True)] == [row["id"]]
    agent.open_gate("replay")
    editor.wait_state("idle")

    assert "answered elsewhere" in editor.text()
    reader, text = start(), editor.text()
    reader.call("open", row["id"])
    reader.wait_state("idle")
    editor.quit()
    reader.wait_state("stored")
    assert reader.text() == text


def test_r4_a_loaded_session_is_not_ready_until_its_transcript_is_committed(editor, agent, project):
    agent.outside_turn("theirs", "asked elsewhere", "answered elsewhere", project)
    [row] = editor.sessions(refresh=True)
    agent.on("session/load", gate("replay"))
    editor.call("open", row["id"])
    editor.wait(lambda: agent.sent("session/load"))

    with contextlib.closing(sqlite3.connect(editor.data_dir / "history.db", timeout=30)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        agent.open_gate("replay")
        editor.wait_text("answered elsewhere")
        editor.command("Reprise log")  # needs no store, and comes after any change of state
        editor.wait(lambda: editor.window("reprise-log"))
        assert editor.status()["state"] == "connecting"

    editor.wait_state("idle")
    assert any(b"answered elsewhere" in data for data in editor.stored("SELECT data FROM entries"))


def test_r5_many_turns_are_one_row_with_every_question_and_answer(editor, start):
    ids = {editor.ask(f"question {number}") for number in (1, 2, 3)}
    assert {row["id"] for row in editor.sessions(refresh=True)} == ids
    [session] = ids
    editor.quit()

    later = start()
    later.call("open", session)
    later.wait_state("stored")

    assert later.said() == [
        line for n in (1, 2, 3) for line in (f"question {n}", f"Answer {n}. Earlier: {n - 1}")
    ]


def test_r6_updates_before_the_new_session_response_are_applied_in_order(editor, agent):
    commands = update("available_commands_update", availableCommands=[{"name": "early"}])
    agent.on(
        "session/new", say("one ", "m"), commands, say("two ", "m"), DEFAULT, say("three", "m")
    )

    editor.command("Reprise")
    editor.wait_text("three")

    assert editor.said() == ["one two three"]
    editor.keys("i/")
    editor.wait(lambda: "/early" in editor.screen())
