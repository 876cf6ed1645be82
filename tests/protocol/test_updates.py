from support.protocol import answer, diff, results, terminal
from support.scripts import (
    ANSWERED,
    OPTIONS,
    ask,
    chunk,
    gate,
    notify,
    say,
    text_content,
    think,
    tool,
    tool_update,
    update,
)


def output(text):
    return tool_update("run", _meta={"terminal_output_delta": {"data": text}})


def plan(**statuses):
    return update("plan", entries=[{"content": k, "status": v} for k, v in statuses.items()])


def expand(editor, text):
    editor.go_to(text)
    editor.keys("<CR>")
    editor.wait(lambda: any(line[0] == "▾" and text in line for line in editor.said()))


def place(editor):
    window = editor.window("text")
    return window and (window.buffer.name.rpartition("/")[2], window.cursor[0])


def test_a_command_shows_its_output_live_and_then_its_exit_code(editor, agent, project):
    raw = {"command": "make test", "cwd": str(project)}
    agent.on_prompt(
        "test it",
        tool("run", "make test", kind="execute", rawInput=raw, content=terminal("run")),
        tool_update("run", status="in_progress"),
        output("1\n2\n3\n10%\r99%\n\x1b[31mred\x1b[0m\n"),
        gate("more"),
        output("half"),
        gate("end"),
        output(" a line\n"),
        tool_update("run", status="failed", _meta={"terminal_exit": {"exit_code": 2}}),
    )
    editor.call("send", "test it")
    editor.wait_text("red")
    assert editor.said() == ["test it", "▸ ● $ make test", "    3", "    99%", "    red"]

    expand(editor, "make test")
    agent.open_gate("more")
    editor.wait_text("half")
    agent.open_gate("end")
    editor.wait_state("idle")

    lines = ("$ make test", "1", "2", "3", "99%", "red", "half a line")
    assert editor.said()[1:] == ["▾ ✗ $ make test exit 2", *(f"    {line}" for line in lines)]


def test_a_key_jumps_to_each_hunk_and_the_code_window_can_follow(editor, agent, project):
    lines = [f"line {number}" for number in range(1, 41)]
    lines[1] = "end"
    old = "\n".join(lines) + "\n"
    new = old.replace("line 10\n", "end\n").replace("line 30\n", "")
    edited, other = project / "a.txt", project / "b.txt"
    edited.write_text(new)
    other.write_text(old)
    edit = {"kind": "edit", "status": "completed", "content": diff(edited, old, new)}
    read = {"kind": "read", "locations": [{"path": str(other), "line": 7}]}
    agent.on_prompt("edit", tool("1", "Edit", locations=[{"path": str(edited)}], **edit))
    agent.on_prompt("watch", tool("2", f"Read {other}", **read), gate("g"), tool("3", "X", **edit))
    editor.ask("edit")
    assert place(editor) is None
    assert "▸ ✓ Edit a.txt +1 -2" in editor.said()

    expand(editor, "Edit")
    for text, line in (("+end", 10), ("-line 30", 30), ("Edit", 10)):
        editor.go_to(text)
        editor.keys("gf")
        assert place(editor) == ("a.txt", line)
        assert editor.nvim.current.window == editor.window("text")

    editor.command(f"set swapfile updatecount=200 directory={project}")
    (project / "b.txt.swp").write_text("left by another editor")
    editor.command("Reprise follow")
    editor.command("Reprise")
    editor.call("send", "watch")
    editor.wait(lambda: place(editor) == ("b.txt", 7))
    editor.wait_notice("b.txt has a swap file")
    assert "▸ ○ Read b.txt" in editor.said()
    agent.open_gate("g")
    editor.wait(lambda: place(editor) == ("a.txt", 10))
    assert editor.nvim.current.window == editor.window("reprise-prompt")


