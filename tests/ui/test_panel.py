"""The panel's windows, and whatever a user does to them."""

import pytest

from support.scripts import gate, say

ABUSES = [
    "q",
    "only",
    "bdelete",
    "bwipeout!",
    "bunload",
    "edit!",
    "enew",
    "edit notes.txt",
    "split",
    "tab split",
    "wincmd T",
    "wincmd J",
    "execute 'file renamed' .. bufnr()",
    "%bdelete!",
    "set columns=30 lines=8",
    "set columns=120 lines=40",
]


def test_nothing_done_to_the_windows_mid_stream_raises_or_loses_text(editor, agent):
    abuses = [(kind, abuse) for abuse in ABUSES for kind in ("reprise", "reprise-prompt")]
    abuses.append(("reprise", "set modifiable | 1,3delete"))
    words = [f"word{n} " for n in range(len(abuses))]
    agent.on_prompt("go", *(step for word in words for step in (gate(word), say(word, "m"))))
    editor.call("send", "go")
    editor.keys(":Reprise<CR>iunsent<Esc>")

    for count, (filetype, abuse) in enumerate(abuses):
        editor.nvim.current.window = editor.window(filetype)
        editor.command(abuse)
        agent.open_gate(words[count])
        editor.command("Reprise")
        said = ["go", "".join(words[: count + 1]).strip()]
        editor.wait(lambda: editor.said() == said)  # noqa: B023
        assert (abuse, editor.text("reprise-prompt"), editor.errors()) == (abuse, "unsent", [])


@pytest.mark.parametrize("meanwhile", ["", " | doautocmd WinResized"])
def test_a_file_opened_in_the_panel_goes_to_the_code_window(editor, project, meanwhile):
    (project / "notes.txt").write_text("one\ntwo\n")
    editor.command("set number")
    code = editor.nvim.current.window
    editor.command("Reprise")
    editor.keys(f":edit +2 notes.txt{meanwhile}<CR>")
    editor.wait(lambda: editor.window("reprise-prompt"))

    assert (editor.nvim.current.window, editor.nvim.current.line) == (code, "two")
    assert (code.options["number"], code.options["winbar"]) == (True, "")


def test_the_panel_sits_anywhere_and_gives_the_focus_back(editor):
    code = editor.nvim.current.window
    editor.ask("hello")
    editor.command("Reprise toggle")
    places = {}
    for position in ("right", "left", "top", "bottom", "float", "tab"):
        editor.call("setup", {"panel": {"position": position}})
        editor.command("Reprise toggle")
        assert "Answer 1." in editor.screen()
        window = editor.window("reprise")
        places[position] = (window.tabpage.number, window.row > 0, window.col > 0, window.width)
        assert not editor.nvim.current.window.options["number"]
        editor.keys("q")
        assert list(editor.nvim.windows) == [editor.nvim.current.window] == [code]

    assert places == {
        "right": (1, False, True, 48),
        "left": (1, False, False, 48),
        "top": (1, False, False, 120),
        "bottom": (1, True, False, 120),
        "float": (1, True, True, 96),
        "tab": (2, True, False, 120),
    }


def test_a_float_that_opens_over_the_code_takes_the_keys_and_goes_when_left(start):
    editor = start(panel={"position": "float"})
    code = editor.nvim.current.window
    editor.ask("hello")
    assert editor.nvim.current.window == editor.window("reprise-prompt")
    editor.nvim.current.window = code
    editor.wait(lambda: len(editor.nvim.windows) == 1)


def test_the_keys_that_close_the_log_and_the_key_list_can_be_changed(start):
    editor = start(keys={"help": {"close": "x"}, "log": {"close": "x"}})
    editor.command("Reprise")
    for keys, filetype in [("g?", "reprise-keys"), (":Reprise log<CR>", "reprise-log")]:
        editor.keys("<Esc>" + keys)
        editor.wait(lambda filetype=filetype: editor.window(filetype))
        assert editor.nvim.call("maparg", "q", "n") == ""
        editor.keys("x")
        assert not editor.window(filetype)


def test_keys_can_be_changed_and_removed_and_the_users_settings_win(start, agent):
    editor = start(keys={"prompt": {"send": ["i_<C-j>"]}, "panel": {"hide": False}})
    editor.command("autocmd FileType reprise setlocal number")
    editor.command("Reprise")
    editor.keys("ihello<C-j><Esc>")
    editor.wait_state("idle")
    assert (editor.nvim.call("maparg", "q", "n"), editor.nvim.call("maparg", "<CR>", "n")) == (
        "",
        "",
    )
    assert "<C-j> send" not in editor.screen()
    editor.keys("i")
    assert "<C-j> send" in editor.screen()

    editor.keys("<Esc>g?")
    assert "i_<C-j>" in editor.text("reprise-keys")
    assert "Hide" not in editor.text("reprise-keys")
    editor.keys("q")
    editor.command("Reprise toggle")
    editor.command("Reprise toggle")
    assert editor.window("reprise").options["number"]
    assert not editor.window("reprise-prompt").options["number"]

    editor.command("colorscheme blue")
    assert editor.nvim.api.get_hl(0, {"name": "RepriseUser"})["link"] == "Title"


def test_a_session_file_leaves_no_dead_panel(editor, start):
    editor.command("edit notes.txt")
    editor.command("Reprise")
    editor.command("Reprise new")
    editor.command("mksession saved.vim")

    later = start()
    later.command("source saved.vim")
    later.wait(lambda: len(later.nvim.windows) == 1)
    later.command("Reprise")
    assert (len(later.nvim.windows), later.notices()) == (3, [])


def test_going_to_the_panels_tab_counts_as_seeing_the_answer(start):
    editor = start(panel={"position": "tab"})
    editor.ask("hello")
    editor.wait_notice("has finished")
    editor.keys("gtgN")
    assert editor.status()["background"]["finished"] == 0


def test_the_prompt_can_be_sent_from_the_transcript(editor, agent):
    editor.keys(":Reprise<CR>ihello<Esc><Tab>")
    assert editor.nvim.current.buffer.options["filetype"] == "reprise"
    editor.keys("<C-s>")
    editor.wait_text("Answer 1.")
    assert (agent.prompts(), editor.text("reprise-prompt")) == (["hello"], "")
