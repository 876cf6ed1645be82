"""The review in the user's own window, and the keys that both kinds of review share."""

import pytest

from checkpoints.folders import state, write
from support.reviewing import answered, told
from support.scripts import gate, say
from ui.test_snippets import LUA

LINES = "".join(f"line {number}\n" for number in range(1, 31))
LONG = "\t" + "".join(f"word{number:02} " for number in range(20)) + "深\x01end"
LOOK = "[bufname(), getline('.')]"


def wait_in(editor, name, line):
    editor.wait(lambda: (now := editor.nvim.eval(LOOK))[0].endswith(name) and now[1] == line)


def wait_screen(editor, text):
    editor.wait(lambda: text in editor.screen())


def marked(editor, group):
    """The texts that have this highlight in the current buffer, virtual ones too."""
    buffer, found = editor.nvim.current.buffer, []
    for _, row, column, mark in buffer.api.get_extmarks(-1, 0, -1, {"details": True}):
        if mark.get("hl_group") == group and mark.get("hl_eol"):
            found += buffer[row : mark["end_row"]]
        elif mark.get("hl_group") == group:
            found.append(buffer[row][column : mark["end_col"]])
        found += [text for line in mark.get("virt_lines", []) for text, hl in line if hl == group]
    return found


def test_a_change_is_drawn_over_its_buffer_at_80_columns(start, project, turn):
    editor = start(review={"layout": "inline"})
    editor.command("set columns=80 lines=24")
    tall = "".join(f"tall {number}\n" for number in range(50))
    write(project, {"a.txt": f"top\n{LONG}\n{LINES}bottom\n", "b.txt": f"b\n{tall}"})
    editor.command("edit a.txt | setlocal winbar=mine")
    buffer = editor.nvim.current.buffer
    turn(editor, "sed -i '1,2d; s/^line 3$/line three/; $d' a.txt; echo b > b.txt")
    editor.go_to("M a.txt")
    editor.keys("R")
    wait_screen(editor, "1/2 a.txt")
    assert editor.nvim.current.buffer == buffer and len(editor.nvim.windows) == 1
    top = editor.screen().split("\n")[:9]
    assert top[0].startswith(" 1/2 a.txt") and "3 hunks  ]c next  dp keep" in top[0]
    assert top[1] == "top" and top[2].startswith(" " * 8 + "word00") and "word19 深^Aend" in top[3]
    assert top[4:] == ["line 1", "line 2", "line 3", "line three", "line 4"]
    assert marked(editor, "RepriseDiffAdd") == ["line three"]
    assert marked(editor, "RepriseDiffAddText") == ["three"]
    assert marked(editor, "RepriseDiffDeleteText") == ["3"]

    editor.keys("G")
    wait_screen(editor, "line 30\nbottom")
    editor.keys("gg")
    wait_screen(editor, "\ntop\n")
    editor.keys("9GAx<Esc>")
    editor.wait(lambda: "line 9x" in marked(editor, "RepriseDiffAdd"))
    editor.keys("u:edit b.txt<CR>")  # The review goes along.
    wait_screen(editor, "more removed. dD shows all")
    editor.keys("dD")
    editor.wait(lambda: editor.nvim.eval("[bufname(), &diff]") == ["b.txt", 1])
    editor.keys("dD")
    wait_screen(editor, "more removed")
    editor.keys(":split other<CR>")
    assert editor.nvim.eval("&winbar") == ""
    editor.keys(":quit<CR>[f")
    wait_in(editor, "a.txt", "line 1")

    editor.keys("q")
    editor.wait(lambda: editor.window("reprise"))
    assert editor.nvim.eval("[bufname(), &winbar, &modified]") == ["a.txt", "mine", 0]
    assert buffer.api.get_extmarks(-1, 0, -1, {}) == [] == buffer.api.get_keymap("n")
    assert editor.errors() == []


