""":checkhealth reprise, on a machine that works and on ones that don't."""

import contextlib
import re
import sqlite3
import sys
import venv

import pytest

from support.reviewing import run
from support.scripts import ScriptedAgent, gate


def checkhealth(editor):
    editor.command("checkhealth reprise")
    report = "\n".join(editor.nvim.current.buffer[:])
    editor.command("bwipeout")
    assert "Failed to run healthcheck" not in report
    return report


def lines_with(level, report):
    return re.findall(rf"^- (?:\S+ )?{level} (.*)", report, re.MULTILINE)


def test_a_working_setup_has_no_complaints(editor, agent):
    info = {"name": "Scripted", "version": "2.0"}
    agent.configure(initialize={**agent.script["initialize"], "agentInfo": info})
    editor.ask("Hello")

    report = checkhealth(editor)

    assert lines_with("ERROR", report) == lines_with("WARNING", report) == []
    assert f"OK {sys.executable}" in report
    assert re.search(r"agent-client-protocol \d.*pynvim \d", report)
    assert f"OK {editor.data_dir}/history.db holds 1 session\n" in report
    assert "OK git version" in report
    assert re.search(r"OK Hosts of this store with a socket in /\S+: 1\n", report)
    assert "`detached.notify` is not set" in report
    assert "OK scripted (default): Scripted 2.0 (load, resume, list, fork)" in report
    assert "OK demo: " in report
    assert "- codex is not installed: `npm install -g @agentclientprotocol/codex-acp`" in report
    assert "- kimi is not installed: `npm install -g @moonshot-ai/kimi-code`" in report
    editor.ask("Still there?")
    assert "Earlier: 1" in editor.text()


def test_faults_are_named_and_agents_are_tried_together(launch, tmp_path):
    agents = {name: ScriptedAgent(tmp_path / name) for name in ("crashing", "forgetful", "silent")}
    agents["crashing"].on("initialize", ("stderr", "no API key"), ("exit", 3))
    agents["forgetful"].configure(initialize={})
    agents["silent"].on("initialize", gate("never"))
    # Each waits for the other to have started, so one after the other would time out.
    for name, other in (("forgetful", "silent"), ("silent", "forgetful")):
        meet = ': > "$0"; until [ -e "$1" ]; do /bin/sleep 0.05; done; shift; exec "$@"'
        marks = str(tmp_path / f"{name}.started"), str(tmp_path / f"{other}.started")
        agents[name].config["cmd"][:0] = ["/bin/sh", "-c", meet, *marks]
    (not_a_folder := tmp_path / "file").touch()
    options = {
        "agent": "codex",
        "agents": {"demo": False, **{name: agent.config for name, agent in agents.items()}},
        "data_dir": str(not_a_folder),
        "timeouts": {"start": 4},
        "pannel": {},
    }

    report = checkhealth(launch(options, env={"PATH": str(tmp_path)}))

    option, store, codex, crashing, silent = lines_with("ERROR", report)
    assert "pannel" in option
    assert str(not_a_folder) in store
    assert "codex is not installed" in codex
    assert "npm install -g @agentclientprotocol/codex-acp" in report
    assert "exited with code 3" in crashing
    assert "no API key" in report
    assert "did not answer initialize within 4 s" in silent
    git, forgetful = lines_with("WARNING", report)
    assert "need git" in git
    assert "forgetful: answers, but cannot load or resume" in forgetful
    assert report.count("ADVICE:") == 7


def test_it_works_without_python_and_installs_nothing(launch, tmp_path):
    venv.create(tmp_path / "bare", symlinks=True)
    editor = launch(env={"PATH": str(tmp_path / "bin")})
    editor.lua("require('reprise.python.layout').checkout_venv = ...", str(tmp_path / "none"))

    report = checkhealth(editor)
    [error] = lines_with("ERROR", report)
    assert "no Python was found on PATH. Install Python 3.10" in error
    assert "demo (default): not tried" in report

    editor.lua("vim.env.PATH = ...", str(tmp_path / "bare/bin"))
    report = checkhealth(editor)
    assert "WARNING The Python packages are not installed yet" in report
    assert ":Reprise install" in report

    editor.call("setup", {"python": str(tmp_path / "bare/bin/python")})
    report = checkhealth(editor)
    assert "No module named 'acp'" in lines_with("ERROR", report)[0]
    assert "or remove the `python` option" in report

    assert editor.notices() == []
    assert editor.host_pid() is None
    assert not (editor.home / ".local/share/nvim/reprise-python").exists()


@pytest.mark.parametrize(
    ("line", "kind"),
    [
        ("server:/homes on {} type nfs4 (rw,relatime)", "nfs4"),
        ("me@server: on {} type fuse.sshfs (rw)", "fuse.sshfs"),
        ("//me@server/homes on {} (smbfs, nodev, nosuid)", "smbfs"),
    ],
)
def test_it_warns_of_a_network_file_system_and_shows_sizes_and_the_last_backup(
    start, home, tmp_path, line, kind
):
    table = ["/dev/a on / type ext4 (rw)", line.format(home), f"x on {home}/.lo type cifs (rw)"]
    (tmp_path / "mount").write_text("#!/bin/sh\ncat <<END\n" + "\n".join(table) + "\nEND\n")
    (tmp_path / "mount").chmod(0o700)
    editor = start(env={"PATH": f"{tmp_path}:/usr/bin:/bin"}, agents={"demo": False})
    editor.ask("Hello")
    run(editor, "backup")

    report = checkhealth(editor)

    (warning,) = lines_with("WARNING", report)
    assert warning == f"{editor.data_dir} is on a network file system ({kind})"
    assert re.search(r"Sizes: backups 0\.\d MB, .*history\.db \d\.\d MB", report)
    assert re.search(r"Last backup: \d{4}-\d\d-\d\d", report)


def test_it_finds_damage_that_counting_the_sessions_does_not_meet(editor, start):
    editor.ask("hello")
    editor.quit()
    with contextlib.closing(sqlite3.connect(editor.data_dir / "history.db")) as db, db:
        db.execute("UPDATE entries SET data = x'c1'")
    assert "Run :Reprise recover" in str(lines_with("ERROR", checkhealth(start())))
