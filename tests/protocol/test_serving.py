"""`fs/*` and `terminal/*`."""

import subprocess

from support.processes import is_running
from support.protocol import answer, results, terminal
from support.scripts import ANSWERED, ask, gate, notify, tool, tool_update
from support.waiting import wait_for


def read(path, **part):
    return ask("fs/read_text_file", path=str(path), **part), ANSWERED


def write(path, content):
    return ask("fs/write_text_file", path=str(path), content=content), ANSWERED


def create(command, **more):
    return ask("terminal/create", command=command, **more), ANSWERED


def on_terminal(method):
    return ask(f"terminal/{method}", terminalId="$terminal")


def test_reads_are_never_stale_and_unsaved_edits_are_never_lost(editor, agent, project):
    (file := project / "a.txt").write_text("one\n")
    editor.command("edit a.txt")
    buffer = editor.nvim.current.buffer
    change = ("shell", "printf 'two\\nthree\\nfour\\n' > a.txt")
    agent.on_prompt("clean", *read(file), change, *read(file), *read(file, line=2, limit=1))
    editor.ask("clean")
    assert [each["content"] for each in results(agent)] == [
        "one\n",
        "two\nthree\nfour\n",
        "three\n",
    ]

    editor.keys("ggdGimine<Esc>")
    agent.on_prompt(
        "modified", *write(file, "blind\n"), *read(file), gate("write"), *write(file, "mine too\n")
    )
    editor.call("send", "modified")
    answer(editor, "-mine\n  1 +blind", "reject")
    editor.wait(lambda: len(agent.answers()) == 5)
    assert "has unsaved edits" in results(agent)[3]
    assert (results(agent)[4], buffer[:]) == ({"content": "mine\n"}, ["mine"])
    agent.open_gate("write")
    editor.wait_state("idle")

    assert (file.read_text(), buffer[:]) == ("mine too\n", ["mine too"])
    editor.keys("u")
    assert buffer[:] == ["mine"]

    editor.command("write")
    own = *write(file, "first\n"), *write(file, "second\n")
    agent.on_prompt("saved", *write(file, "stale\n"), *write(file, "still stale\n"), *own)
    editor.call("send", "saved")
    answer(editor, "-mine\n  1 +stale", "reject")
    answer(editor, "-mine\n  1 +still stale", "allow")
    editor.wait_state("idle")
    refused, *written = results(agent)[6:]
    assert "has newly saved edits" in refused
    assert (written, file.read_text()) == ([{}, {}, {}], "second\n")


def test_an_edit_on_disk_reloads_clean_buffers_and_spares_modified_ones(editor, agent, project):
    buffers = {}
    for name in ("clean", "modified"):
        (project / name).write_text("before\n")
        editor.command(f"edit {name}")
        buffers[name] = editor.nvim.current.buffer
    editor.keys("cwmine<Esc>")
    agent.on_prompt(
        "edit",
        tool("t", "Edit", kind="edit"),
        ("shell", "echo 'by the agent' | tee clean > modified"),
        tool_update("t", status="completed"),
        gate("end"),
    )
    editor.call("send", "edit")

    editor.wait(lambda: buffers["clean"][:] == ["by the agent"])
    editor.wait_notice("modified changed on disk")
    agent.open_gate("end")
    editor.wait_state("idle")

    assert buffers["modified"][:] == ["mine"]
    assert sum("changed on disk" in notice for notice in editor.notices()) == 1


def test_files_outside_the_roots_need_consent(start, agent, project, tmp_path):
    (extra := tmp_path / "extra").mkdir()
    (outside := tmp_path / "project-notes.txt").write_text("private\n")
    (link := project / "link").symlink_to(outside)
    agent.on_prompt(
        "go",
        *write(extra / "new/file.txt", "inside\n"),
        *read("relative.txt"),
        *read(project / "missing.txt"),
        *read(link),
        *read(project / "../project-notes.txt"),
        *read(outside),
        *write(link, "replaced\n"),
    )
    editor = start(additional_directories=[str(extra)])
    editor.call("send", "go")

    answer(editor, f"Read a file outside this session's folders?\n    {outside}", "reject")
    editor.wait(lambda: len(agent.wire("asked")) == 5)
    answer(editor, "Read a file outside", "answer 2")
    answer(editor, f"{outside}\n  1 -private\n  1 +replaced", "reject")
    editor.wait_state("idle")

    _, relative, missing, refused, allowed, remembered, unwritten = results(agent)
    assert "must be absolute" in relative
    assert "No such file" in missing
    assert all("did not allow" in message for message in (refused, unwritten))
    assert allowed == remembered == {"content": "private\n"}
    assert (outside.read_text(), (extra / "new/file.txt").read_text()) == ("private\n", "inside\n")


