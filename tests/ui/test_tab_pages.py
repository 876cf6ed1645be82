"""A prompt goes where the user is: each tab page has its session, also after a restart."""

import pytest

from support.protocol import options_set, select
from support.scripts import ANSWERED, END_TURN, UNTIL_CANCELLED, gate, permission, say

MANAGERS_OPTIONS = "buffers,curdir,tabpages,winsize,skiprtp"


@pytest.fixture
def other(tmp_path):
    (folder := tmp_path / "other").mkdir()
    return folder


def folders(agent):
    return [params["cwd"] for params in agent.sent("session/new")]


def test_each_tab_page_has_its_own_panel_and_session(editor, agent, project, other):
    agent.on_prompt("ask", permission("t", title="Build"), ANSWERED)
    first = editor.ask("one")
    editor.keys(f":tabnew<CR>:tcd {other}<CR>")
    assert "id" not in editor.status()
    editor.keys(":Reprise<CR>iask<C-s><Esc>")
    editor.wait_state("waiting")
    second = editor.status()["id"]
    assert folders(agent) == [str(project), str(other)]

    editor.keys("gt")
    editor.wait(lambda: "+1 waiting" in editor.screen())
    assert (editor.status()["id"], "Answer 1" in editor.text()) == (first, True)
    editor.keys(":Reprise<CR>igW<M-w>")
    editor.wait(lambda: (editor.nvim.current.tabpage.number, editor.status()["id"]) == (2, second))
    editor.keys("<Esc>:Reprise allow<CR>")
    editor.wait_state("idle")

    editor.call("open", first)
    editor.wait(lambda: "in project" in editor.screen())
    editor.ask("two")
    editor.keys("q")
    assert not editor.window("reprise")
    editor.keys("gt")
    assert "Answer 2" in editor.text() and editor.text("reprise-prompt") == "gW"
    editor.wait(lambda: "in project" not in editor.screen())

    editor.lua("require('reprise.host').ask.delete({ ids = { ... }, on_agent = false })", first)
    editor.wait(lambda: len(editor.nvim.current.tabpage.windows) == 1)
    editor.keys("gt")
    assert editor.status()["id"] == second
    editor.keys(":Reprise<CR>gW")
    editor.wait_notice("no session is waiting")


def test_back_goes_to_a_request_before_what_has_finished(editor, agent):
    agent.on_prompt("ask", permission("t", title="Build"), ANSWERED)
    agent.on_prompt("work", say("Begun."), gate("left"), END_TURN)
    editor.call("send", "ask")
    editor.wait_state("waiting")
    asking = editor.status()["id"]
    editor.command("Reprise new")
    editor.call("send", "work")
    editor.wait_text("Begun.")
    working = editor.status()["id"]
    editor.command("Reprise new")
    agent.open_gate("left")
    editor.wait(lambda: editor.status()["background"]["finished"] == 1)

    editor.command("Reprise back")
    editor.wait(lambda: editor.status()["id"] == asking)
    editor.command("Reprise toggle")
    editor.command("Reprise back")
    editor.wait(lambda: editor.window("reprise"))
    assert editor.status()["id"] == asking
    editor.command("Reprise back")
    editor.wait(lambda: editor.status()["id"] == working)


def test_repeating_back_goes_round_all_and_a_paused_queue_comes_after_requests(editor, agent):
    agent.on_prompt("ask", permission("t", title="Build"), ANSWERED)
    agent.on_prompt("work", say("Begun."), UNTIL_CANCELLED)

    def begin(prompt):
        editor.command("Reprise new")
        editor.call("send", prompt)
        editor.wait_state("waiting") if prompt == "ask" else editor.wait_text("Begun.")
        return editor.status()["id"]

    def step(act):
        left = editor.status()["id"]
        act()
        return editor.wait(lambda: (now := editor.status()["id"]) != left and now)

    editor.command("Reprise")
    paused = begin("work")
    editor.call("send", "queued")
    editor.wait(lambda: editor.status()["queued"] == 1)
    editor.command("Reprise cancel")
    editor.wait_state("waiting")
    running, asking = [begin("work") for _ in range(3)], [begin("ask") for _ in range(2)]
    editor.command("Reprise new")
    gone_to = [step(lambda: editor.command("Reprise back")) for _ in range(7)]
    assert gone_to == [*asking, paused, *running, asking[0]]
    editor.command("Reprise new")
    gone_to = [step(lambda: editor.keys("<Esc>gW")) for _ in range(4)]
    assert gone_to == [*asking, paused, asking[0]]


