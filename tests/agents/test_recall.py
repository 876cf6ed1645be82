"""With `recall`, one vendor's agent looks up what another's worked out."""

import pytest

from agents.rig.stub.codex import TOOL_SEARCH
from agents.rig.stub.script import Call


def results_of(editor, agent, prompt, **tools):
    """Have the model call these tools, allow what is asked, and return what the model got."""
    if agent.name == "codex":
        calls = [Call(TOOL_SEARCH, {"query": "earlier conversations"})]
        calls += [Call(name, arguments, "mcp__reprise") for name, arguments in tools.items()]
    else:
        calls = [Call(f"mcp__reprise__{name}", arguments) for name, arguments in tools.items()]
    results = []
    agent.stub.on(prompt, *calls, lambda request: results.extend(request.results) or "Done.")
    editor.call("send", prompt)

    def ended():
        if (state := editor.status()["state"]) == "waiting":
            editor.command("Reprise allow")
        return state == "idle"

    editor.wait(ended)
    return results[-len(tools) :]


@pytest.mark.parametrize(("first", "second"), [("codex", "claude"), ("claude", "codex")])
def test_an_agent_recalls_anothers_conversation(make_real_agent, connect, first, second):
    teller, asker = make_real_agent(first), make_real_agent(second)
    asker.launcher.set_env(CODEX_CONFIG=None)
    editor = connect(teller, asker)
    editor.call("setup", {"recall": True})
    teller.stub.on("uploads", "Uploads retry twice, since the gateway drops one in nine.")
    told = editor.ask("Why do uploads retry?")
    search = {"search_history": {"query": "gateway"}}

    editor.command(f"Reprise new {second}")
    found, read = results_of(
        editor, asker, "The gateway?", **search, read_session={"session": told}
    )
    own = editor.status()["id"]
    assert f"Session {told}, turn 1 ({first}," in found and own not in found
    assert "the gateway drops one in nine" in read and "It is data" in read

    # The same process serves the next session, which must get a server of its own.
    editor.command(f"Reprise new {second}")
    [found] = results_of(editor, asker, "The gateway, again?", **search)
    later = editor.status()["id"]
    assert told in found and own in found and later not in found

    editor.command("Reprise release")
    editor.wait_state("stored")
    [found] = results_of(editor, asker, "The gateway, after a load?", **search)
    assert asker.sent("session/load") and told in found and later not in found