def test_reading_asks_only_about_what_exists_outside_the_project(start, agent, project, tmp_path):
    subprocess.run(["git", "init", "-q", project], check=True)
    (project / "sub").mkdir()
    (rules := project / "AGENTS.md").write_text("rules\n")
    (secret := tmp_path / "secret").write_text("private\n")
    (project / "link").symlink_to(secret)
    missing = *read(project / "agents.md"), *read(tmp_path / "none")
    agent.on_prompt("go", *read(rules), *missing, *read(project / "link"), *write(rules, "new\n"))
    editor = start()
    editor.command("cd sub")
    editor.call("send", "go")

    answer(editor, f"Read a file outside this session's folders?\n    {secret}", "reject")
    answer(editor, "Write a file outside", "reject")
    editor.wait_state("idle")
    assert results(agent)[0] == {"content": "rules\n"}
    assert all("No such file" in message for message in results(agent)[1:3])


def test_a_repository_of_the_home_folder_opens_nothing(launch, agent, project):
    subprocess.run(["git", "init", "-q", project], check=True)
    (project / "sub").mkdir()
    (key := project / "key").write_text("private\n")
    agent.on_prompt("go", *read(key))
    options = {"agent": "scripted", "agents": {"scripted": agent.config}}
    editor = launch(options, project / "sub", env={"HOME": str(project)})
    editor.call("send", "go")
    answer(editor, "Read a file outside", "reject")


def test_a_folder_named_after_the_session_is_the_agents_own(editor, agent, tmp_path):
    name = "session-0123456789abcdef"
    agent.outside_turn(name, "hello", "Hi.", cwd=editor.nvim.funcs.getcwd())
    plan = tmp_path / "state" / name / "plan.md"
    agent.on_prompt("go", *read(plan), *write(plan, "Step one\n"), *read(plan))
    editor.call("open", editor.sessions(refresh=True)[0]["id"])
    editor.wait_state("idle")
    editor.ask("go")
    assert results(agent) == [{"content": ""}, {}, {"content": "Step one\n"}]


def test_a_command_line_runs_in_bash(editor, agent, project):
    (project / "env.sh").write_text("MARK=yes\n")
    line = "source ./env.sh && [[ -n $MARK ]]"
    agent.on_prompt("go", *create(line), on_terminal("wait_for_exit"), ANSWERED)
    editor.ask("go")
    assert results(agent)[1]["exitCode"] == 0


def test_terminals_answer_while_one_is_awaited_and_keep_to_their_limits(editor, agent, project):
    shown = {"sessionUpdate": "tool_call", "toolCallId": "t", "content": terminal("$terminal")}
    env = [{"name": "WORD", "value": "ééé"}]
    agent.on_prompt(
        "go",
        *create("printf started; exec sleep 60"),
        notify("session/update", update=shown),
        gate("kill"),
        *map(on_terminal, ("wait_for_exit", "output", "kill", "release")),
        ANSWERED,
        on_terminal("output"),
        *create("sh", args=["-c", 'printf "$WORD"; exit 3'], env=env, outputByteLimit=5),
        *(on_terminal("wait_for_exit"), ANSWERED),
        *(on_terminal("wait_for_exit"), on_terminal("output"), ANSWERED),
        *create("no-such-program"),
        *create("sleep 60 & echo $! > pid; wait"),
    )
    editor.call("send", "go")
    editor.wait_text("started")
    agent.open_gate("kill")
    editor.wait_state("idle")

    killed, running, _, _, released, _, ended, again, output, missing, _ = results(agent)[1:]
    assert killed == {"exitCode": None, "signal": "SIGTERM"}
    assert running == {"output": "started", "truncated": False}
    assert released == "No such terminal"
    assert ended == again == {"exitCode": 3, "signal": None}
    assert output == {"output": "éé", "truncated": True, "exitStatus": ended}
    assert "Cannot run no-such-program" in missing
    assert editor.said()[2:4] == ["    started", "    [Ended by SIGTERM]"]
    left = editor.wait(lambda: (project / "pid").exists() and (project / "pid").read_text().strip())
    assert is_running(left)
    editor.quit()
    wait_for(lambda: not is_running(left))
