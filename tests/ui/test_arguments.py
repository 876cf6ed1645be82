"""What each subcommand accepts, and what it says about the rest."""

from support.protocol import select

FREE_TEXT = {"history", "send", "steer", "ask", "edit", "rename", "export", "backup", "reject"}
ACCEPTED = {
    "rewind": "a turn's number",
    "detach": "`off` or nothing",
    "open": "a session's id",
    "new": "gemini, kimi",
    "handoff": "gemini, kimi",
    "race": "gemini, kimi",
    "worktree": "gemini, kimi",
    "visit": ":checkhealth reprise lists them",
    "discard": ":checkhealth reprise lists them",
    "merge": "`all`, `branch` and a name, or nothing",
    "blame": "`file` or nothing",
    "add": "a path, or one of: buffer, clipboard, diagnostics, diff, quickfix, selection",
    "prompt": "There are: commit, explain",
    "answer": "an option's number",
    "import": "`cancel`",
    "review": "`session`, and `inline`, `tab` or `quickfix`",
    "stage": "`session` or nothing",
    "mode": "read-only, write",
    "option": "There are: mode",
    "model": "offers no model",
}


def told(editor, line):
    """The one message that the command brings."""
    editor.lua("_G.notices = {}")
    editor.command(line)
    [notice] = editor.wait(editor.notices)
    return notice


def completions(editor, line):
    return editor.nvim.funcs.getcompletion(line, "cmdline")


def test_every_subcommand_refuses_a_mistyped_argument_and_does_nothing(editor, agent):
    agent.configure(settings={"configOptions": [select("mode", "write", "read-only", "write")]})
    session = editor.ask("hello")
    before = agent.wire()

    for name in sorted(set(completions(editor, "Reprise ")) - FREE_TEXT):
        notice = told(editor, f"Reprise {name} cancle")
        assert ACCEPTED.get(name, "takes no argument") in notice
        assert "cancle" in notice or name == "model"

    assert [row["id"] for row in editor.sessions()] == [session] == [editor.status()["id"]]
    assert agent.wire() == before
    assert editor.lua("return #menus") == 0


def test_the_wrong_part_is_named_before_the_host_starts(bare):
    for line, wrong in (
        ("import cancel now", "now"),
        ("review session quikfix", "quikfix"),
        ("answer 0", "0"),
        ("answer 1 2", "1 2"),
        ("answer 1.5", "1.5"),
        ("open 100%s", "100%s"),
    ):
        assert f"not `{wrong}`" in told(bare, f"Reprise {line}")
    assert bare.host_pid() is None


def test_completion_offers_what_is_still_accepted_and_loads_no_panel(bare):
    assert completions(bare, "Reprise import ") == ["cancel"]
    assert completions(bare, "Reprise review ") == ["session", "inline", "tab", "quickfix"]
    assert completions(bare, "'<,'>Reprise! review  session ") == ["inline", "tab", "quickfix"]
    assert sorted(completions(bare, "Reprise handoff c")) == ["claude", "codex", "copilot"]
    for line in ("import cancel ", "new codex ", "cancel ", "answer ", "frobnicate "):
        assert completions(bare, f"Reprise {line}") == []
    assert bare.lua("return package.loaded['reprise.panel']") is None


def test_a_bang_or_range_that_means_nothing_is_told_and_stops_nothing(editor, project):
    editor.ask("hello")
    assert "ignores the `!`" in told(editor, "Reprise! toggle")
    assert editor.window("reprise") is None

    editor.command("1Reprise export whole.md")
    editor.wait_notice("exported to")
    assert "reprise: :Reprise export ignores the range" in editor.notices()
    assert "hello" in (project / "whole.md").read_text()


def test_a_mapping_from_visual_mode_works_in_silence(editor):
    editor.command("xnoremap Q :Reprise toggle<CR>")
    editor.keys("VQ")
    editor.wait(lambda: editor.window("reprise"))
    assert editor.notices() == []
