"""Work that outlives its Neovim, and sessions that another Neovim's host holds."""

import json
import os
import resource
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import pytest

from cli.command import reprise
from reprise_nvim.hosts import control, sockets
from support import editor as editors
from support.processes import descendants, is_running, kill, survivors
from support.repositories import repository
from support.reviewing import run
from support.scripts import ANSWERED, END_TURN, UNTIL_CANCELLED, ask, gate, permission, say
from support.waiting import PATIENCE, wait_for


def begin(editor, agent, *steps):
    agent.on_prompt("work", say("Begun. "), *steps, END_TURN)
    editor.call("send", "work")
    editor.wait_text("Begun.")
    return editor.status()["id"]


def wait_ended(*pids):
    wait_for(lambda: not survivors(pids), lambda: survivors(pids))


def states(editor):
    return [each["state"] for each in control.running(editor.data_dir)[0]]


def notifier(project):
    """A command for `detached.notify`, and a function that gives what it was told."""
    (log := project.parent / "told").touch()
    record = "import sys, json; print(json.dumps(sys.argv[2:]), file=open(sys.argv[1], 'a'))"
    command = [sys.executable, "-c", record, str(log)]
    return command, lambda: [json.loads(line) for line in log.read_text().splitlines()]


def quit_saying(editor):
    """What it says at the exit."""
    said = editor.home / "said"
    said.write_text("")
    code = "local p = ...; vim.notify = function(text) vim.fn.writefile({ text }, p, 'a') end"
    editor.lua(code, str(said))
    editor.leave("quit")
    return said.read_text()


@pytest.mark.parametrize("how", ["quit", "kill", "hang up"])
def test_a_turn_and_its_queue_finish_with_no_editor_and_are_undone(start, agent, project, how):
    file, (notify, told) = project / "a.txt", notifier(project)
    file.write_bytes(b"\xef\xbb\xbfold\r\n")
    editor = start(on_quit="continue", detached={"notify": notify})
    read = ask("fs/read_text_file", path=str(file))
    write = ask("fs/write_text_file", path=str(file), content="new\n")
    session = begin(editor, agent, gate("gone"), read, ANSWERED, write, ANSWERED, say("Done."))
    family = descendants(editor.process.pid)
    agent.on_prompt("next", say("Also done."))
    editor.leave(how, last_words="lua require('reprise').send('next')")
    agent.open_gate("gone")
    wait_ended(*family)

    assert agent.answers()[0]["result"] == {"content": "old\n"}
    assert file.read_bytes() == b"\xef\xbb\xbfnew\r\n"
    assert told() == [["reprise: scripted has finished", "“work”"]] * 2
    later = start()
    later.command("Reprise")
    later.wait_notice("“work” has finished")
    later.command("Reprise back")
    later.wait_state("stored")
    assert later.status()["id"] == session
    assert later.said()[:2] == ["work", "Begun. Done."]
    assert later.said()[-2:] == ["next", "Also done."]
    assert later.status()["background"]["finished"] == 0
    assert "reverted 1 file" in run(later, "undo")
    assert file.read_bytes() == b"\xef\xbb\xbfold\r\n"


def test_a_detached_session_waits_is_answered_once_and_goes_on_in_the_same_agent(start, agent):
    first = start()
    agent.on_prompt("other", say("Other."), gate("never"))
    first.call("send", "other")
    first.wait_text("Other.")
    other = first.status()["id"]
    first.command("Reprise new")
    begin(first, agent, gate("gone"), permission("c", title="Risky"), ANSWERED, say("Ok"))
    first.keys("ihalf typed<Esc>")
    host = first.leave("quit", last_words="Reprise detach")
    agent.open_gate("gone")
    wait_for(lambda: states(first) == ["waiting"])

    second, third = start(), start()
    second.command("Reprise history")
    second.wait_notice("“work” needs an answer")
    second.wait(lambda: "? Risky" in second.screen())
    second.keys("<Esc><Esc>")
    for each in second, third:
        each.command("Reprise back")  # the first command of the third
        each.wait_text("Risky")
        each.wait_text("half typed", "reprise-prompt")
    for each in second, third:
        each.command("Reprise allow")
    third.wait_state("idle")
    assert [each["result"]["outcome"]["optionId"] for each in agent.answers()] == ["yes"]
    third.ask("more")
    second.wait(lambda: second.said() == third.said())
    assert second.text().count("Begun.") == 1
    asked = {each["pid"] for each in agent.wire() if each["msg"].get("method") == "session/prompt"}
    assert len(asked) == 1 and not agent.sent("session/load")

    second.call("open", other)
    second.wait_text("cut off")
    second.quit()
    third.quit()
    wait_ended(host, *agent.pids())


