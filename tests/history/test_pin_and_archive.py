"""Pin and archive, by command."""

from support.reviewing import run


def picker_rows(editor, count):
    editor.command("Reprise history")
    editor.wait(lambda: editor.text("reprise-history").count("scripted") == count)
    rows = editor.text("reprise-history").split("\n")
    editor.ctrl_c()
    editor.wait(lambda: not editor.window("reprise-history"))
    return rows


def switch(editor, subcommand, field, value):
    """Run the command, and return what it said once the status shows its effect."""
    notice = run(editor, subcommand)
    editor.wait(lambda: editor.status()[field] is value)
    return notice


def older_of_two(editor):
    older = editor.ask("older")
    editor.command("Reprise new")
    editor.ask("newer")
    editor.call("open", older)
    return older


def test_pin_puts_the_shown_session_on_top_and_again_takes_it_off(editor):
    older = older_of_two(editor)

    assert switch(editor, "pin", "pinned", True) == "reprise: this session is pinned"
    assert [row["id"] for row in editor.sessions(pinned=True)] == [older]
    assert editor.stored("SELECT id FROM sessions WHERE pinned") == [older]
    top, _ = picker_rows(editor, 2)
    assert "★" in top and "older" in top

    assert "no longer pinned" in switch(editor, "pin", "pinned", False)
    assert editor.sessions(pinned=True) == []
    assert "newer" in picker_rows(editor, 2)[0]


def test_archive_hides_the_shown_session_but_not_from_search_and_again_brings_it_back(editor):
    editor.command("Reprise")
    assert "this is a draft" in run(editor, "archive")
    older = older_of_two(editor)

    assert switch(editor, "archive", "archived", True) == "reprise: this session is archived"
    assert [row["id"] for row in editor.sessions(archived=True, query="older")] == [older]
    assert editor.stored("SELECT id FROM sessions WHERE archived") == [older]
    [only] = picker_rows(editor, 1)
    assert "newer" in only

    assert "no longer archived" in switch(editor, "archive", "archived", False)
    assert editor.sessions(archived=True) == []
    assert "older" in picker_rows(editor, 2)[1]
