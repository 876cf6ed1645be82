from checkpoints.folders import state, write
from reprise_nvim.editor.intents.review import FILES_PER_PAGE
from support.reviewing import answered, run, told, wait_at

LINES = "".join(f"line {number}\n" for number in range(1, 31))
THREE_HUNKS = "sed 's/^line 2$/two/; /^line 15$/d; s/^line 28$/late/' a.txt > t; mv t a.txt"
WINDOW = "[&diff, &scrollbind, &cursorbind, &wrap, &foldmethod, &foldcolumn, &winbar, &number]"


def rows(editor):
    return [row.strip() for row in editor.text("reprise-review").split("\n")]


def test_step_keep_revert_and_quote(editor, agent, project, turn):
    write(project, {"a.txt": LINES, "gone.txt": "bye\n", "pic": "\0a"})
    before = state(project)
    turn(editor, f"{THREE_HUNKS}; rm gone.txt; printf '\\0bb' > pic")
    editor.command("Reprise review")
    wait_at(editor, "a.txt", "two")
    assert rows(editor) == ["M a.txt +2 -3", "D gone.txt +0 -1", "M pic binary"]

    editor.keys("dp")
    wait_at(editor, "a.txt", "line 16")
    editor.keys("do")
    wait_at(editor, "a.txt", "late")
    expected = LINES.replace("line 2\n", "two\n").replace("line 28", "late")
    assert (project / "a.txt").read_text() == expected
    assert "no more hunks" in answered(editor, lambda: editor.keys("[c"))
    editor.keys("dc")
    editor.enter("Why late?")

    editor.keys("]c")
    wait_at(editor, "absent/gone.txt", "")
    editor.keys("dO")
    wait_at(editor, "gone.txt", "bye")
    editor.keys("du")
    wait_at(editor, "absent/gone.txt", "")
    editor.keys("]f")
    wait_at(editor, "pic", "Binary file, 3 bytes")
    editor.keys("q")
    assert editor.text("reprise-prompt") == "a.txt:28: Why late?"
    editor.go_to("Why", "reprise-prompt")
    editor.keys("<CR>")
    editor.wait(lambda: len(agent.prompts()) == 2)
    editor.wait_state("idle")
    assert "-line 28\n+late" in str(agent.sent("session/prompt")[-1]).replace("\\n", "\n")
    assert "Reverted: this change to a.txt" in told(agent) and "\n-line 15\n" in told(agent)
    assert "gone.txt" not in told(agent)

    reviewed = state(project)
    assert "reverted 3 files" in run(editor, "undo")
    assert state(project) == before
    run(editor, "redo")
    assert state(project) == reviewed


def test_the_users_keys_and_options_come_back_however_the_review_ends(start, project, turn):
    editor = start(keys={"review": {"close": "Q"}})
    write(project, {"a.txt": LINES, "b.txt": "b\n"})
    editor.command("set number foldmethod=indent | edit a.txt")
    editor.command("nnoremap <buffer> ]c <Cmd>let g:mine = 1<CR>")
    buffer = editor.nvim.current.buffer
    turn(editor, f"{THREE_HUNKS}; echo c > b.txt")

    def own():
        mappings = [(each["lhs"], each.get("rhs")) for each in buffer.api.get_keymap("n")]
        listed = editor.nvim.eval("map(getbufinfo({'bufloaded': 1}), 'v:val.bufnr')")
        return mappings, editor.nvim.eval(WINDOW), listed

    original = own()
    for ending in ("Q", ":tabclose<CR>", ":quit<CR>", "<C-w>h:bwipeout<CR>"):
        editor.command("Reprise review")
        wait_at(editor, "a.txt", "two")
        editor.keys("]f")
        wait_at(editor, "b.txt", "c")
        editor.keys("[f")
        wait_at(editor, "a.txt", "two")
        editor.keys("gT")
        assert own()[0] == original[0]
        editor.keys("gt]c")
        wait_at(editor, "a.txt", "line 16")
        editor.keys(ending)
        editor.wait(lambda: len(editor.nvim.tabpages) == 1 and own() == original)
        editor.command("tabnew b.txt")
        assert editor.nvim.eval(WINDOW) == original[1]
        editor.command("bwipeout")

    # A reply waits for the command-line window to close.
    editor.keys(":Reprise review<CR>q:")
    editor.wait(lambda: editor.nvim.funcs.exists("#CmdwinLeave"))
    editor.keys(":quit<CR>")
    wait_at(editor, "a.txt", "two")
    editor.keys("]f")
    wait_at(editor, "b.txt", "c")
    editor.keys(":%bdelete!<CR>")
    editor.wait(lambda: not editor.nvim.funcs.exists("#reprise.review"))
    assert editor.errors() == []