def test_a_request_that_nobody_answers_is_cancelled(start, agent, project):
    editor = start(on_quit="continue", detached={"request_timeout": 0.2, "notify": ["no-such"]})
    session = begin(editor, agent, permission("c", title="Risky"), ANSWERED, UNTIL_CANCELLED)
    editor.wait_state("waiting")
    wait_ended(editor.leave("kill"))
    assert agent.answers()[0]["result"]["outcome"] == {"outcome": "cancelled"}
    later = start()
    later.call("open", session)
    later.wait_text("nobody answered within 0.2 s")
    assert "could not run no-such" in later.text()


def test_what_the_user_saved_before_quitting_is_not_written_over(start, agent, project):
    (file := project / "a.txt").write_text("old\n")
    editor = start(on_quit="continue")
    editor.command("edit a.txt")
    buffer = editor.nvim.current.buffer
    read = ask("fs/read_text_file", path=str(file))
    write = ask("fs/write_text_file", path=str(file), content="the agent's\n")
    session = begin(editor, agent, read, ANSWERED, say("Read."), gate("gone"), write, ANSWERED)
    editor.wait_text("Read.")
    buffer[:] = ["mine"]
    host = editor.leave("quit", last_words="wall")
    agent.open_gate("gone")
    wait_for(lambda: states(editor) == ["waiting"])
    listed = reprise("running", cwd=editor.home).stdout
    assert f"{session[:8]}  waiting  scripted  work\n    detached · {project}" in listed
    assert "newly saved edits" in listed
    for wrong, why in (("zzz", "No session that runs has the id zzz"), ("", "empty string")):
        refused = reprise("stop", wrong, cwd=editor.home)
        assert refused.returncode == 2 and why in refused.stderr
    assert "stopped" in reprise("stop", session[:4], cwd=editor.home).stdout
    wait_ended(host)
    assert reprise("running", "--json", cwd=editor.home).stdout == "[]\n"
    assert file.read_text() == "mine\n"


def test_a_guest_goes_on_by_itself_when_the_holder_is_killed(start, agent):
    first, second = start(), start()
    session = begin(first, agent, gate("never"))
    second.call("open", session)
    second.wait_state("running")
    second.wait(lambda: first.stored("SELECT count(*) FROM entries") == [2])
    host = first.host_pid()
    os.kill(host, signal.SIGSTOP)
    second.call("send", "again")
    first.leave("kill")
    kill(host)
    second.wait_state("idle")
    assert agent.prompts() == ["work", "again"]
    assert second.text().count("Begun.") == second.text().count("cut off") == 1


def test_a_stopped_neovim_holds_up_nobody_and_a_guests_turn_outlives_it(start, agent, project):
    first, second = start(), start()
    write = ask("fs/write_text_file", path=str(project / "a.txt"), content="new\n")
    session = begin(first, agent, gate("stopped"), write, ANSWERED, say("Written."))
    first.process.send_signal(signal.SIGSTOP)
    try:
        agent.open_gate("stopped")
        second.call("open", session)
        second.wait_text("Written.")
    finally:
        first.process.send_signal(signal.SIGCONT)

    agent.on_prompt("mine", say("Mine."), gate("never"))
    second.call("send", "mine")
    first.wait_text("Mine.")
    host = first.leave("quit")
    wait_for(lambda: [each["detached"] for each in control.running(first.data_dir)[0]] == [True])
    assert second.status()["state"] == "running"
    second.quit()  # its `on_quit` is "stop"
    wait_ended(host)
    assert first.stored("SELECT count(*) FROM queue") == [0]


def test_a_host_survives_an_update_and_is_read_and_stopped(start, agent, project, monkeypatch):
    copy = project.parent / "plugin"
    for name in ("lua", "plugin", "rplugin"):
        shutil.copytree(editors.ROOT / name, copy / name)
    package = copy / "rplugin/python3/reprise_nvim"
    (package / "older.py").write_text("OLDER = True\n")
    with monkeypatch.context() as patch:
        patch.setattr(editors, "ROOT", copy)
        old = start(on_quit="continue")
    old.sessions()
    assert states(old) == []  # it has met a caller, so it knows its version
    for file in package.rglob("*.py"):
        file.write_text("raise SystemExit('the new version')\n")
    session = begin(old, agent, ("shell", "echo > made"), say("Made."), gate("never"))
    old.wait_text("Made.")
    host = old.leave("quit")

    new = start()
    new.call("open", session)
    new.wait_notice("Another version of reprise runs this session")
    new.wait_text("Begun.")
    new.wait_text(":Reprise cancel stops it")
    assert is_running(host)
    new.command("Reprise cancel")
    new.wait_text("cut off")
    wait_ended(host)
    assert "reverted 1 file" in run(new, "undo")


