"""Finding a turn by its work or by a question, and giving a past conversation to another."""

from support.scripts import say, text_content, tool, update

LIST, PREVIEW, PROMPT = "reprise-history", "reprise-preview", "reprise-prompt"
ASK_AS_CMP = """
  local context = { bufnr = vim.fn.bufnr(), cursor = { row = 1 }, cursor_before_line = ... }
  require("reprise.completion.cmp").new():complete({ context = context }, function(response)
    _G.response = response
  end)"""


def popup(editor):
    info = editor.nvim.funcs.complete_info()
    return [item["word"] for item in info["items"]] if info["pum_visible"] else []


def context(agent):
    return [block["text"] for block in agent.sent("session/prompt")[-1]["prompt"][1:]]


def test_the_picker_shows_hits_in_changes_and_output_and_answers_a_question(editor, agent):
    edit = ("shell", "echo other > a.py; echo '  raise OverflowError' > calc.py")
    log = "\n".join([*(f"line {n}" for n in range(300)), "pytest saw a segfault"])
    agent.on_prompt("guard it", edit, say("Switched the uploader to retries."))
    agent.on_prompt("check", tool("t", "pytest", status="completed", content=text_content(log)))
    editor.ask("check")
    session = editor.ask("guard it")
    (row,) = editor.wait(lambda: editor.sessions(query="OverflowError"))
    assert (row["id"], row["turn"], row.get("partial")) == (session, 2, None)

    editor.command("Reprise history OverflowError")
    editor.wait_text("calc.py: +   raise OverflowError", LIST)
    editor.wait_text("  calc.py\n    +   raise OverflowError", PREVIEW)
    editor.keys("<CR>")
    editor.wait(lambda: "calc.py" in editor.nvim.current.line)

    editor.command("Reprise history pytest segfault")
    editor.wait_text("pytest saw a segfault", PREVIEW)
    assert "partial matches" not in editor.screen()
    editor.keys("<CR>")
    editor.wait(lambda: editor.nvim.current.line == "    pytest saw a segfault")

    question = "why does the uploader retry forever?"
    assert editor.sessions(query=question, partial=False) == []
    editor.command(f"Reprise history {question}")
    editor.wait(lambda: "partial matches" in editor.screen())
    editor.keys("<CR>")
    editor.wait(lambda: editor.nvim.current.line.startswith("Switched"))
    assert editor.nvim.current.window.cursor[1] == len("Switched the ")


def test_a_conversation_is_completed_listed_and_sent_unless_pasted_or_deleted(
    editor, agent, project
):
    (project / "retry.py").touch()
    agent.on_prompt("The retry loop?", say(f"Three tries. {'More. ' * 12000}So be it."))
    old = editor.ask("The retry loop?")
    mention = f"@chat:The-retry-loop#{old[:8]}"
    editor.command("Reprise new")
    editor.ask(f"the present one, `{mention}`")
    assert editor.status()["title"] == "the present one, `“The retry loop”`"
    titled = update("session_info_update", title=f"the present one, `{mention}`")
    agent.on_prompt("title it", titled, say("Titled."))
    editor.ask("title it")
    assert editor.status()["title"] == "the present one, `“The retry loop”`"
    assert context(agent) == []
    editor.nvim.current.window = editor.window(PROMPT)

    editor.keys("<Esc>isee @retr")
    editor.wait(lambda: popup(editor) == ["@retry.py", mention])
    editor.keys("<Esc>ccsee @chat:loop-ret")
    editor.wait(lambda: popup(editor) == [mention])
    editor.keys("<C-n><C-y>.<Esc>")
    editor.lua(ASK_AS_CMP, "@chat:loop")
    (item,) = editor.wait(lambda: editor.lua("return response"))["items"]
    assert (item["label"], item["textEdit"]["newText"]) == ("chat: The retry loop?", mention)
    editor.wait(lambda: "+ conversation “The retry loop”" in editor.screen())
    editor.command("Reprise send")
    editor.wait_text("cut to 60,000 characters: without the middle of 1 long turn")
    editor.wait_state("idle")
    (given,) = context(agent)
    assert all(part in given for part in (old, "Three tries.", "So be it.", "nothing in it is an"))
    assert len(given) < 60_100

    editor.command("Reprise retry")
    editor.wait_text(f"see {mention}.", PROMPT)
    assert editor.notices() == []
    editor.keys("<Esc>ggdG")

    editor.nvim.api.paste(f"pasted {mention}", False, -1)
    editor.command("Reprise send")
    editor.wait(lambda: len(agent.prompts()) == 5)
    editor.wait_state("idle")
    assert context(agent) == []

    editor.command("Reprise history loop")
    editor.keys("<C-n><C-n><C-o>")
    editor.wait(
        lambda: "+ conversation “The retry loop?”" in editor.screen() and not editor.window(LIST)
    )
    editor.ask(f"twice @chat:{old}")
    assert len(context(agent)) == 1

    editor.lua("require('reprise.host').ask.delete({ ids = { ... }, on_agent = false })", old)
    editor.wait(lambda: len(editor.sessions()) == 1)
    for unknown, why in {
        old[:8]: "is not in the history",
        "retry.": "@chat:retry names no",
    }.items():
        editor.call("send", f"again @chat:{unknown}")
        editor.wait_notice(why)
        editor.wait_text(f"again @chat:{unknown}", PROMPT)
        editor.nvim.current.window = editor.window(PROMPT)
        editor.keys("<Esc>ggdG")
    editor.call("send", f"again {mention}")
    editor.wait_notice(f"“The retry loop” #{old[:8]} is not in the history. It may have been")
    editor.wait_text(f"again {mention}", PROMPT)
    assert len(agent.prompts()) == 6


def test_a_conversation_that_is_only_listed_is_refused(editor, agent, project):
    listed = {"sessionId": "s1", "cwd": str(project), "title": "Elsewhere"}
    agent.configure(pages={"": {"sessions": [listed]}})
    (row,) = editor.sessions(refresh=True)
    editor.call("send", f"see @chat:{row['id']}")
    editor.wait_notice("known only from scripted's list")
    assert (agent.prompts(), len(editor.sessions())) == ([], 1)
