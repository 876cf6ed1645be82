"""The latest edit of a prompt comes back, however Neovims and their hosts end."""

import contextlib
import os
import signal

import msgpack
import pytest

from support.processes import is_running, kill
from support.scripts import gate, say
from support.waiting import wait_for


@pytest.fixture
def session(editor):
    return editor.ask("first")


@pytest.fixture
def reopen(start, editor, session):
    def reopen():
        later = start()
        later.call("open", session)
        later.wait_state("stored" if editor.process.poll() is not None else "idle")
        later.sessions()  # answered after the request that brings the unsent text
        return later

    return reopen


def wait_saved(editor, text):
    def saved():
        notes = editor.stored("SELECT value FROM notes WHERE name = 'unsent'")
        return [msgpack.unpackb(note)["text"] for note in notes]

    editor.wait(lambda: saved() == [text])


@contextlib.contextmanager
def quitting_unheard(editor, *, killed=False):
    """The host reads nothing of what happens in the block, nor of the quit that follows."""
    host = editor.host_pid()
    os.kill(host, signal.SIGSTOP)
    try:
        yield
        if killed:
            editor.process.kill()
        else:
            editor.nvim.command("qa!", async_=True)
        editor.process.wait(30)
    finally:
        kill(host)


def assert_prompt(editor, text, recalled):
    editor.wait(lambda: editor.text("reprise-prompt") == text)
    editor.keys("<Up>")
    editor.wait(lambda: editor.text("reprise-prompt") == recalled)


def test_text_typed_just_before_quitting_is_kept(editor, reopen):
    with quitting_unheard(editor):
        editor.keys(":Reprise<CR>ilast words<Esc>")

    assert_prompt(reopen(), "last words", recalled="first")
    assert list((editor.data_dir / "outbox").iterdir()) == []


def test_a_hang_up_keeps_the_text(editor, reopen):
    editor.keys(":Reprise<CR>ilast words<Esc>")
    wait_saved(editor, "last words")
    host = editor.leave("hang up")
    wait_for(lambda: not is_running(host))

    assert_prompt(reopen(), "last words", recalled="first")


def test_the_text_follows_the_focus_and_is_sent_once(editor, reopen, agent, project):
    second = reopen()
    (project / "a.txt").write_text("attached")
    editor.command("Reprise add a.txt")
    editor.keys(":Reprise<CR>ideploy it<Esc>")
    wait_saved(editor, "deploy it")
    second.command("doautocmd FocusGained")
    second.wait_text("deploy it", "reprise-prompt")
    second.command("Reprise send")
    editor.wait(lambda: editor.text("reprise-prompt") == "" and "Answer 2" in editor.text())
    assert "a.txt" in str(agent.sent("session/prompt")[1])


def test_a_text_that_the_other_neovim_never_had_stays(editor, reopen):
    second = reopen()
    editor.keys(":Reprise<CR>imy long draft")
    wait_saved(editor, "my long draft")
    second.keys("iquick")
    wait_saved(editor, "quick")
    second.keys("<C-s>")
    editor.wait_text("Answer 2")
    editor.command("doautocmd FocusGained")
    editor.sessions()
    assert editor.text("reprise-prompt") == "my long draft"


def test_an_attachment_that_the_other_neovim_removed_stays_out(editor, reopen, project):
    (project / "a.txt").write_text("attached")
    editor.command("Reprise add a.txt")
    editor.wait(lambda: b"a.txt" in b"".join(editor.stored("SELECT value FROM notes")))
    second = reopen()
    second.command("Reprise drop")
    second.keys("ihello<Esc>")
    wait_saved(editor, "hello")
    editor.command("doautocmd FocusGained")
    editor.wait_text("hello", "reprise-prompt")
    assert "a.txt" not in editor.screen()


@pytest.mark.parametrize("killed", [False, True])
def test_text_sent_just_before_quitting_is_not_also_unsent(editor, reopen, killed):
    editor.keys(":Reprise<CR>ideploy it<Esc>")
    wait_saved(editor, "deploy it")
    with quitting_unheard(editor, killed=killed):
        editor.keys("<C-s>")

    later = reopen()
    later.wait_text("deploy it")
    wait_saved(later, "")
    assert later.text("reprise-prompt") == ""


def test_of_two_neovims_texts_the_later_stays_and_the_other_can_be_recalled(editor, reopen):
    second = reopen()
    editor.keys(":Reprise<CR>iprecious<Esc>")
    wait_saved(editor, "precious")
    second.keys("ithe other's<Esc>")
    second.quit()
    editor.quit()

    assert_prompt(reopen(), "the other's", recalled="precious")


def test_text_that_another_neovim_cleared_does_not_come_back(editor, reopen):
    editor.keys(":Reprise<CR>ideploy it<Esc>")
    wait_saved(editor, "deploy it")
    second = reopen()
    second.wait_text("deploy it", "reprise-prompt")
    second.keys("dd")
    second.quit()
    editor.quit()

    wait_saved(reopen(), "")


def test_an_edit_that_arrives_late_replaces_nothing_newer(editor, reopen):
    second = reopen()
    with quitting_unheard(editor):
        editor.keys(":Reprise<CR>iolder<Esc>")
    second.keys("inewer<Esc>")
    wait_saved(second, "newer")
    second.quit()

    assert_prompt(reopen(), "newer", recalled="older")


def test_text_typed_before_the_stored_text_has_come_does_not_replace_it(
    editor, session, start, reopen
):
    editor.keys(":Reprise<CR>ia careful draft<Esc>")
    editor.quit()
    second = start()
    second.sessions()
    with quitting_unheard(second):
        second.call("open", session)
        second.keys("ioops<Esc>")

    assert_prompt(reopen(), "a careful draft", recalled="oops")


def test_an_edit_that_arrives_after_its_session_was_deleted_is_dropped(editor, start, reopen):
    second = reopen()
    with quitting_unheard(editor):
        editor.keys(":Reprise<CR>isecret<Esc>")
    second.command("Reprise delete")
    second.choose("Delete from this history")
    second.wait(lambda: second.sessions() == [])
    second.quit()

    later = start()
    later.ask("something else")
    assert list((editor.data_dir / "outbox").iterdir()) == []
    assert later.stored("SELECT text FROM prompts") == ["something else"]


@pytest.mark.parametrize(
    "damage",
    [b"", b"\0" * 40, msgpack.packb(7), msgpack.packb({"run": "r", "id": "s"})],
    ids=["empty", "zeros", "no map", "fields missing"],
)
def test_a_damaged_outbox_file_is_set_aside_and_holds_up_no_other(editor, reopen, damage):
    with quitting_unheard(editor):
        editor.keys(":Reprise<CR>ilast words<Esc>")
    (editor.data_dir / "outbox/0.prompt").write_bytes(damage)

    later = reopen()
    assert_prompt(later, "last words", recalled="first")
    assert "0.damaged" in later.wait_notice("is damaged")
    [kept] = (editor.data_dir / "outbox").iterdir()
    assert (kept.name, kept.read_bytes()) == ("0.damaged", damage)


def test_a_damaged_outbox_file_does_not_stop_the_last_save(editor, agent):
    agent.on_prompt("busy", say("half", "m"), gate("never"))
    editor.call("send", "busy")
    editor.wait_text("half")
    (editor.data_dir / "outbox/0.prompt").write_bytes(msgpack.packb({"run": "r"}))
    editor.quit()

    assert any(b"cut off" in data for data in editor.stored("SELECT data FROM entries"))
