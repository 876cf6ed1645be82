"""Backups, recovery, and a data folder that is copied or replaced, as the user meets them."""

import contextlib
import re
import shutil
import sqlite3
import subprocess

import pytest

from support.reviewing import run
from support.scripts import gate, say


def cut_a_byte(editor, position):
    shorter = "CAST(substr(data, 1, 20) || substr(data, 22) AS BLOB)"
    with contextlib.closing(sqlite3.connect(editor.data_dir / "history.db")) as db, db:
        db.execute(f"UPDATE entries SET data = {shorter} WHERE position = ?", (position,))


def recovery_report(editor):
    run(editor, "recover")
    return editor.text("reprise-log")


def reopened(start, session):
    later = start()
    later.call("open", session)
    later.wait_state("stored")
    return later


def titles(editor):
    return sorted(row["title"] for row in editor.sessions())


def test_once_the_last_neovim_has_left_the_store_is_one_file_to_copy_or_copy_over(start, tmp_path):
    one, two = start(), start()
    one.ask("first")
    run(one, f"backup {tmp_path}/backup.db")
    two.ask("second")
    one.quit()
    two.quit()
    (elsewhere := tmp_path / "elsewhere").mkdir()
    shutil.copy(one.data_dir / "history.db", elsewhere)
    shutil.copy(tmp_path / "backup.db", one.data_dir / "history.db")
    for daily in one.data_dir.glob("backups/*.db"):  # it may have been made after "second"
        daily.unlink()

    assert titles(start(data_dir=str(elsewhere))) == ["first", "second"]
    restored = start()
    assert [row["title"] for row in restored.sessions(query="answer")] == ["first"]
    assert "is sound" in run(restored, "recover")


def test_a_backup_is_made_unasked_and_a_deleted_session_leaves_it(editor):
    editor.ask("xylophone")
    (backup,) = editor.wait(lambda: list(editor.data_dir.glob("backups/*.db")))
    assert b"xylophone" in backup.read_bytes()
    editor.command("Reprise delete")
    editor.choose("Delete from this history")
    editor.wait(lambda: editor.sessions() == [])
    editor.quit()
    left = [path for path in editor.data_dir.rglob("*") if path.is_file()]
    assert backup in left and not any(b"xylophone" in path.read_bytes() for path in left)


def test_a_backup_to_a_file_overwrites_only_with_a_bang_and_never_the_store(editor, project):
    editor.ask("first")
    (project / "my copy.db").write_text("mine")
    assert "exists" in run(editor, r"backup my\ copy.db")
    assert (project / "my copy.db").read_text() == "mine"
    assert "no such folder" in run(editor, "backup nowhere/copy.db")
    editor.command(f"Reprise! backup {editor.data_dir}/history.db")
    editor.wait_notice("the store itself")
    editor.command(r"Reprise! backup my\ copy.db")
    editor.wait_notice("backed up to my copy.db")
    assert b"first" in (project / "my copy.db").read_bytes()
    assert re.search(r"to reprise-[-\d]+\.db", run(editor, "backup ."))


def swap(folder, copy):
    shutil.rmtree(folder)
    copy.rename(folder)


@pytest.mark.parametrize("then", ["a prompt", "quit"])
def test_a_data_folder_replaced_by_an_older_copy_gets_the_whole_conversation(
    editor, start, tmp_path, then
):
    session = editor.ask("first")
    shutil.copytree(editor.data_dir, tmp_path / "copy")
    editor.ask("second")
    swap(editor.data_dir, tmp_path / "copy")
    if then == "a prompt":
        editor.ask("third")
        assert titles(start()) == ["first"]
    said = editor.said()
    editor.quit()
    assert reopened(start, session).said() == said


def test_turns_that_two_neovims_made_after_such_a_swap_are_all_kept(editor, start, agent, tmp_path):
    agent.on_prompt("first", say("half", "m"), gate("swapped"), say(" and the rest", "m"))
    editor.call("send", "first")
    (row,) = editor.wait(lambda: editor.sessions(query="half"))
    swap(editor.data_dir, shutil.copytree(editor.data_dir, tmp_path / "copy"))
    other = reopened(start, row["id"])
    other.ask("meanwhile")
    agent.open_gate("swapped")
    editor.wait_notice("another Neovim has this session")
    other.quit()

    editor.wait_notice("kept as “first (other copy)”")
    assert [each["id"] for each in editor.sessions(query="rest")] == [row["id"]]
    assert [each["title"] for each in editor.sessions(query="meanwhile")] == ["first (other copy)"]


