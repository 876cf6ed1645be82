import os
import signal

import pytest

from support.processes import descendants, is_running, kill, survivors
from support.scripts import DEFAULT, gate, say
from support.waiting import wait_for

# It passes no signal on and outlives the agent. Beside it: a helper that ignores SIGTERM, and one
# in a session of its own.
WRAPPER = """
trap '' TERM HUP
sleep 600 &
"$1" -ISc 'import os; os.setsid(); os.execlp("sleep", "sleep", "601")' &
"$@"
wait
"""


@pytest.mark.parametrize("end", ["quit", "kill Neovim", "kill Neovim and the host"])
def test_no_process_outlives_neovim_and_the_turn_comes_back(start, agent, end):
    wrapped = {"cmd": ["sh", "-c", WRAPPER, "wrapper", *agent.config["cmd"]]}
    editor = start(agents={"scripted": wrapped, "second": wrapped})
    editor.ask("resting")
    editor.command("Reprise new second")
    agent.on_prompt("busy", say("half", "m"), gate("never"))
    editor.call("send", "busy")
    editor.wait(lambda: editor.sessions(query="half"))
    session, family = editor.status()["id"], descendants(editor.process.pid)
    editor.wait(lambda: list(survivors(family).values()).count("sleep 601") == 2)

    if end == "kill Neovim and the host":
        host = editor.host_pid()
        os.kill(editor.process.pid, signal.SIGSTOP)
        kill(host)
    if end == "quit":
        editor.quit()
    else:
        editor.process.kill()
    wait_for(lambda: not survivors(family), lambda: survivors(family))

    later = start()
    later.call("open", session)
    later.wait_text("cut off")  # the stored text is drawn first
    assert later.status()["state"] == "stored"
    assert later.said() == ["busy", "half", "! This turn was cut off before it ended."]


def test_a_killed_host_is_started_again_and_a_prompt_on_its_way_is_kept_once(editor, agent):
    agent.on_prompt("first", say("half", "m"), gate("never"))
    editor.call("send", "first")
    editor.wait(lambda: editor.sessions(query="half"))
    editor.go_to("", "reprise-prompt")
    host, family = editor.host_pid(), descendants(editor.process.pid)
    os.kill(host, signal.SIGSTOP)
    editor.call("send", "second")
    editor.keys("iunsent<Esc>")
    kill(host)

    editor.wait_notice("the Python host was killed by signal 9. Starting it again.")
    editor.wait_text("Kept, not sent")
    editor.wait_text("cut off")
    editor.wait(lambda: not survivors(family))
    assert editor.said()[:3] == ["first", "half", "! This turn was cut off before it ended."]
    assert editor.text("reprise-prompt") == "unsent"
    editor.command("Reprise resume")
    editor.wait_text("Answer 2. Earlier: 1")
    assert agent.prompts() == ["first", "second"]
    assert editor.text().count("second") == 1


def test_a_prompt_is_not_doubled_when_neovim_dies_before_it_hears_of_the_commit(
    editor, start, agent
):
    session = editor.ask("first")
    host = editor.host_pid()
    editor.nvim.exec_lua("require('reprise').send('second'); vim.uv.sleep(60000)", async_=True)
    wait_for(lambda: "second" in agent.prompts())
    kill(host)  # first, or it could see Neovim go and exit cleanly
    editor.process.kill()
    editor.process.wait(30)

    later = start()
    later.call("open", session)
    later.wait_state("stored")
    stored = later.stored("SELECT text FROM prompts")
    assert later.text().count("second") == stored.count("second") == 1
    assert list((later.data_dir / "outbox").iterdir()) == []


def test_prompts_sent_just_before_quitting_a_cold_neovim_are_kept_in_order(editor, start, agent):
    script = "for _, text in ipairs(...) do require('reprise').send(text) end; vim.cmd('qa!')"
    editor.nvim.exec_lua(script, texts := ["one", "two", "three"], async_=True)
    editor.process.wait(30)

    later = start()
    [row] = later.sessions()
    assert row["title"] == "one"
    later.call("open", row["id"])
    later.command("Reprise resume")
    later.wait_text("Answer 3")
    assert agent.prompts() == texts


def test_an_idle_session_lets_go_and_a_prompt_at_any_moment_attaches_it_again(start, agent):
    editor = start(timeouts={"idle": 0.3})
    agent.on("session/close", gate("closed"))
    editor.call("send", "first")
    editor.wait(lambda: agent.sent("session/close"))
    editor.call("send", "while it closes")
    editor.wait(lambda: editor.status()["queued"] == 1)
    assert agent.sent("session/load") == []
    agent.open_gate("closed")
    editor.wait_text("Answer 2. Earlier: 1")

    editor.wait_state("stored")
    editor.wait(lambda: not any(map(is_running, agent.pids())))
    editor.wait(lambda: not any((editor.data_dir / "locks").iterdir()))
    editor.call("send", "later")
    editor.wait_text("Answer 3. Earlier: 2")
    assert editor.said()[::2] == agent.prompts() == ["first", "while it closes", "later"]


def test_a_draft_left_while_its_session_is_being_made_is_closed_and_never_listed(editor, agent):
    agent.on("session/new", gate("made"), DEFAULT)
    editor.command("Reprise")
    editor.wait(lambda: agent.sent("session/new"))
    editor.command("Reprise new")
    editor.wait(
        lambda: editor.lua("return vim.tbl_count(require('reprise.session.registry').all)") == 1
    )
    agent.open_gate("made")
    [closed] = editor.wait(lambda: agent.sent("session/close"))
    session = editor.ask("hello")

    agent.outside_turn(closed["sessionId"], "placeholder", "", editor.cwd)
    assert [row["id"] for row in editor.sessions(refresh=True)] == [session]
    editor.wait(lambda: os.listdir(editor.data_dir / "locks") == [session])
