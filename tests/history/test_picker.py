"""The floating picker."""

import subprocess

from support.scripts import DEFAULT, gate, say, text_content, tool

LIST = "reprise-history"


def titles(editor):
    return [line[3:].split("  ")[0] for line in editor.text(LIST).split("\n")]


def selected(editor):
    window = editor.window(LIST)
    return window.buffer[window.cursor[0] - 1]


def listed(number, project, title=None):
    at = f"2020-01-01T00:{number // 60:02}:{number % 60:02}Z"
    title = title or f"listed {number}"
    return {"sessionId": f"s{number}", "cwd": str(project), "title": title, "updatedAt": at}


def converse(editor, *prompts):
    sessions = []
    for prompt in prompts:
        editor.command("Reprise new")
        sessions.append(editor.ask(prompt))
    return sessions


def test_it_draws_from_the_store_then_merges_every_page_under_a_still_selection(
    editor, agent, project
):
    converse(editor, "older", "newer")
    agent.on_prompt("busy", gate("never"))
    editor.command("Reprise new")
    editor.call("send", "busy")
    editor.wait_state("running")
    future = [{**listed(n, project), "updatedAt": "2100-01-01T00:00:00Z"} for n in range(70)]
    pages = {
        "": {"sessions": future[:40], "nextCursor": "empty"},
        "empty": {"sessions": [], "nextCursor": "last"},
        "last": {"sessions": future[30:], "nextCursor": "last"},
    }
    agent.configure(pages=pages)
    agent.on("session/list", gate("list"), DEFAULT)

    editor.command("Reprise history")
    editor.wait(lambda: titles(editor) == ["busy", "newer", "older"])
    assert selected(editor).startswith(" ● busy")
    editor.keys("<C-n><C-n>")
    editor.wait_text("older\n", "reprise-preview")
    assert selected(editor).split()[-2:] == ["scripted", "now"]

    agent.open_gate("list")
    editor.wait(lambda: len(titles(editor)) == 73)
    assert "older" in selected(editor)
    editor.keys("<CR>")
    editor.wait(lambda: editor.said() == ["older", "Answer 1. Earlier: 0"])
    assert editor.window(LIST) is None
    assert editor.nvim.current.buffer.options["filetype"] == "reprise-prompt"


def test_closing_it_leaves_the_cursor_where_it_was(editor):
    editor.keys("isome code<Esc>:Reprise history<CR>")
    editor.wait_text("No sessions", LIST)
    editor.keys("typed")
    editor.ctrl_c()
    assert (editor.nvim.current.line, editor.nvim.current.window.cursor) == ("some code", (1, 8))
    assert (editor.nvim.api.get_mode()["mode"], len(editor.nvim.windows)) == ("n", 1)


def test_a_null_cursor_ends_the_list_and_a_title_is_one_line(editor, agent, project):
    sessions = [listed(2, project, "line\n" * 40), listed(1, project, "50% %{x}")]
    agent.configure(pages={"": {"sessions": sessions, "nextCursor": None}})
    editor.command("Reprise history")
    editor.wait_text("50% %{x}", LIST)

    assert [line[:12] for line in editor.text(LIST).split("\n")] == [" ○ line line", " ○ 50% %{x} "]
    assert agent.sent("session/list") == [{}]


def test_a_search_shows_its_snippet_and_enter_lands_on_the_hit(editor, start, agent):
    filler = "\n".join(f"line {n}" for n in range(300))
    agent.on_prompt("first", say(f'{filler}\nwe call foo_bar("x") 数据库 here\n{filler}'))
    edit = tool("t", "Patch", locations=[{"path": "/src/quokka.py"}], content=text_content("ok"))
    agent.on_prompt("second", edit)
    converse(editor, "first", "second")
    editor.quit()

    later = start(agents={"scripted": {"cmd": ["not-installed"]}})
    later.command("Reprise history")
    later.keys("quok")
    later.wait(lambda: "second" in selected(later) and "first" not in later.text(LIST))
    later.keys("<C-w>据")
    later.wait_text("数据库", LIST)
    later.wait(lambda: later.screen().count("we call foo_bar") == 2)
    later.keys('<BS>foo_bar("x")<CR>')

    later.wait(lambda: later.nvim.current.line.startswith("we call"))
    assert later.nvim.current.buffer.options["filetype"] == "reprise"
    assert later.nvim.current.window.cursor[1] == len("we call ")


def test_the_scope_is_the_git_project_or_everything(start, project, tmp_path):
    subprocess.run(["git", "init", "-q", project], check=True)
    (project / "sub").mkdir()
    (tmp_path / "link").symlink_to(project)
    editor = start()
    for folder in (project / "sub", tmp_path / "home"):
        editor.nvim.chdir(str(folder))
        converse(editor, f"in {folder.name}")
    editor.nvim.chdir(str(tmp_path / "link"))

    editor.command("Reprise history")
    editor.wait(lambda: titles(editor) == ["in sub"])
    editor.keys("<C-a>")
    editor.wait(lambda: titles(editor) == ["in home", "in sub"])
    editor.ctrl_c()

    editor.command("Reprise last")
    editor.wait(lambda: editor.status()["title"] == "in sub")


def test_rows_are_renamed_pinned_archived_and_deleted_several_at_once(editor, agent):
    converse(editor, "alpha", "beta", "gamma", "delta")
    editor.command("Reprise history")
    editor.keys("<C-n><C-n><C-n><C-t>")
    editor.wait(lambda: titles(editor) == ["★ alpha", "delta", "gamma", "beta"])
    editor.keys("<C-e>")
    editor.enter("omega")
    editor.wait(lambda: titles(editor)[0] == "★ omega")

    editor.keys("<C-n><Tab><Tab><C-y>")
    editor.wait(lambda: titles(editor) == ["★ omega", "beta"])
    editor.keys("<C-f>")
    editor.wait(lambda: titles(editor) == ["★ omega"])
    editor.keys("<C-f>")
    editor.wait(lambda: titles(editor) == ["delta", "gamma"])

    editor.keys("<Tab><Tab><C-x>")
    assert editor.menu()["prompt"] == "Delete 2 sessions for good?"
    editor.choose("Delete here and in scripted")
    editor.wait_text("No sessions", LIST)
    editor.wait(lambda: len(agent.sent("session/delete")) == 2)
    editor.keys("<Esc><Esc>")
    assert [row["title"] for row in editor.sessions(refresh=True)] == ["beta", "omega"]
    assert [row["title"] for row in editor.sessions(query="omeg")] == ["omega"]
    assert editor.status()["title"] == "beta"


def test_keys_that_a_completion_plugin_passes_on_late_do_nothing(editor):
    editor.command("Reprise history")
    editor.wait(lambda: editor.window("reprise-history"))
    assert editor.nvim.eval("b:completion") is False
    editor.lua("""
        local function mapped(key) return vim.fn.maparg(key, "i", false, true).callback end
        local late = { mapped("<Down>"), mapped("<C-a>") }
        mapped("<C-c>")()
        for _, callback in ipairs(late) do callback() end
    """)
    assert not editor.window("reprise-history") and editor.notices() == []