@pytest.mark.parametrize("position", [2, 3], ids=["a prompt", "an answer"])
def test_a_damaged_entry_is_marked_and_comes_back_once_from_a_backup(
    editor, start, project, position
):
    for number in range(5):
        session = editor.ask(f"prompt {number}")
    said = editor.said()
    run(editor, "backup")
    editor.quit()
    cut_a_byte(editor, position)

    later = reopened(start, session)
    shown = later.said()
    assert "is damaged" in shown.pop(position)
    assert shown == said[:position] + said[position + 1 :]
    run(later, "export out.md")
    assert re.search("prompt 0.*is damaged.*prompt 4", (project / "out.md").read_text(), re.DOTALL)
    later.ask("one more")
    assert "Nothing is known to be missing" in recovery_report(later)
    later.wait(lambda: later.said()[:11] == [*said, "one more"])


def test_recover_names_what_is_missing_while_another_neovim_streams(editor, start, agent):
    editor.ask("first")
    editor.ask("second")
    editor.quit()
    cut_a_byte(editor, 3)
    streaming = start()
    agent.on_prompt("long", say("before", "m"), gate("recovered"), say(" after", "m"))
    streaming.call("send", "long")
    streaming.wait(lambda: streaming.sessions(query="before"))

    later = start()
    report = recovery_report(later)
    assert "Recovered 2 sessions" in report and "Missing: 1 entry of “first”" in report
    agent.open_gate("recovered")
    streaming.wait_state("idle")
    assert [row["snippet"] for row in later.sessions(query="after")] == ["before after"]


def test_import_fetches_a_session_whose_row_was_lost_but_not_a_deleted_one(editor, start):
    editor.ask("deleted")
    editor.command("Reprise delete")
    editor.choose("Delete")
    editor.wait(lambda: not editor.sessions())
    editor.ask("lost")
    editor.quit()
    with contextlib.closing(sqlite3.connect(editor.data_dir / "history.db")) as db, db:
        db.execute("PRAGMA foreign_keys = ON")
        db.execute("DELETE FROM sessions")

    later = start()
    later.command("Reprise import")
    later.wait_notice("Imported 1 of 1")
    later.wait(lambda: later.sessions(query="lost"))
    assert len(later.sessions()) == 1


def test_a_store_that_is_no_database_is_set_aside_and_the_prompt_goes_through(editor, start):
    editor.ask("first")
    run(editor, "backup")
    editor.quit()
    (editor.data_dir / "history.db").write_bytes(junk := b"junk" * 5000)

    later = start()
    later.call("send", "second")
    later.wait_notice("Run :Reprise recover")
    later.wait_state("failed")
    later.command("Reprise history")
    later.wait(lambda: "Run :Reprise recover" in later.text("reprise-history"))
    later.ctrl_c()
    later.wait(lambda: not later.window("reprise-history"))
    later.command("Reprise recover")
    assert "Recovered 1 session. Backups filled in 1." in later.wait_notice("Recovered")
    assert [path.read_bytes() for path in later.data_dir.glob("damaged/*/*")] == [junk]
    later.go_to("second", "reprise-prompt")
    later.keys("<CR>")
    later.wait_text("Answer 1")
    assert titles(later) == ["first", "second"]


@contextlib.contextmanager
def traced(pid, log):
    if not shutil.which("strace"):
        pytest.skip("needs strace")
    calls = ["-f", "-y", "-s", "2000", "-e", "trace=fsync,fdatasync,write,writev,sendto"]
    command = ["strace", *calls, "-o", log, "-p", str(pid)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as strace:
        try:
            if "attached" not in strace.stderr.readline():
                pytest.skip("may not trace another process")
            yield
        finally:
            strace.terminate()


def test_a_prompt_is_on_the_disk_before_the_host_shows_it_or_the_agent_gets_it(editor, tmp_path):
    editor.ask("first")
    with traced(editor.host_pid(), log := tmp_path / "calls"):
        editor.ask("xylophone")
    calls = log.read_text().split("\n")
    syncs = [n for n, call in enumerate(calls) if re.search(r"sync\(.*history\.db-wal", call)]
    out = [n for n, call in enumerate(calls) if "xylophone" in call]
    wire = next(n for n in out if "session/prompt" in calls[n])
    assert syncs[0] < out[0] and syncs[1] < wire


def test_so_is_its_file_in_the_outbox_while_the_host_is_busy(editor, tmp_path):
    editor.ask("first")
    with contextlib.closing(sqlite3.connect(editor.data_dir / "history.db", timeout=30)) as other:
        other.execute("BEGIN IMMEDIATE")
        with traced(editor.process.pid, log := tmp_path / "calls"):
            editor.call("send", "second")
            synced = r"fsync\(\d+<[^>]*\.prompt>.*fsync\(\d+<[^>]*/outbox>"
            editor.wait(lambda: re.search(synced, log.read_text(), re.DOTALL))