def test_every_kind_of_update_is_stored_and_an_unknown_terminal_loses_none(editor, start, agent):
    text = {"type": "text", "text": "the summary"}
    agent.on_prompt(
        "everything",
        think("a thought"),
        plan(read="in_progress", write="pending"),
        plan(read="completed", write="in_progress"),
        update("plan_update", plan={"type": "markdown", "planId": "p", "content": "# Maybe"}),
        update("plan_removed", planId="p"),
        update("notice", severity="warning", title="Nearly out", description="of quota"),
        update("compaction_update", compactionId="c", status="in_progress"),
        update("compaction_summary_chunk", compactionId="c", content=text),
        update("compaction_update", compactionId="c", status="completed"),
        update("session_message", messageId="s", content=[{"type": "text", "text": "go "}]),
        update("session_message_chunk", messageId="s", content={"type": "text", "text": "on"}),
        update("weather_update", sky="clear"),
        update("usage_update", used=50, size=200, cost={"amount": 0.5, "currency": "USD"}),
        update("session_info_update", title="A better title"),
        say("cut sho"),
        ("respond", {"stopReason": "max_tokens"}),
    )
    failed = update(
        "session_info_update", _meta={"codex": {"threadStatus": {"type": "systemError"}}}
    )
    agent.on_prompt("fail", failed, say("HTTP 500"))
    editor.ask("everything")
    session = editor.ask("fail")
    assert "25% full · 0.50 USD" in editor.screen()
    editor.quit()

    later = start()
    later.call("open", session)
    later.wait_state("stored")
    for folded in ("Thought", "compaction", "between agents", "weather_update"):
        expand(later, folded)

    assert later.status()["title"] == "A better title"
    assert later.said() == [
        *("everything", "▾ Thought", "  a thought"),
        *("Plan", "  ✓ read", "  ● write", "Plan (withdrawn)", "Maybe"),
        *("! Nearly out", "  of quota"),
        *("▾ ✓ Context compaction", "  the summary", "▾ ✓ Message between agents", "  go on"),
        *("▾ weather_update", '    {"sessionUpdate": "weather_update", "sky": "clear"}'),
        *("cut sho", "! Stopped: the answer reached the model's token limit."),
        *("fail", "✗ HTTP 500"),
    ]

    content = [*terminal("never-made"), *text_content("```\nits text\n```")]
    built = tool_update("old", title="Build", status="completed", content=content)
    agent.on_prompt("go on", built, plan(ship="pending"))
    later.ask("go on")
    expand(later, "Build")
    assert later.said()[-5:] == [
        *("▾ ✓ Build", "    its text", "    (no terminal output)"),
        *("Plan", "  ○ ship"),
    ]


def test_a_subagent_works_in_its_own_folder_and_asks_under_its_own_name(editor, agent, project):
    (folder := project / "worktree").mkdir()
    call = {"toolCallId": "t", "title": "Where", "content": terminal("$terminal")}
    agent.on_prompt(
        "delegate",
        tool("t", "Delegate", status="completed"),
        update("subagent_update", sessionId="child", title="Scout", cwd=str(folder)),
        ask("terminal/create", sessionId="child", command="pwd"),
        ANSWERED,
        notify("session/update", sessionId="child", update={"sessionUpdate": "tool_call", **call}),
        ask("session/request_permission", sessionId="child", toolCall=call, options=OPTIONS),
        ANSWERED,
        notify("session/update", sessionId="child", update=chunk("found it")),
        update("subagent_update", sessionId="child", state={"state": "idle"}),
        say("done"),
    )
    editor.call("send", "delegate")
    editor.wait_text(str(folder))
    answer(editor, "? Where (Subagent: Scout)", "allow")
    editor.wait_state("idle")

    expand(editor, "Scout")
    assert editor.said() == [
        *("delegate", "▸ ✓ Delegate", "▾ ✓ Subagent: Scout", "  found it"),
        *("  ▸ – Where (allowed, no result)", f"    {folder}", "done"),
    ]
    assert results(agent)[1]["outcome"]["optionId"] == "yes"