def test_an_empty_draft_follows_the_folder_with_its_chosen_mode(editor, agent, project, other):
    agent.configure(settings={"configOptions": [select("mode", "write", "write", "read")]})
    agent.on_prompt("go", ("shell", "echo $STAGE > stage"), END_TURN)
    editor.keys(":Reprise<CR>:Reprise mode read<CR>ityped<Esc>")
    editor.wait(lambda: editor.status().get("mode") == "Read")
    editor.keys(f":cd {other}<CR>")
    editor.wait(lambda: "in project" in editor.screen())
    editor.keys(f"dd:cd {project}<CR>:cd {other}<CR>")
    editor.wait(lambda: (editor.status()["state"], editor.status()["cwd"]) == ("draft", str(other)))
    editor.keys(":let $STAGE = 'set after the cd'<CR>igo<C-s><Esc>")
    editor.wait_state("idle")
    assert (other / "stage").read_text() == "set after the cd\n"
    assert options_set(agent) == [("mode", "read")] * 2

    editor.keys(f"gN<C-w>h:noautocmd lcd {project}<CR>:Reprise<CR>")
    editor.keys("<C-w>h:Reprise<CR>")
    editor.ask("hello")
    assert folders(agent)[-1] == str(project)
    editor.keys(f"<C-w>h:lcd {other.parent}<CR>:Reprise<CR>gN")
    assert editor.status()["cwd"] == str(other.parent)


@pytest.mark.parametrize("position", ["right", "tab"])
def test_commands_in_a_review_act_on_its_session(start, agent, project, position):
    editor = start(panel={"position": position})
    agent.on_prompt("edit", ("shell", "echo text > made"), END_TURN)
    editor.ask("one")
    editor.command("tabnew")
    reviewed = editor.ask("edit")
    pages = len(editor.nvim.tabpages)
    editor.command("Reprise")
    editor.keys("gR")
    editor.wait(lambda: editor.window("reprise-review"))
    review = editor.nvim.current.window

    assert editor.ask("more") == reviewed
    assert len(editor.nvim.tabpages) == pages + 1
    editor.nvim.current.window = review
    editor.keys("q")
    editor.wait(lambda: len(editor.nvim.tabpages) == pages)
    assert "more" in editor.text()
    editor.command("Reprise undo")
    editor.wait(lambda: not (project / "made").exists())


@pytest.mark.parametrize("position", ["right", "tab"])
@pytest.mark.parametrize("by_manager", [False, True])
def test_a_vim_session_brings_its_conversations_back(start, agent, other, position, by_manager):
    editor, file = start(panel={"position": position}), other / "saved.vim"
    editor.command("edit notes.txt")
    left = editor.ask("left behind")
    editor.command("Reprise new")
    editor.keys("q")
    first = editor.ask("one | 'two' \"%\"")
    editor.command(f"$tabedit more.txt | tcd {other}")
    second = editor.ask("second")
    editor.keys(":Reprise<CR>iunsent<Esc>:vertical resize 60<CR>")

    def layout(nvim):
        return [[(w.buffer.options["filetype"], w.width) for w in t.windows] for t in nvim.tabpages]

    before, page = layout(editor.nvim), editor.nvim.current.tabpage.number
    if by_manager:
        editor.command(f"set sessionoptions={MANAGERS_OPTIONS}")
        editor.command(f"autocmd VimLeavePre * mksession! {file}")
    else:
        editor.command(f"mksession {file} | mkview {other}/view | source {file}")
        editor.wait(lambda: layout(editor.nvim) == before)
    editor.quit()
    spoken = len(agent.wire())

    later = start(panel={"position": position})
    later.command(f"source {file}")
    later.wait(lambda: later.text("reprise-prompt") == "unsent")
    later.wait_state("stored")
    assert (layout(later.nvim), later.nvim.current.tabpage.number) == (before, page)
    assert (later.status()["id"], later.nvim.current.line) == (second, "unsent")
    later.keys("1gt")
    assert later.status()["id"] == first
    later.command("Reprise previous")
    later.wait_state("stored")
    assert (later.status()["id"], len(agent.wire()), later.notices()) == (left, spoken, [])
