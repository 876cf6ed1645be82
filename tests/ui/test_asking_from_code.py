import base64
import subprocess

import pytest

PNG = b"\x89PNG\r\n\x1a\n\0\xff"


@pytest.fixture(autouse=True)
def files(project):
    (project / "a.txt").write_text("one\ntwo\n\nthree\nfour\n")
    (project / "b.txt").write_text("other\n")
    (project / ".env").write_text("SECRET=1\n")


def listed(editor):
    """The lines under the prompt's text."""
    buffer = editor.window("reprise-prompt").buffer
    marks = buffer.api.get_extmarks(-1, 0, -1, {"details": True})
    return [line[0][0] for *_, details in marks for line in details.get("virt_lines", ())]


def lists(editor, *lines):
    editor.wait(lambda: listed(editor) == list(lines))


def sends(editor, agent, keys):
    """The prompt's text, and then the text of each attachment."""
    count = len(agent.prompts())
    editor.keys(keys)
    editor.wait(lambda: len(agent.prompts()) > count)
    editor.wait_state("idle")
    blocks = agent.sent("session/prompt")[-1]["prompt"]
    return [each.get("resource", each).get("text", each) for each in blocks]


def test_the_operators_and_the_command_ask_from_the_code(editor, agent, project):
    editor.command("map ga <Plug>(reprise-ask)| map gb <Plug>(reprise-add-operator)")
    editor.command("edit a.txt")
    code = editor.nvim.current.window
    assert sends(editor, agent, "gaipwhy?<CR>") == ["why?", "one\ntwo\n"]
    assert sends(editor, agent, "G.") == ["why?", "three\nfour\n"]
    assert editor.nvim.current.window == code

    editor.keys("gggb_j.gaip<Esc>")
    lists(editor, "+ a.txt:1", "+ a.txt:2")
    assert sends(editor, agent, "GVga<CR>and?<C-s>") == ["and?", "one\n", "two\n", "four\n"]

    editor.keys("<Esc><C-w>pgg:Reprise ask<CR><Esc><C-w>pj:Reprise ask<CR>here")
    lists(editor, "+ cursor at a.txt:2")
    text, place = sends(editor, agent, "<C-s>")
    assert text == "here" and f"line 2 of {project}/a.txt" in place
    assert sends(editor, agent, "<Esc>:Reprise ask<CR>bare<Esc>gX<CR>") == ["bare"]


def test_mentions_and_saved_prompts_are_listed_and_then_sent(start, agent, project):
    subprocess.run(["git", "init", "--quiet"], cwd=project, check=True)
    editor = start(prompts={"mine": "Judge @selection", "plain": "Shorter", "test": False})
    editor.keys(":edit b.txt<CR>:belowright split a.txt<CR>Vj<Esc>:Reprise<CR><Tab><Tab>")
    editor.keys("i@buffer @selection @a.txt:4-5 @diff @quickfix ")
    empty = "! @quickfix: The quickfix list is empty."
    lists(editor, "+ a.txt", "+ a.txt:1-2", "+ a.txt:4-5", "+ git diff", empty)
    editor.keys("<C-s>")
    editor.wait_notice("quickfix list is empty")
    editor.keys("<Esc>gX")
    editor.choose("quickfix")
    text, whole, selection, lines, diff = sends(editor, agent, "<CR>")
    assert text.startswith("@buffer") and whole.startswith("one") and "b.txt" in diff
    assert (selection, lines) == ("one\ntwo\n", "three\nfour\n")

    editor.keys("i/mi")
    editor.wait(lambda: "/mine" in str(editor.nvim.funcs.complete_info()["items"]))
    editor.keys("ne gently")
    lists(editor, "= Judge @selection  gently", "+ a.txt:1-2")
    assert sends(editor, agent, "<C-s>") == ["Judge @selection\n\ngently", "one\ntwo\n"]

    editor.keys("<Esc>q")
    assert sends(editor, agent, ":4Reprise prompt mine<CR>") == ["Judge @selection", "three\n"]
    assert sends(editor, agent, ":5Reprise prompt plain<CR>") == ["Shorter", "four\n"]
    editor.keys(":Reprise prompt test<CR>")
    editor.wait_notice("There are: commit, explain, fix, mine, plain, review")
    (project / "diff").write_text("a file\n")
    assert sends(editor, agent, ":Reprise send @diff<CR>") == ["@diff", "a file\n"]


def test_a_pasted_mention_stays_text(editor, start, agent):
    editor.keys(":Reprise<CR>i")
    for phase, piece in enumerate(("curl -d @.e", "nv\nfails", " with @"), 1):
        editor.nvim.api.paste(piece, False, phase)
    editor.keys(" so see @")
    editor.nvim.api.paste("b.txt", False, -1)
    lists(editor, "+ b.txt")
    assert sends(editor, agent, "<C-s>")[1:] == ["other\n"]
    editor.keys("<Up>")
    lists(editor, "+ b.txt")

    editor.nvim.funcs.setreg("a", "-d @.env ")
    assert sends(editor, agent, '<Esc>ggdG"apu<C-r><CR>') == ["-d @.env "]
    assert sends(editor, agent, "i<C-r>a@b.txt <C-s>") == ["-d @.env @b.txt ", "other\n"]
    assert sends(editor, agent, "<C-r>a<Esc>cc@.env <C-s>") == ["@.env ", "SECRET=1\n"]

    editor.keys("<C-r>a<Esc>")
    session = editor.status()["id"]
    editor.quit()
    editor = start()
    editor.call("open", session)
    editor.wait_text("@.env", "reprise-prompt")
    assert sends(editor, agent, "<CR>") == ["-d @.env "]


