"""Has the plugin of a given commit write a data folder, for test_released_data.py.

    .venv/bin/python tests/upgrade/write_data_folder.py COMMIT

fixtures/COMMIT.tar.gz gets the data folder, the project and the agent's own sessions.
fixtures/COMMIT.json gets the folder that they were in, and what that commit listed and exported
on opening them again. The plugin and the test harness both come from a checkout of the commit.
"""

import json
import os
import signal
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
REPOSITORY = HERE.parents[1]
DATA = "home/.local/share/nvim/reprise"

FIRST_EDIT = (
    r"printf 'one\r\n2\r\n' > crlf.txt; rm 旧/gone.txt; printf '\0\377new' > picture;"
    " echo true > run.sh; chmod 755 run.sh"
)
SECOND_EDIT = r"printf 'one\r\n2\r\nthree' > crlf.txt; echo later > later.txt"


def every_kind_of_entry(editor, agent, project):
    from support import scripts as s
    from support.protocol import answer, diff

    path, text = project / "notes.txt", {"type": "text", "text": "the summary"}
    output = {"terminal_output_delta": {"data": "2 passed\n"}, "terminal_exit": {"exit_code": 0}}
    agent.on_prompt(
        "show everything",
        s.think("a thought"),
        s.update("plan", entries=[{"content": "read it all", "status": "completed"}]),
        s.update("plan_update", plan={"type": "markdown", "planId": "p", "content": "# Maybe"}),
        s.update("plan_removed", planId="p"),
        s.tool("edit", "Edit notes", kind="edit", content=diff(path, "old\n", "new\n")),
        s.tool_update("edit", status="completed", locations=[{"path": str(path), "line": 1}]),
        s.tool("run", "make check", kind="execute", rawInput={"command": "make check"}),
        *(s.permission("run"), s.ANSWERED),
        s.tool_update("run", status="completed", _meta=output),
        s.tool("find", "Look it up", status="failed", content=s.text_content("no such page")),
        s.update("notice", severity="warning", title="Nearly out", description="of quota"),
        s.update("compaction_update", compactionId="c", status="in_progress"),
        s.update("compaction_summary_chunk", compactionId="c", content=text),
        s.update("compaction_update", compactionId="c", status="completed"),
        s.update("weather_update", sky="clear"),
        s.update("usage_update", used=50, size=200, cost={"amount": 0.5, "currency": "USD"}),
        s.say("The walrus says 你好世界 🦭\n\n```lua\nprint(1)\n```", "m"),
    )
    agent.on_prompt("now fail", s.error("Out of order"))
    agent.on_prompt("now stop", s.say("Stopping", "n"), s.UNTIL_CANCELLED)
    editor.command("Reprise new")
    for line in ("mode read-only", "model large", "add notes.txt"):
        editor.command(f"Reprise {line}")
    editor.wait(lambda: editor.status().get("model") == "Large")
    editor.call("send", "show everything")
    answer(editor, "make check", "allow")
    editor.wait_state("idle")
    editor.ask("now fail")
    editor.call("send", "now stop")
    editor.wait_text("Stopping")
    editor.command("Reprise cancel")
    editor.wait_state("idle")
    editor.command("Reprise rename Renamed 标题")
    editor.command("Reprise add notes.txt")
    editor.keys("ihalf a thought<CR>on two lines<Esc>")


def edits_and_a_revert(editor, agent):
    from support.reviewing import run
    from support.scripts import say

    agent.on_prompt("first edit", ("shell", FIRST_EDIT), say("Edited.", "a"))
    agent.on_prompt("second edit", ("shell", SECOND_EDIT), say("Edited again.", "b"))
    editor.command("Reprise new")
    editor.ask("first edit")
    editor.ask("second edit")
    assert "reverted 2 files" in run(editor, "undo")
    run(editor, "pin")


def organised_sessions(editor, agent, project):
    """Return the handed-off session."""
    from support.reviewing import run

    editor.command("Reprise new")
    doomed = editor.ask("to be deleted")
    editor.command("Reprise delete")
    editor.choose("Delete from this history")
    editor.wait(lambda: editor.status().get("id") != doomed)
    editor.command("Reprise new")
    editor.keys("ityped in a draft<Esc>")
    editor.command("Reprise new")
    editor.ask("about otters")
    run(editor, "archive")
    editor.command("Reprise handoff")
    handed_off = editor.ask("carried over")
    agent.outside_turn("theirs", "asked elsewhere", "answered elsewhere", project)
    editor.sessions(refresh=True)
    return handed_off


