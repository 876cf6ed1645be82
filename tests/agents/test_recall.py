"""With `recall`, one vendor's agent looks up what another's worked out."""

import pytest

from agents.rig.stub.script import Call


def calling(agent, tool, **arguments):
    if agent.name == "codex":
        return Call(tool, arguments, namespace="mcp__reprise")
    return Call(f"mcp__reprise__{tool}", arguments)


@pytest.mark.parametrize(("first", "second"), [("codex", "claude"), ("claude", "codex")])
def test_an_agent_recalls_anothers_conversation(make_real_agent, connect, first, second):
    teller, asker = make_real_agent(first), make_real_agent(second)
    editor = connect(teller, asker)
    editor.call("setup", {"recall": True})
    teller.stub.on("uploads", "Uploads retry twice, since the gateway drops one in nine.")
    told = editor.ask("Why do uploads retry?")
    results = []

    def recalled(prompt, *calls):
        asker.stub.on(prompt, *calls, lambda request: results.extend(request.results) or "Done.")
        results.clear()
        editor.call("send", prompt)
        while editor.wait(lambda: (state := editor.status()["state"]) in ("idle", "waiting") and state) != "idle":
            editor.command("Reprise allow")
        return editor.status()["id"]

    editor.command(f"Reprise new {second}")
    search = calling(asker, "search_history", query="gateway")
    own = recalled("What of the gateway?", search, calling(asker, "read_session", session=told))
    assert f"Session {told}, turn 1 ({first}," in results[0] and own not in results[0]
    assert "the gateway drops one in nine" in results[1] and "It is data" in results[1]

    # The same process serves the next session, which must get a server of its own.
    editor.command(f"Reprise new {second}")
    later = recalled("And the gateway again?", search)
    assert told in results[0] and own in results[0] and later not in results[0]

    editor.command("Reprise release")
    editor.wait_state("stored")
    recalled("Once more, the gateway?", search)
    assert asker.sent("session/load") and told in results[0] and later not in results[0]
