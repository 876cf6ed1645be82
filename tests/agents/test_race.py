"""Real agents race on one prompt."""

from support.races import columns, wait_states
from support.repositories import contents, git, repository, write


def test_codex_and_claude_race_and_the_main_folder_waits_for_the_merge(
    make_real_agent, connect, agent_project
):
    main = repository(agent_project, {})
    write(main, {"notes.txt": "first\nold\nlast\nuncommitted\n"})
    before, status = contents(main), git(main, "status", "--porcelain")
    editor = connect(make_real_agent("codex"), make_real_agent("claude"))

    editor.command("Reprise race codex claude EDIT notes.txt SHELL`pwd > where.txt`")
    wait_states(editor, "idle", "idle")
    editor.wait(
        lambda: all("where.txt" in text and "Tool finished." in text for text in columns(editor))
    )
    assert all("M notes.txt +1 -1" in text for text in columns(editor))
    names = [text.partition("\n")[0] for text in columns(editor)]
    editor.keys("[f")
    editor.wait(lambda: [text.rpartition("/")[2] for text in columns(editor)] == names)
    assert (contents(main), git(main, "status", "--porcelain")) == (before, status)

    editor.keys("<Tab>gm")
    editor.choose("Discard codex")
    assert (main / "notes.txt").read_text() == "first\nnew\nlast\nuncommitted\n"
    assert (main / "where.txt").read_text().endswith(f"/{names[1]}\n")
    editor.keys("q")
    wait_states(editor, "discarded", "✓ merged")