def test_new_deleted_binary_and_moved_files_are_stepped_through(editor, project, turn):
    write(project, {"gone": "bye\n", "old": LINES, "pic": "\0a", "same": "as it was\n"})
    before = state(project)
    editor.command("edit notes")
    turn(
        editor,
        "rm gone; echo hi > new; printf '\\0bb' > pic; mv same twin;"
        " sed 's/^line 9$/nine/; s/^line 20$/twenty/' old > moved; rm old",
    )
    editor.command("Reprise review inline")
    wait_in(editor, "gone", "bye")
    assert marked(editor, "RepriseDiffDelete") == ["bye"] and "1/5 gone" in editor.screen()
    editor.keys("do")
    wait_in(editor, "moved", "nine")
    assert "was old · 2 hunks" in editor.screen()
    editor.keys("do")
    wait_in(editor, "moved", "twenty")
    assert (project / "moved").read_text() == LINES.replace("line 20", "twenty")
    editor.keys("dO")
    wait_in(editor, "new", "hi")
    editor.keys("[f")
    wait_screen(editor, "reverted")
    assert editor.nvim.funcs.bufname().endswith("old")
    editor.keys("]f")
    wait_in(editor, "new", "hi")
    assert marked(editor, "RepriseDiffAdd") == ["hi"] and "new file" in editor.screen()
    editor.keys("do")
    wait_screen(editor, "Binary file, 2 bytes")
    editor.keys("do")
    wait_in(editor, "twin", "as it was")
    assert "nothing else is left" in answered(editor, lambda: editor.keys("dp"))
    editor.keys("[f")
    wait_in(editor, "pic", "Binary file, 2 bytes")
    editor.keys("q")
    assert editor.nvim.funcs.bufname() == "notes"
    before["twin"] = before.pop("same")
    assert state(project) == before and editor.errors() == []


def test_the_user_is_led_back_and_keeps_the_files_that_they_worked_in(editor, agent, project, turn):
    write(project, {"a": LINES, "b": "b\n", "c": "c\n", "d": "d\n", "notes": LINES})
    turn(editor, "sed -i 's/^line 5$/five/' a; echo 1 | tee -a b c d")
    editor.lua(next(snippet for snippet in LUA if "<Leader>ar" in snippet))
    editor.keys(":edit notes<CR>:setlocal bufhidden=wipe<CR>12GA!<Esc>\\ar")
    wait_in(editor, "a", "five")
    editor.keys("do")
    wait_in(editor, "b", "1")
    editor.keys("q")
    assert editor.nvim.eval(LOOK) == ["notes", "line 12!"]
    assert editor.nvim.eval("[&bufhidden, bufloaded('a'), bufloaded('b')]") == ["wipe", 0, 0]

    agent.on_prompt("shout", gate("answer"), say("```\nONE\n```"))
    editor.keys("\\ar")
    wait_in(editor, "b", "1")
    editor.keys("omine<Esc>:write<CR>dd:write<CR>]f")
    wait_in(editor, "c", "1")
    editor.keys(":Reprise edit shout<CR>]f")
    wait_in(editor, "d", "1")
    agent.open_gate("answer")
    editor.wait(lambda: editor.nvim.eval("getbufline('^c$', 2)") == ["ONE"])
    editor.keys("2[f")
    wait_in(editor, "b", "1")
    editor.keys("uq")
    assert editor.nvim.current.buffer[:] == ["b", "1", "mine"] and editor.errors() == []


@pytest.mark.parametrize("layout", ["inline", "tab"])
def test_keys_outlast_a_pause_and_plugins_that_map_later(editor, agent, project, turn, layout):
    def slowly(operator, rest):
        editor.nvim.input(operator)
        editor.wait(lambda: editor.nvim.api.get_mode()["mode"] == "no")
        editor.keys(rest)

    write(project, {"a.txt": LINES})
    turn(editor, "sed -i 's/^line 2$/two/; s/^line 20$/late/' a.txt")
    editor.command("edit a.txt | set timeoutlen=20")
    editor.command("onoremap <buffer> o iw")
    editor.lua("""
        vim.api.nvim_create_autocmd("ModeChanged", { pattern = "n:no", callback = function()
          vim.g.listed = vim.fn.maparg("o", "o", false, true).desc or "mine"
        end })""")  # as which-key looks
    editor.command(f"Reprise review {layout}")
    wait_in(editor, "a.txt", "two")
    editor.command("nnoremap <buffer> ]c <Cmd>let g:theirs = 1<CR>")  # as gitsigns attaches
    editor.wait(lambda: "Next hunk" in editor.nvim.eval("execute('nmap ]c')"))

    slowly("d", "o")
    wait_in(editor, "a.txt", "late")
    assert (project / "a.txt").read_text() == LINES.replace("line 20", "late")
    assert editor.nvim.vars["listed"].startswith("Revert this hunk")
    slowly("y", "o")
    assert editor.nvim.vars["listed"] == "mine" and editor.nvim.funcs.getreg() == "late"
    editor.keys("zRgg")
    slowly("d", "d")
    slowly("d", "w")
    editor.keys("jdd.")
    assert editor.nvim.current.buffer[:2] == ["2", "line 5"]

    editor.keys("q]c")
    assert editor.nvim.vars["theirs"] == 1 and editor.nvim.funcs.maparg("o", "o") == "iw"
    editor.ask("and now?")
    assert "Reverted: this change to a.txt" in told(agent)
