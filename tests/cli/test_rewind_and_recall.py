"""A branch's history server gives nothing from after the cut."""

from cli.command import serving


def test_a_branch_cannot_recall_what_was_taken_back(start, agent):
    editor = start(recall=True)
    other = editor.ask("An unrelated heron")
    editor.command("Reprise new")
    editor.ask("Hello")
    original = editor.ask("A mistaken heron")
    editor.call("rewind", {"turn": 2, "files": False})
    editor.wait(lambda: editor.status()["id"] != original and editor.status()["state"] == "idle")
    branch = editor.ask("Try again")

    [ours] = agent.sent("session/new")[-1]["mcpServers"]
    assert ours["args"][-1] == f"--session={branch}"
    with serving([ours["command"], *ours["args"]], cwd="/") as server:
        found = server.call("search_history", query="heron")
        assert other in found and "mistaken" not in found
        assert "rewound" in server.call("read_session", session=original)
