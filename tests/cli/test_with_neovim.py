"""The command and the server, on what Neovims store while they run."""

import json
import shlex
import sysconfig
import venv
from pathlib import Path

from cli.command import serving
from support.scripts import CAPABILITIES, END_TURN, say

CODE = "def parse(text):\n    raise OverflowError(text)\n"


def server_of(agent, method="session/new"):
    ours = agent.sent(method)[-1]["mcpServers"][-1]
    return [ours["command"], *ours["args"]]


def test_a_session_is_searched_blamed_and_recalled_until_it_is_deleted(start, agent, project, run):
    editor = start(recall=True)
    write = ("shell", f"printf %s {shlex.quote(CODE)} > parse.py")
    agent.on_prompt("Refuse huge input", write, say("It overflows the lexer."), END_TURN)
    editor.ask("Hello")
    old = editor.ask("Refuse huge input")
    editor.command("Reprise new")
    asker = editor.ask("Why refuse huge input?")
    (project / "parse.py").write_text("import os\n" + CODE)

    for query in ("huge", "OverflowError", "what overflows the lexer", ""):
        rows = json.loads(run("search", "--json", *query.split()).stdout)
        assert rows == editor.sessions(query=query, scope="project") != []
    origin = json.loads(run("blame", "--json", "parse.py:3").stdout)
    assert (origin["session"], origin["turn"], origin["prompt"]) == (old, 2, "Refuse huge input")
    assert json.loads(run("blame", "--json", "parse.py:3:9:").stdout) == origin
    *lines, legend = run("blame", "parse.py").stdout.splitlines()
    assert lines == [
        "                  1  import os",
        f"{old[:8]} turn 2 | 2  def parse(text):",
        "                | 3      raise OverflowError(text)",
        "",
    ]
    assert legend.startswith(f"{old[:8]} turn 2") and legend.endswith("scripted  Refuse huge input")
    assert "turn 2: parse.py: +     raise Over" in run("search", "OverflowError").stdout
    assert "turn 2: Refuse huge input" in run("blame", "--sessions", "parse.py").stdout

    with serving(server_of(agent), cwd="/") as server:
        tools = server.ask("tools/list")["tools"]
        names = [tool["name"] for tool in tools if tool["annotations"]["readOnlyHint"]]
        assert names == ["search_history", "read_session", "sessions_for_file"]
        found = server.call("search_history", query="huge")
        assert f"Session {old}, turn 2 (scripted" in found and asker not in found
        assert "It overflows the lexer." in server.call("read_session", session=old, first_turn=2)
        assert f"Session {old}, turn 2" in server.call("sessions_for_file", path="parse.py")
        assert "has 2 turn" in server.call("read_session", session=old, first_turn=3)
        assert server.call("search_history", query="huge", page=0).startswith("ERROR")

        changed = server.call("search_history", query="OverflowError")
        assert "In its changes to parse.py: +     raise" in changed

        editor.call("open", old[:8])
        assert editor.status()["id"] == old
        editor.wait_text("It overflows the lexer.")
        editor.command("Reprise delete")
        editor.choose("Delete from this history")
        editor.wait(lambda: [row["id"] for row in editor.sessions()] == [asker])

        assert server.call("search_history", query="huge").startswith("No other conversation")
        assert server.call("sessions_for_file", path="parse.py").startswith("No other")
        assert "No session of this project" in server.call("read_session", session=old)
    assert editor.sessions(query="OverflowError") == []
    for command in ("search OverflowError", "blame parse.py", "blame --sessions parse.py"):
        done = run(*command.split())
        assert (done.returncode, done.stdout) == (1, "")
    assert run("show", old).returncode == 1


def test_it_is_off_by_default_and_joins_the_users_servers_in_each_request(start, agent, project):
    editor = start(mcp_servers={"reprise": {"cmd": ["/bin/cat"]}}, env={"TOKEN": "hunter2"})
    editor.ask("Hello")
    [users] = agent.sent("session/new")[-1]["mcpServers"]

    editor.call("setup", {"recall": True})
    editor.command("Reprise new")
    first = editor.ask("Hello")
    for loads in (True, False):
        agent.configure(initialize={"agentCapabilities": {**CAPABILITIES, "loadSession": loads}})
        editor.command("Reprise release")
        editor.wait_state("stored")
        editor.call("setup", {"agents": {"scripted": {"env": {"LOADS": str(loads)}}}})
        editor.ask("Again")
    editor.command("Reprise fork")
    editor.wait_text("Forked from")

    askers = {"new": first, "load": first, "resume": first, "fork": editor.status()["id"]}
    for method, asker in askers.items():
        theirs, ours = agent.sent(f"session/{method}")[-1]["mcpServers"]
        assert (theirs, ours["name"], ours["env"]) == (users, "reprise_recall", [])
        assert ours["args"][-2:] == [f"--project={project}", f"--session={asker}"]
    assert not [p for p in editor.home.rglob("*") if p.is_file() and b"hunter2" in p.read_bytes()]


def test_the_user_is_told_once_that_copilot_goes_without(start, agent):
    about = {"agentCapabilities": CAPABILITIES, "agentInfo": {"name": "Copilot", "version": "1"}}
    agent.configure(initialize=about)
    editor = start(recall=True, mcp_servers={"mine": {"cmd": ["/bin/cat"]}})
    editor.ask("Hello")
    editor.command("Reprise new")
    editor.ask("Again")
    (notice,) = editor.notices()
    assert "goes without `recall`, the MCP server mine" in str(notice)


def test_checkhealth_gives_a_line_that_serves_the_folder_it_is_run_in(start, project, tmp_path):
    editor = start(data_dir=str(tmp_path / "Zoë's 100% data"))
    session = editor.ask("Remember the heron")
    editor.command("checkhealth reprise")
    report = editor.nvim.current.buffer[:]
    [line] = [each.partition(" -- ")[2] for each in report if "codex mcp add reprise" in each]
    assert shlex.split(line) == [f"{editor.home}/.local/share/nvim/reprise-bin/reprise", "mcp"]
    with serving(shlex.split(line), cwd=project) as server:
        assert session in server.call("search_history", query="heron")


def test_without_the_sdk_sessions_work_and_the_user_is_told(start, agent, tmp_path):
    venv.create(folder := tmp_path / "python", symlinks=True)
    [packages] = folder.glob("lib/*/site-packages")
    for package in Path(sysconfig.get_path("purelib")).iterdir():
        if not package.name.startswith("mcp"):
            (packages / package.name).symlink_to(package)
    editor = start(recall=True, python=str(folder / "bin/python"))
    editor.ask("Hello")
    editor.wait_notice("lacks the MCP SDK")
    assert agent.sent("session/new")[0]["mcpServers"] == []
