import contextlib
import os
import resource
import shutil
import sqlite3
import sys

import pytest

from support.scripts import UNTIL_CANCELLED, gate, say


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's file size")
def test_a_store_that_fills_up_mid_turn_loses_nothing(start, agent):
    editor = start(checkpoints={"enabled": False})
    agent.on_prompt("first", say("saved ", "m"), gate("full"), say("unsaved", "m"))
    editor.call("send", "first")
    editor.wait(lambda: editor.sessions(query="saved"))
    session, host = editor.status()["id"], editor.host_pid()
    room = resource.prlimit(host, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    agent.open_gate("full")

    assert "history.db cannot be used: disk I/O error" in editor.wait_notice("stays on screen")
    assert "Quitting before that loses it" in editor.wait_notice(":Reprise export")
    editor.wait_state("idle")
    assert editor.said() == ["first", "saved unsaved"]
    editor.call("send", "second")
    editor.wait_text("second", "reprise-prompt")
    told = len(editor.notices())
    editor.wait(lambda: len(editor.notices()) > told)  # nor can the unsent text be saved

    resource.prlimit(host, resource.RLIMIT_FSIZE, room)
    editor.wait_notice("works again")
    editor.ask("third")
    assert agent.prompts() == ["first", "third"]
    editor.quit()
    later = start()
    later.call("open", session)
    later.wait_state("stored")
    assert later.said() == ["first", "saved unsaved", "third", "Answer 2. Earlier: 1"]
    later.wait_text("second", "reprise-prompt")


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's file size")
def test_a_delete_needs_no_room_for_a_copy_of_the_store(editor):
    editor.ask("xylophone")
    with contextlib.closing(sqlite3.connect(editor.data_dir / "history.db", timeout=30)) as other:
        other.execute("CREATE TABLE ballast AS SELECT zeroblob(8000000)")
        other.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
        resource.prlimit(editor.host_pid(), resource.RLIMIT_FSIZE, (4000000,) * 2)
        editor.command("Reprise delete")
        editor.choose("Delete from this history")

        assert "disk I/O error" in editor.wait_notice("Deleted, but scraps")
        assert editor.sessions() == []
        assert b"xylophon" not in (editor.data_dir / "history.db").read_bytes()
        assert (editor.data_dir / "history.db-wal").stat().st_size < 4000000


def test_a_turn_can_be_cancelled_while_a_delete_waits_for_the_store(editor, agent):
    editor.ask("doomed")
    [doomed] = editor.sessions()
    editor.call("new")
    agent.on_prompt("busy", say("half", "m"), UNTIL_CANCELLED)
    editor.call("send", "busy")
    editor.wait_text("half")
    with contextlib.closing(sqlite3.connect(editor.data_dir / "history.db")) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM sessions").fetchall()
        editor.lua("require('reprise.history').delete(...)", [doomed])
        editor.choose("Delete from this history")
        editor.call("cancel")
        editor.wait(lambda: agent.sent("session/cancel"))


@pytest.fixture
def unprivileged_python(tmp_path):
    """File modes do not bind root, unless it gives up that right."""
    if os.geteuid():
        return sys.executable
    if not shutil.which("setpriv"):
        pytest.skip("root can write anything")
    wrapper = tmp_path / "python"
    drop = "setpriv --bounding-set -dac_override --inh-caps -dac_override"
    wrapper.write_text(f'#!/bin/sh\nexec {drop} "{sys.executable}" "$@"\n')
    wrapper.chmod(0o700)
    return str(wrapper)


def test_a_read_only_store_is_read_and_takes_the_prompt_once_it_can(
    editor, start, agent, unprivileged_python
):
    session = editor.ask("first")
    editor.quit()
    for path in (frozen := [editor.data_dir, *editor.data_dir.rglob("*")]):
        path.chmod(0o500)

    later = start(python=unprivileged_python)
    later.call("open", session)
    later.wait_text("Answer 1")
    later.call("send", "second")
    later.wait_notice("readonly database")
    later.wait_text("second", "reprise-prompt")

    for path in frozen:
        path.chmod(0o700)
    later.go_to("second", "reprise-prompt")
    later.keys("<CR>")
    later.wait_text("Answer 2. Earlier: 1")
    assert agent.prompts() == ["first", "second"]


def test_a_corrupt_or_newer_store_is_named_and_left_alone(editor, start, agent):
    editor.ask("first")
    editor.quit()
    store = editor.data_dir / "history.db"
    for log in editor.data_dir.glob("history.db-*"):
        log.unlink()
    newer = store.read_bytes()[:60] + (999).to_bytes(4, "big") + store.read_bytes()[64:]

    later = start()
    for data, cause in ((b"junk" * 5000, "not a database"), (newer, "from a newer version")):
        store.write_bytes(data)
        later.call("send", f"kept while {len(data)}")
        assert str(store) in later.wait_notice(cause)
        later.wait_text(f"kept while {len(data)}", "reprise-prompt")
        later.wait_state("failed")
        assert store.read_bytes() == data

    store.unlink()
    later.ask("third")
    assert agent.prompts() == ["first", "third"]