def test_a_race_is_set_up_with_no_editor_answered_in_the_live_view_and_merged(
    start, agent, project
):
    repository(project, {"a.txt": "one\n"})
    go = project.parent / "go"
    setup = ["sh", "-c", 'until [ -e "$0" ]; do sleep 0.05; done', str(go)]
    first = start(on_quit="continue", worktrees={"setup": setup}, agents={"other": agent.config})
    agent.on_prompt("work", permission("c", title="Risky"), ANSWERED, ("shell", "echo two > a.txt"))
    first.command("Reprise")
    first.keys("iwork<Esc>:Reprise race scripted other<CR>")
    first.wait(lambda: len(first.sessions()) == 2)
    host = first.leave("kill")
    go.touch()
    wait_for(lambda: states(first) == ["waiting"] * 2)

    second = start()
    second.command("Reprise live")
    second.wait(lambda: second.text("reprise-history").count("Risky") == 2)
    second.keys("<CR>")
    second.wait_state("waiting")
    second.wait(lambda: [s["shown"] for s in control.running(first.data_dir)[0]].count(True) == 1)
    assert second.status()["background"]["waiting"] == 1
    second.command("Reprise allow")
    second.wait_state("idle")
    assert (project / "a.txt").read_text() == "one\n"
    second.command("Reprise merge")
    second.wait(lambda: (project / "a.txt").read_text() == "two\n")
    assert len(control.stop(first.data_dir, [])[0]) == 2
    wait_ended(host)


def test_a_dialog_and_a_write_that_the_editor_never_finished_go_on(start, agent, project):
    schema = {"type": "object", "properties": {"name": {"type": "string"}}}
    form = ask("elicitation/create", mode="form", message="Who?", requestedSchema=schema)
    write = ask("fs/write_text_file", path=str(project / "a.txt"), content="new\n")
    first = start(on_quit="continue")
    first.lua("require('reprise.host.procedures').on.write_file = function() _G.asked = true end")
    session = begin(first, agent, form, write, ANSWERED)
    first.wait_state("waiting")
    first.command("Reprise allow")
    first.wait(lambda: first.lua("return asked and menus[1] ~= nil"))
    host = first.leave("kill")

    second = start()
    second.call("open", session)
    second.wait_text("Who?")
    second.command("Reprise allow")
    second.enter("Ada")
    second.wait_text("Ada")
    second.command("Reprise allow")
    second.wait_state("idle")
    assert agent.answers()[0]["result"] == {"action": "accept", "content": {"name": "Ada"}}
    assert (project / "a.txt").read_text() == "new\n"
    second.command("Reprise delete")
    second.choose("Delete from this history")
    wait_ended(host)
    assert second.sessions() == []


def test_detach_lasts_with_the_session_until_it_is_switched_off(start, agent):
    first = start()
    first.command("Reprise")
    first.command("Reprise detach")  # still a draft
    session = first.ask("one")
    first.quit()

    second = start()
    second.call("open", session)
    second.wait(lambda: second.status().get("detached") and "detached" in second.screen())
    begin(second, agent, gate("never"))
    host = second.host_pid()
    assert "work goes on in “one”. :Reprise back" in quit_saying(second)

    third = start()
    third.command("Reprise back")
    third.wait_state("running")
    assert not any("still running" in each for each in third.notices())
    third.command("Reprise detach off")
    third.wait(lambda: "detached" not in third.status())
    third.sessions()  # its hosts have had the intent
    assert "cut off a running turn" in quit_saying(third)
    wait_ended(host)
    assert third.stored("SELECT value FROM notes WHERE name = 'detached'") == [b"\xc2"]