def a_bad_end(editor, agent, handed_off):
    """The host is killed in the middle of a turn, with three things still in the outbox."""
    from support.processes import kill
    from support.scripts import gate, say

    agent.on_prompt("cut off", say("Half ", "c"), gate("more"), say("an answer", "c"), gate("no"))
    editor.command("Reprise new")
    editor.call("send", "cut off")
    editor.wait(lambda: "Half" in editor.text() and editor.sessions())
    agent.open_gate("more")
    editor.command("Reprise add notes.txt")
    editor.call("send", "kept in the queue")
    editor.wait(lambda: editor.status()["queued"] and editor.sessions(query="half an answer"))
    editor.wait(lambda: b"two lines" in b"".join(editor.stored("SELECT value FROM notes")))

    host = editor.host_pid()
    os.kill(host, signal.SIGSTOP)
    try:
        editor.call("send", "kept in the outbox")
        editor.command("Reprise new")
        editor.call("send", "first of a draft")
        editor.call("open", handed_off)
        editor.keys("ilast words<Esc>")
        editor.nvim.command("qa!", async_=True)
        editor.process.wait(30)
    finally:
        kill(host)
        editor.process.kill()
    assert len(list(editor.data_dir.glob("outbox/*.prompt"))) == 3


def listed_and_exported(editor, folder):
    rows, entries = editor.sessions(), {}
    for row in rows:
        if row["stored"]:
            file = folder / f"{row['id']}.json"
            editor.call("open", row["id"])
            editor.wait_state("stored")
            editor.command(f"Reprise export {file}")
            editor.wait_notice(file.name)
            entries[row["title"]] = json.loads(file.read_text())["entries"]
    return {"rows": rows, "entries": entries}


def ownerless(member):
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


def write(root, fixture):
    from support.editor import Editor
    from support.protocol import select
    from support.scripts import ScriptedAgent

    home, project, agent = root / "home", root / "project", ScriptedAgent(root / "agent")
    home.mkdir()
    (project / "旧").mkdir(parents=True)
    (project / "旧/gone.txt").write_bytes(b"caf\xe9")
    (project / "crlf.txt").write_bytes(b"1\r\n2\r\n")
    (project / "picture").write_bytes(b"\0\xffold")
    (project / "notes.txt").write_bytes(b"attached\n")
    choices = (
        select("mode", "write", "read-only", "write"),
        select("model", "small", "small", "large"),
    )
    agent.configure(settings={"configOptions": choices})
    options = {"agent": "scripted", "agents": {"scripted": agent.config}}

    editor = Editor(home, project, options)
    try:
        every_kind_of_entry(editor, agent, project)
        edits_and_a_revert(editor, agent)
        a_bad_end(editor, agent, organised_sessions(editor, agent, project))
    finally:
        editor.close()
    with tarfile.open(f"{fixture}.tar.gz", "w:gz") as archive:
        for name in (DATA, "project", "agent/sessions"):
            archive.add(root / name, name, filter=ownerless)

    editor = Editor(home, project, options)
    try:
        seen = {"root": str(root), **listed_and_exported(editor, home)}
    finally:
        editor.close()
    Path(f"{fixture}.json").write_text(json.dumps(seen, indent=1, sort_keys=True) + "\n")


def main(commit):
    os.umask(0o022)
    os.environ.setdefault("REPRISE_TEST_NVIM", str(REPOSITORY / ".tools/bin/nvim"))
    with tempfile.TemporaryDirectory() as checkout, tempfile.TemporaryDirectory() as root:
        files = subprocess.check_output(["git", "archive", commit], cwd=REPOSITORY)
        subprocess.run(["tar", "-xf", "-", "-C", checkout], input=files, check=True)
        sys.path.insert(0, f"{checkout}/tests")  # so `support` is imported only from here on
        write(Path(root).resolve(), HERE / "fixtures" / commit)


if __name__ == "__main__":
    main(*sys.argv[1:])
