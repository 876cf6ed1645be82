import os
import resource
import shutil
import sys

import pytest

from support.scripts import gate, say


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