@pytest.mark.parametrize("quits_at_once", [False, True])
def test_an_approved_plan_is_carried_out_after_the_quit(start, agent, project, quits_at_once):
    modes = [{"id": each, "name": each} for each in ("plan", "auto")]
    agent.configure(settings={"modes": {"currentModeId": "plan", "availableModes": modes}})
    option = {"optionId": "exit-plan-clear-auto", "name": "Yes", "kind": "allow_always"}
    call = {"toolCallId": "t", "title": "Ready?", "rawInput": {"plan": "Dig"}}
    plan = ask("session/request_permission", toolCall=call, options=[option])
    dig = "Implement this plan:\n\nDig"
    agent.on_prompt(dig, say("Digging."), gate("gone"), ("shell", "echo > dug"), END_TURN)
    notify, told = notifier(project)
    editor = start(detached={"notify": notify})
    begin(editor, agent, plan, ANSWERED, UNTIL_CANCELLED)
    editor.wait_state("waiting")
    editor.command("Reprise detach")
    if quits_at_once:
        editor.lua(
            "require('reprise.host.events').on.plan_approved = function() vim.cmd('qa!') end"
        )
        host = editor.host_pid()
        editor.nvim.command("Reprise answer 1", async_=True)
        editor.process.wait(PATIENCE)
    else:
        editor.command("Reprise answer 1")
        editor.wait_text("Digging.")
        host = editor.leave("quit")
    agent.open_gate("gone")
    wait_ended(host)
    assert agent.prompts() == ["work", dig] and (project / "dug").exists()
    assert told() == [["reprise: scripted has finished", "“work (plan)”"]]


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_stop_keeps_text_that_the_store_refuses(start, agent):
    editor = start(on_quit="continue")
    session = begin(editor, agent, gate("full"), say("Precious."))
    host = editor.leave("quit")
    wait_for(lambda: [each["detached"] for each in control.running(editor.data_dir)[0]] == [True])
    resource.prlimit(host, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
    try:
        agent.open_gate("full")
        wait_for(lambda: states(editor) == ["unsaved"])
        stopped = reprise("stop", cwd=editor.home)
        assert stopped.returncode == 1 and "the store refuses" in stopped.stderr
        assert "stopped" not in stopped.stdout and states(editor) == ["unsaved"]
    finally:
        resource.prlimit(host, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    wait_ended(host)
    later = start()
    later.call("open", session)
    later.wait_text("Begun. Precious.")
    assert "cut off" not in later.text()


def test_a_host_whose_socket_is_removed_is_named_and_listens_again(start, agent, monkeypatch):
    with tempfile.TemporaryDirectory(dir="/tmp") as short:
        folder = Path(short, "sockets")
        monkeypatch.setenv(sockets.VARIABLE, str(folder))
        env = {sockets.VARIABLE: str(folder)}
        first = start(on_quit="continue", env=env)
        session = begin(first, agent, gate("later"), permission("c", title="Risky"), ANSWERED)
        shutil.rmtree(folder)
        host = first.leave("quit")
        wait_for(lambda: states(first) == ["running"])

        os.kill(host, signal.SIGSTOP)  # or a late change would bring the socket back
        try:
            shutil.rmtree(folder)
            second = start(env=env)
            second.command("Reprise back")
            second.wait_text(f"process {host}, which cannot be reached")
            second.command("Reprise cancel")
            second.wait_notice("cannot be cancelled from here")
            [problem] = control.stop(first.data_dir, [session[:8]])[1]
            assert f"`kill {host}`" in problem
        finally:
            os.kill(host, signal.SIGCONT)
        agent.open_gate("later")
        second.wait_text("Risky")
        assert "cannot be reached" not in second.text()
        second.command("Reprise allow")
        second.wait_state("idle")
        second.quit()
        wait_ended(host)


def test_a_guests_options_count_and_each_notification_says_why(start, agent, project):
    notify, told = notifier(project)
    holder = start()
    session = holder.ask("first")
    guest = start(on_quit="continue", detached={"notify": notify, "request_timeout": 0.2})
    guest.call("open", session)
    guest.wait_state("idle")
    request = permission("c", title="make", kind="execute", rawInput={"command": "make"})
    begin(guest, agent, request, ANSWERED, UNTIL_CANCELLED)
    guest.quit()
    wait_ended(holder.leave("quit"))
    waited = "Cancelled, as nobody answered within 0.2 s (`detached.request_timeout`)."
    assert sorted(told()) == [
        ["reprise: scripted needs an answer", "“first”: Run this command: make"],
        ["reprise: scripted was stopped", f"“first”: {waited}"],
    ]


def test_a_crash_is_told_once_and_a_killed_host_is_announced(start, agent, project):
    notify, told = notifier(project)
    crashing = start(on_quit="continue", detached={"notify": notify})
    begin(crashing, agent, gate("gone"), ("exit", 3))
    host = crashing.leave("quit")
    wait_for(lambda: list(crashing.data_dir.glob("unattended/[0-9]*")))
    agent.open_gate("gone")
    wait_ended(host)
    [(news, text)] = told()
    assert news == "reprise: scripted has failed" and "code 3" in text

    killed = start(on_quit="continue")
    begin(killed, agent, gate("never"))
    host = killed.leave("quit")
    wait_for(lambda: list(killed.data_dir.glob("unattended/[0-9]*")))
    kill(host)
    wait_ended(host)
    later = start()
    later.command("Reprise")
    later.wait_notice("“work” failed, “work” was stopped")
    later.command("Reprise live")
    later.wait(lambda: all(w in later.text("reprise-history") for w in ("failed", "stopped")))
    assert "finished" not in later.text("reprise-history")


def test_one_who_watches_gets_the_changes_of_a_turn_that_a_quit_cuts_off(start, agent):
    holder, leaving, staying = start(), start(on_quit="continue"), start()
    session = begin(holder, agent, ("shell", "echo > made"), say("Made."), gate("never"))
    for each in leaving, staying:
        each.call("open", session)
        each.wait_text("Made.")
    assert "is left to another open Neovim" in quit_saying(leaving)
    holder.quit()
    staying.wait_text("1 file changed")
    assert staying.text().count("cut off") == 1
