"""The panel's windows, and whatever a user does to them."""

import re

import pytest

from support.protocol import options_set, select
from support.scripts import error, gate, say, update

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


@pytest.mark.parametrize(
    ("position", "option", "resize", "sizes"),
    [
        ("right", "columns", "vertical resize +10", (44, 80)),
        ("top", "lines", "resize +10", (40, 100)),
        ("bottom", "lines", "resize +10", (40, 100)),
    ],
)
def test_the_panel_keeps_its_share_until_it_is_sized_by_hand(
    start, position, option, resize, sizes
):
    editor = start(panel={"position": position})

    def size_after(command):
        editor.keys(f":{command}<CR>")
        editor.screen()
        upper = editor.window("reprise")
        return upper.width if position == "right" else upper.height

    assert size_after(f"set {option}=80 | Reprise") == sizes[0]
    size_after("wincmd p | topleft vsplit | botright split | close | wincmd t | close")
    assert size_after(f"set {option}=200") == sizes[1]
    editor.keys(f":tabnew | set {option}=80<CR>")
    assert size_after("tabclose") == sizes[0]
    by_hand = size_after(f"call win_gotoid({editor.window('reprise').handle}) | {resize}")
    assert by_hand == sizes[0] + 10
    assert size_after(f"set {option}=40") < 40
    assert size_after(f"set {option}=200") == by_hand


def test_the_bar_keeps_the_step_and_the_time_in_view_and_ticks_only_then(editor, agent):
    def timers():
        return editor.lua("""local count = 0
            vim.uv.walk(function(handle)
              local is_timer = type(handle) == "userdata" and handle:get_type() == "timer"
              count = count + (is_timer and handle:is_active() and 1 or 0)
            end)
            return count""")

    steps = [("Read", "completed"), ("Add 100% of a test", "in_progress"), ("Fix", "pending")]
    plan = update("plan", entries=[{"content": text, "status": state} for text, state in steps])
    agent.on_prompt("work", plan, say("line\n\n" * 60), gate("end"))
    editor.command("set columns=80 lines=24")
    editor.keys(":Reprise<CR>iwork<C-s><Esc><Tab>")
    editor.wait_text("line")
    editor.keys("G30k")
    editor.wait(lambda: re.search(r"2/3 Add 100% of a test .* 0:0[2-9]$", top_line(editor)))

    editor.keys("q")
    editor.wait(lambda: timers() == 0)
    editor.command("Reprise")
    assert timers() > 0
    agent.open_gate("end")
    editor.wait(lambda: re.search("scripted · work ─+ idle$", top_line(editor)))
    editor.wait(lambda: timers() == 0)


def top_line(editor):
    return editor.screen().partition("\n")[0]


def test_the_title_is_legible_in_an_inactive_bar_and_names_the_tab_page(editor):
    editor.command("highlight WinBarNC guifg=#111111 | set termguicolors showtabline=2")
    editor.ask("Fix a/b.py")
    editor.command("Reprise")
    assert "Reprise: Fix a\u2215b.py ✎" in top_line(editor)
    column = editor.screen().split("\n")[1].index("Fix a/b.py")
    editor.nvim.request("nvim__inspect_cell", 1, 1, column)  # the first call starts the tracking
    editor.screen()
    drawn = editor.nvim.request("nvim__inspect_cell", 1, 1, column)[1].get("foreground")
    assert drawn in (None, editor.nvim.api.get_hl(0, {"name": "Normal"})["fg"])

    editor.command("Reprise new")
    editor.keys(
        "iFix a/b.py<C-s><Esc><C-w>hq:"
    )  # few things are allowed in the command-line window
    editor.wait_state("idle")
    editor.keys(":q<CR>")
    names = sorted(editor.nvim.call("bufname", buffer.number) for buffer in editor.nvim.buffers)
    ends = ["", " (2)", " ✎", " ✎ (2)"]
    assert names == ["", *(f"Reprise: Fix a\u2215b.py{end}" for end in ends)]


def test_one_key_cycles_the_mode_also_faster_than_the_agent_and_past_a_refusal(editor, agent):
    agent.configure(settings={"configOptions": [select("mode", "ask", "ask", "edit", "plan")]})
    agent.on("session/set_config_option", gate("slow"))
    editor.keys(":Reprise<CR>i")
    editor.wait(lambda: editor.status().get("mode") == "Ask")
    editor.keys("<S-Tab>")
    editor.wait(lambda: options_set(agent))
    editor.keys("<S-Tab>")
    editor.sessions()  # the host has taken the key
    agent.open_gate("slow")
    editor.wait(lambda: editor.status()["mode"] == "Plan")

    agent.on("session/set_config_option", error("not here"))
    editor.keys("<Esc><S-Tab>")
    editor.wait_text("not here")
    agent.on("session/set_config_option")
    editor.keys("<S-Tab>")
    editor.wait(lambda: editor.status()["mode"] == "Edit")
    assert [value for _, value in options_set(agent)] == ["edit", "plan", "ask", "edit"]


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


def test_the_hints_are_those_of_normal_mode_after_picking_the_session_shown(editor):
    editor.keys(":Reprise<CR>iwork<C-s><Esc>")
    editor.wait_text("Answer 1.")
    editor.wait_state("idle")
    editor.keys(":Reprise history<CR>")
    editor.wait_text("work", "reprise-history")
    editor.keys("<CR>")
    editor.wait(lambda: not editor.window("reprise-history"))
    editor.wait(lambda: "g? keys" in editor.screen())