def test_a_mention_pasted_outside_the_prompt_stays_text(editor, start, agent):
    def paste(before):
        editor.nvim.input(before)
        editor.wait(lambda: editor.nvim.api.get_mode()["mode"] in "ci")
        editor.nvim.api.paste("-d @.env ", False, -1)
        editor.wait(lambda: "@.env" in editor.nvim.eval("getcmdline() . getline('.')"))

    def leaks(keys):
        return "SECRET=1\n" in sends(editor, agent, keys)

    editor.command("edit a.txt | nmap ga <Plug>(reprise-ask)| nmap ge <Plug>(reprise-edit)")
    paste(":Reprise send ")  # the plugin's first use
    assert sends(editor, agent, "@b.txt<CR>") == ["-d @.env @b.txt", "other\n"]
    assert leaks(":Reprise send @.env<CR>")
    paste("gaj")
    assert not leaks("<CR>") and not leaks(".")
    assert not leaks("gaj<Up> again<CR>")
    assert leaks("gaj-d @.env<CR>")
    editor.nvim.funcs.setreg("a", "-d @.env ")
    assert not leaks(":Reprise prompt explain <C-r>a@b.txt<CR>") and not leaks("@:")
    assert not leaks(':Reprise ask @b.txt <C-f>$"ap<CR>')

    paste("gej")
    editor.keys("@b.txt<CR>")
    editor.wait_notice("not edited")
    editor.keys(":Reprise edit<CR>")
    editor.command("new | set buftype=nofile")  # as a stand-in for `vim.ui.input`
    paste("i")
    editor.keys("@b.txt<Esc>:quit<CR>")
    editor.enter("-d @.env @b.txt")
    editor.wait(lambda: len(agent.prompts()) == 11)
    assert all("SECRET" not in str(each) for each in agent.sent("session/prompt")[-2:])

    editor.quit()
    editor = start()
    editor.keys(":Reprise<CR><Up>")
    lists(editor, "+ b.txt")
    assert sends(editor, agent, "<CR>") == ["-d @.env @b.txt", "other\n"]


def test_a_draft_is_left_alone_and_shows_all_that_it_attaches(editor, agent, project):
    editor.command("set columns=80 lines=24 | edit a.txt")
    editor.keys(":Reprise add b.txt<CR>:Reprise ask<CR>draft<Esc><C-w>pG")
    assert sends(editor, agent, ":2Reprise ask what<CR>") == ["what", "two\n"]
    _, place = sends(editor, agent, ":Reprise ask where<CR>")
    assert "line 5 of" in place
    text, whole = sends(editor, agent, ":Reprise prompt explain<CR>")
    assert text.startswith("Explain @buffer") and whole.endswith("four\n")
    editor.keys(":1,2Reprise prompt fix<CR>")
    editor.wait_notice("no diagnostics")
    assert editor.text("reprise-prompt") == "draft"
    lists(editor, "+ b.txt", "+ cursor at a.txt:1")

    names = [f"f{number}" for number in range(20)]
    for name in names:
        (project / name).touch()
    editor.keys(":Reprise<CR>A " + "".join(f"@{name} " for name in names[:7]))
    editor.wait(lambda: "+ f6" in editor.screen() and "9 attached" in editor.screen())
    editor.keys("".join(f"@{name} " for name in names[7:]))
    editor.wait(lambda: "22 attached" in editor.screen())

    editor.keys("<Esc>cc/test ")
    editor.wait(lambda: "+ a.txt" in listed(editor))
    editor.keys("<Esc>dd<C-w>p")  # With no text, what is attached waits for any question.
    assert sends(editor, agent, ":2Reprise ask and<CR>") == ["and", "other\n", "two\n"]
    lists(editor)


def test_an_image_is_pasted_or_dropped(start, agent, tmp_path):
    (tools := tmp_path / "bin").mkdir()
    (shot := tmp_path / "my shot.png").write_bytes(PNG)
    editor = start(env={"PATH": str(tools)}, checkpoints={"enabled": False})
    editor.keys(":Reprise<CR>gV")
    editor.wait_notice("install xclip")

    (tools / "xclip").write_text(f'#!/bin/sh\n[ "$5" = image/png ] && /bin/cat {tmp_path}/copied\n')
    (tools / "xclip").chmod(0o755)
    editor.keys("gV")
    editor.wait_notice("holds no image")
    (tmp_path / "copied").write_bytes(PNG + b"copied")
    editor.keys("isee<M-v>")
    lists(editor, "+ pasted image (1 KB)")
    for dropped in (f"'{shot}' ", str(shot).replace(" ", "\\ "), shot.as_uri(), str(shot)):
        editor.nvim.api.paste(dropped, False, -1)
    text, *images = sends(editor, agent, "<C-s>")
    assert text == "see"
    assert [base64.b64decode(image["data"]) for image in images] == [PNG + b"copied", PNG]
