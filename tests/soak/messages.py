"""Generated messages, live and as replays, through the host to the screen and the store."""

import json

from soak.generator import Generator

BATCH = 1000

LOOK_AT_ALL = """
local session = require("reprise.session.registry").current
local document, win = session.transcript.document, vim.fn.bufwinid(session.transcript.document.buf)
for index = document.first, document.last, 10 do
  vim.api.nvim_win_set_cursor(win, { document:row_of(document.blocks[index]) + 1, 0 })
  vim.cmd.redraw()
end
for key in pairs(... and document.by_key or {}) do
  require("reprise.host").request("toggle", { id = session.id, key = key })
end
"""


def settle(editor):
    """Refuse whatever the agent asks for, and cancel the subagents that it never ends."""
    has_cancelled = False

    def at_rest():
        nonlocal has_cancelled
        status = editor.status()
        if (state := status["state"]) == "waiting":
            editor.lua("vim.cmd.redraw(); vim.cmd('Reprise reject')")
        elif status.get("doing") and not has_cancelled:
            editor.command("Reprise cancel")
            has_cancelled = True
        return state in ("idle", "stored", "failed") or editor.errors()

    editor.sessions()
    editor.wait(at_rest, 120)


def run(rig, rng, count):
    generator, editor, sessions = Generator(rng, rig.project), rig.start(), []
    editor.sessions()
    host = editor.host_pid()
    for number in range(count // BATCH):
        method = "load" if number % 2 else "prompt"
        batch = rig.agent / f"session-{method}"
        batch.write_bytes(b"".join(generator.line() for _ in range(BATCH)))
        for opening in ("new", "load"):
            (rig.agent / f"session-{opening}.result").write_text(json.dumps(generator.settings()))
        if method == "load":
            editor.command("Reprise release")
        else:
            editor.call("new")
            sessions.append(editor.status()["id"])
        editor.call("send", f"batch{number} 1")
        editor.wait(lambda batch=batch: not batch.exists())
        settle(editor)
        rig.check(f"batch{number}.0" in editor.text(), f"no answer after batch {number}")
        rig.check("Internal error; please" not in editor.text(), f"a crash in batch {number}")
        for expand in (True, False):
            editor.lua(LOOK_AT_ALL, expand)
            settle(editor)
        editor.sessions(query=generator.text().encode(errors="replace").decode()[:40])
        rig.check_no_errors(editor)
    editor.command("Reprise log")
    log = editor.wait(lambda: editor.text("reprise-log"))
    rig.check("Traceback" not in log, f"a crash in the log: {log[log.find('Traceback') :]}")
    rig.check(editor.host_pid() == host, "the host died")
    rig.check_store(editor, sessions)
    return f"{count} messages in {len(sessions)} sessions, half of them as replays"