def test_a_turn_under_the_cursor_the_whole_session_and_the_quickfix_list(editor, project, turn):
    write(project, {"a.txt": LINES})
    turn(editor, f"{THREE_HUNKS}; echo > brief")
    turn(editor, "true")
    turn(editor, "echo more >> a.txt; rm brief; echo new > z")

    editor.go_to("task 2")
    assert "This turn changed no file" in run(editor, "review")
    assert "not `sesion`" in run(editor, "review sesion")
    editor.go_to("A z +1")
    editor.keys("R")
    wait_at(editor, "z", "new")
    editor.keys("q")
    editor.go_to("task 1")
    editor.command("Reprise review")
    wait_at(editor, "a.txt", "two")
    assert rows(editor) == ["M a.txt +2 -3", "A brief +1 -0"]

    editor.command("Reprise review session")
    editor.wait_text("A z", "reprise-review")
    wait_at(editor, "a.txt", "two")
    assert rows(editor) == ["M a.txt +3 -3", "A z +1 -0"]
    editor.keys("dq")
    editor.wait(lambda: editor.window("qf"))
    assert editor.nvim.eval("map(getqflist(), '[v:val.lnum, v:val.text]')") == [
        [2, "+1 -1 two"],
        [15, "+0 -1 line 15"],
        [27, "+1 -1 late"],
        [30, "+1 -0 more"],
        [1, "added"],
    ]
    editor.keys("<CR>")
    assert editor.nvim.current.line == "two"


FORMS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "latin1": lambda text: text.replace("line", "liné").encode("latin-1"),
    "marked": lambda text: text.encode("utf-8-sig"),
    "mixed": lambda text: text.replace("1\n", "1\r\n").encode(),
    "unended": lambda text: text.rstrip("\n").encode(),
    "utf16": lambda text: text.replace("line", "ਊĀ上").encode("utf-16"),
}


def test_a_reverted_hunk_leaves_every_other_byte_however_the_file_is_saved(
    editor, project, tmp_path, turn
):
    early = LINES.replace("line 1\n", "first 1\n")
    for name, encode in FORMS.items():
        (project / name).write_bytes(encode(LINES))
        (tmp_path / name).write_bytes(encode(early + "last\n"))
    turn(editor, f"cd ..; cp {' '.join(FORMS)} project")
    editor.command("autocmd BufWritePre * call setline(1, 'formatted')")
    editor.command("Reprise review")
    for name, encode in FORMS.items():
        wait_at(editor, name, "first 1\r" if name == "mixed" else "first 1")
        editor.keys("Gdo")
        editor.wait(lambda: editor.nvim.funcs.line("$") == 30)
        assert (project / name).read_bytes() == encode(early)
        editor.keys("ggdo")
        editor.wait_text(f"{name} reverted", "reprise-review")
        assert (project / name).read_bytes() == encode(LINES)
        editor.keys("]f")
    assert "no changes to undo" in run(editor, "undo")


def test_each_of_many_files_keeps_its_own_counts_and_state(editor, project, turn):
    names = [f"f{number:03}" for number in range(FILES_PER_PAGE + 2)]
    write(project, dict.fromkeys(names, "old\n"))
    turn(editor, "for f in f*; do echo new >> $f; done; echo more >> f002; rm f003")
    expected = [f"M {name} +1 -0" for name in names]
    expected[2:4] = "M f002 +2 -0", "D f003 +0 -1"
    editor.command("Reprise review")
    wait_at(editor, "f000", "new")
    editor.wait(lambda: rows(editor) == expected)

    editor.keys("do")
    wait_at(editor, "f000", "old")
    editor.keys("]c")
    wait_at(editor, "f001", "new")
    editor.keys("dp")
    wait_at(editor, "f002", "new")
    expected[:2] = "✗ M f000 reverted", "✓ M f001 +1 -0"
    editor.keys("q")
    editor.wait(lambda: len(editor.nvim.tabpages) == 1)
    editor.command("Reprise review")
    wait_at(editor, "f002", "new")
    editor.wait(lambda: rows(editor) == expected)


def test_files_whose_names_read_alike_keep_their_own_counts(editor, turn):
    turn(editor, r"""seq 5 > "$(printf 'a\377')"; printf '\0' > 'a\xff'""")
    editor.command("Reprise review")
    editor.wait(lambda: sorted(rows(editor)) == [r"A a\xff +5 -0", r"A a\xff binary"])


def test_a_change_of_permissions_is_shown_and_reverted(editor, project, turn):
    write(project, {"key": "secret\n"})
    (project / "key").chmod(0o600)
    before = state(project)
    turn(editor, "chmod 644 key")
    editor.command("Reprise review")
    wait_at(editor, "key", "secret")
    assert "mode 600 → 644" in editor.screen()
    editor.keys("dO")
    editor.wait_text("key reverted", "reprise-review")
    assert state(project) == before


def test_a_file_that_raises_while_it_loads_is_still_reviewed(editor, project, turn):
    (project / "a.txt").write_text("x\n# vim: set nosuch=1:\n")
    editor.command("set modeline")
    turn(editor, "echo y >> a.txt")
    editor.command("Reprise review")
    wait_at(editor, "a.txt", "y")
    editor.wait_notice("E518")


def test_a_revert_that_is_taken_back_by_hand_is_undone_again(editor, project, turn):
    write(project, {"a": "0\n", "b": "0\n"})
    turn(editor, "echo 1 > b")
    turn(editor, "echo 1 > a")
    before = state(project)
    editor.command("edit a | Reprise review")
    wait_at(editor, "a", "1")
    editor.keys("do")
    editor.wait_text("a reverted", "reprise-review")
    editor.keys("u:w<CR>q")
    editor.wait(lambda: state(project) == before)
    assert run(editor, "undo") == "reprise: reverted 1 file: “task 2”"
    assert [(project / name).read_text() for name in "ab"] == ["0\n", "1\n"]
    run(editor, "redo")
    assert "nothing to redo" in run(editor, "redo")

    turn(editor, "echo 0 > a")  # Its result is also what undoing both turns leaves.
    for title in ("task 3", "task 2", "task 1"):
        assert title in run(editor, "undo")
