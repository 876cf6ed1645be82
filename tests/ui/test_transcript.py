"""Reading a transcript: following, folding, moving and yanking."""

from support.scripts import UNTIL_CANCELLED, gate, say, text_content, think, tool


def lines(first, last):
    return "".join(f"line {n}\n" for n in range(first, last))


def test_the_view_follows_only_from_the_end_and_never_takes_the_cursor(editor, agent):
    parts = say(lines(0, 100)), gate("a"), say(lines(100, 200)), gate("b"), say(lines(200, 300))
    agent.on_prompt("stream", *parts)
    code = editor.nvim.current.window
    editor.call("send", "stream")
    editor.wait(lambda: "line 99" in editor.screen())
    assert editor.nvim.current.window == code

    editor.go_to("line 20")
    editor.keys("zt<C-w>pityping")
    transcript = editor.window("reprise")
    place = transcript.cursor, editor.nvim.call("line", "w0", transcript.handle)
    agent.open_gate("a")
    editor.wait_text("line 199")
    assert (transcript.cursor, editor.nvim.call("line", "w0", transcript.handle)) == place
    assert (editor.nvim.current.window, code.cursor) == (code, (1, 6))
    assert editor.nvim.api.get_mode()["mode"] == "i"

    editor.keys("<Esc><C-w>pG<C-w>p")
    agent.open_gate("b")
    editor.wait(lambda: "line 299" in editor.screen())


def test_thoughts_and_tool_output_expand_and_keys_move_and_yank(editor, agent):
    call = tool("t", "List files", status="completed", content=text_content("a.py\nb.py"))
    answer = "Use this:\n\n```lua\nprint(1)\nprint(2)\n```\n\nThat is all."
    agent.on_prompt(
        "first", think("**Hmm** {open}: 2**63 in a/**/b.\n\nDeep down."), call, say(answer)
    )
    editor.ask("first")
    editor.ask("second")
    assert editor.said()[:4] == ["first", "▸ Thought", "▸ ✓ List files", "Use this:"]

    assert "▸ Thought · Hmm {open}: 2**63 in a/**/b." in editor.screen()

    for head, hidden in (("Thought", "Deep down."), ("List files", "b.py")):
        editor.go_to(head)
        editor.keys("<CR>")
        editor.go_to(hidden)
        editor.keys("<CR>")
        editor.wait(lambda: hidden not in editor.text())  # noqa: B023
        assert head in editor.nvim.current.line

    editor.go_to("print(2)")
    editor.keys('"agy')
    assert editor.nvim.call("getreg", "a") == "print(1)\nprint(2)\n"
    editor.keys("gY")
    editor.wait(lambda: editor.nvim.call("getreg", '"') == answer + "\n")

    for keys, line in (("]]", "second"), ("[[", "first"), ("G2[[", "first")):
        editor.keys(keys)
        assert editor.nvim.current.line == line


def test_a_long_transcript_comes_back_whole_and_at_its_end(editor, start, agent):
    steps = [
        step for n in range(400) for step in (tool(f"t{n}", f"Step {n}"), say(lines(n, n + 9)))
    ]
    agent.on_prompt("long", *steps, say(lines(0, 5000) + "the end", "last"))
    session = editor.ask("long")
    whole = editor.text()
    assert whole.count("line ") == 400 * 9 + 5000
    editor.quit()

    later = start()
    later.call("open", session)
    later.wait_state("stored")
    assert later.text() == whole
    assert "the end" in later.screen()


def test_cancel_ends_the_turn_and_keeps_its_text(editor, agent):
    agent.on_prompt("slow", say("so far"), UNTIL_CANCELLED)
    editor.command("Reprise")
    editor.keys("islow<Esc><CR>")
    editor.wait_text("so far")
    editor.ctrl_c()
    editor.wait_state("idle")
    assert editor.said() == ["slow", "so far", "· Cancelled."]


def test_a_huge_line_stays_one_line_and_is_not_wrapped_while_it_is_near(editor, agent):
    huge = "é, " * 100_000
    agent.on_prompt("big", say(huge[:100_000]), say(huge[100_000:]))
    agent.on_prompt("more", say(lines(0, 60)))
    editor.ask("big")
    assert editor.said() == ["big", huge]
    assert not editor.window("reprise").options["wrap"]

    editor.ask("more")
    assert editor.window("reprise").options["wrap"]
