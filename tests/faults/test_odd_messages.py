import json
import sys
from pathlib import Path

from support.scripts import ANSWERED, chunk, gate, permission, say, text_content, tool, update

ODD = (
    'nul\0 ]] "\' \\ %{execute("let g:hit=1")} %! `x` | $HOME <CR> \x1b[31m \x7f\x85\u2028\ufeff '
    "\ud83d lone \udc00 \U0001f600 日本語 '); DROP TABLE entries; -- NEAR(a b) *\r"
    "\nvim: set ft=hit :\n"
)


def line(update):
    message = {"method": "session/update", "params": {"sessionId": "$session", "update": update}}
    return json.dumps(message, ensure_ascii=False).encode() + b"\n"


def peak_mib(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) >> 10


def test_a_huge_message_is_taken_and_one_past_the_limits_is_refused(editor, agent, tmp_path):
    agent.on_prompt("other", say("before ", "o"), gate("done"), say("after", "o"))
    editor.call("send", "other")
    editor.wait_text("before")
    other = editor.status()["id"]
    editor.command("Reprise new")

    head = line(chunk("CUT", "m")).partition(b"CUT")[0]
    with (refused := tmp_path / "refused").open("wb") as file:
        file.writelines([head, *[b"x" * 2**20] * 200, b'"}}}}\n', head, b'", "x": '])
        file.write(b"[" * 100_000 + b"]" * 100_000 + b"}}}}\n")
    agent.on_prompt("too much", ("raw", str(refused)), say("still here", "n"))
    editor.ask("too much")
    refused.unlink()
    assert editor.said()[1:] == [
        "✗ A message from scripted was dropped: it was larger than 64 MB.",
        "✗ A message from scripted was dropped: it was nested more than 200 levels deep.",
        "still here",
    ]
    assert sys.platform != "linux" or peak_mib(editor.host_pid()) < 200

    output = ("語" * 999 + "\n") * 4000 + "last"
    call = {"toolCallId": "t", "title": "Big", "status": "completed", "rawOutput": output}
    (large := tmp_path / "large").write_bytes(line({"sessionUpdate": "tool_call", **call}))
    agent.on_prompt("12 MB", ("raw", str(large)), say("the rest", "r"))
    editor.ask("12 MB")
    assert editor.said()[-1] == "the rest"
    editor.go_to("Big")
    editor.keys("<CR>")
    editor.wait(lambda: editor.nvim.funcs.search("^    last$", "nw"))
    assert editor.text().count("語") == 999 * 4000

    agent.open_gate("done")
    editor.call("open", other)
    editor.wait_text("before after")
    assert len(agent.pids()) == 1


def test_any_string_is_stored_shown_and_found_and_stays_text(start, agent):
    def odd(word):
        return f"{word} {ODD}"

    editor = start(markdown="source")
    diff = {"type": "diff", "path": odd("/path"), "oldText": ODD, "newText": odd("new")}
    mode = {"currentModeId": ODD, "availableModes": [{"id": ODD, "name": ODD}]}
    agent.configure(settings={"modes": mode})
    agent.on_prompt(
        "go",
        update("session_info_update", title=odd("heading")),
        update("available_commands_update", availableCommands=[{"name": ODD, "description": ODD}]),
        update("plan", entries=[{"content": odd("step"), "status": ODD}]),
        update("notice", title=odd("remark"), severity=ODD),
        update(ODD, anything=ODD),
        tool(ODD, odd("deed"), kind=ODD, content=[*text_content(ODD), diff], rawInput={ODD: ODD}),
        permission(ODD, locations=[{"path": ODD}]),
        ANSWERED,
        say(odd("reply") + "split \ud83d", ODD),
        say("\ude00 pair", ODD),
    )
    editor.call("send", "go")
    editor.wait_state("waiting")
    editor.screen()
    editor.command("Reprise allow")
    editor.wait_state("idle")

    session, text = editor.status()["id"], editor.text()
    whole = ODD.replace("\ud83d", "�").replace("\udc00", "�").replace("\r\n", "\n")
    assert f"reply {whole}split 😀 pair" in text
    assert all(f"{word} nul" in text for word in ("step", "remark", "deed"))
    assert "heading" in editor.screen()
    editor.quit()

    later = start(markdown="source")
    for query in ("heading", "deed", "reply 日本語", "'); DROP TABLE", "NEAR(a b) *"):
        assert [row["id"] for row in later.sessions(query=query)] == [session], query
    later.call("open", session)
    later.wait_state("stored")
    assert later.text() == text
    later.call("setup", {"markdown": "rendered"})
    later.wait_text(f"reply {' '.join(whole.replace('`', '').split(chr(10))[:2])}")
    later.go_to("reply")
    later.keys("gY")
    later.wait_notice("yanked")
    later.command("doautocmd BufRead | Reprise history reply")
    later.wait_text("heading", "reprise-history")
    later.screen()
    assert "hit" not in later.nvim.eval("g:")
    assert "hit" not in [buffer.options["filetype"] for buffer in later.nvim.buffers]
