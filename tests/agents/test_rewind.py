"""After a rewind, the model hears nothing from after the cut."""

import pytest

from agents.steps import release

CUT = "The agent remembers the turns above, and nothing later."
HANDED = "the next prompt carries what came before as text"


def rewind(editor, turn, prompt):
    """Go back, and send another prompt in place of the one that returns."""
    left = editor.status()["id"]
    editor.call("rewind", {"turn": turn, "files": False})
    editor.wait(lambda: editor.status()["id"] != left)
    return editor.ask(prompt)


def assert_hears(agent, kept, dropped):
    call = agent.stub.last_call
    assert [word for word in kept.split() if word not in call] == []
    assert [word for word in dropped.split() if word in call] == []


@pytest.mark.parametrize(
    "agent_name", ["codex", "claude", "opencode", "gemini", "kimi", "qwen", "copilot"]
)
def test_the_model_hears_nothing_from_after_the_cut(real_agent, connect):
    agent, editor = real_agent, connect(real_agent)
    original = editor.ask("quince")
    editor.ask("medlar")
    editor.ask("loquat")
    first = rewind(editor, 2, "damson")
    assert (CUT if agent.name in ("codex", "claude") else HANDED) in editor.text()
    assert_hears(agent, "quince damson", "medlar loquat")

    # A load adds nothing to the branch, and brings nothing back.
    said = editor.said()
    editor.call("open", original)
    editor.command("Reprise release")
    editor.wait_state("stored")
    editor.call("open", first)
    release(editor, agent)
    editor.ask("pawpaw")
    assert editor.said()[: len(said) + 1] == [*said, "pawpaw"]
    assert_hears(agent, "quince damson pawpaw", "medlar loquat")

    second = rewind(editor, 3, "feijoa")
    assert_hears(agent, "quince damson feijoa", "medlar loquat pawpaw")
    third = rewind(editor, 2, "jujube")  # to a turn that was copied twice
    assert editor.text().count(CUT if agent.name in ("codex", "claude") else HANDED) == 1
    assert_hears(agent, "quince jujube", "medlar loquat damson pawpaw feijoa")

    editor.call("open", original)
    editor.ask("rambutan")
    assert_hears(agent, "quince medlar loquat rambutan", "damson jujube")
    rows = {row["id"] for row in editor.sessions(refresh=True)}
    assert rows == {original, first, second, third}


@pytest.mark.parametrize("agent_name", ["codex", "claude"])
def test_a_cut_keeps_tool_output_and_goes_back_past_a_compaction(real_agent, connect):
    agent, editor = real_agent, connect(real_agent)
    (agent.project / "word.txt").write_text("quince\n")
    original = editor.ask("SHELL`cat word.txt`")
    editor.ask("medlar")
    editor.ask("/compact")
    editor.ask("loquat")
    editor.ask("pawpaw")
    release(editor, agent)  # The process that cuts it has never had it open.
    rewind(editor, 2, "damson")
    assert CUT in editor.text()
    assert_hears(agent, "quince damson", "medlar loquat pawpaw")

    editor.call("open", original)
    rewind(editor, 5, "feijoa")
    assert CUT in editor.text()
    assert_hears(agent, "loquat feijoa", "pawpaw damson")


@pytest.mark.parametrize("agent_name", ["codex", "claude"])
def test_a_prompt_that_steered_a_turn_is_left_behind_too(real_agent, connect):
    agent, editor = real_agent, connect(real_agent)
    editor.call("send", "quince SLOW:12")
    editor.wait_text("tick1")
    editor.command("Reprise steer medlar")
    editor.wait_text("[medlar]")
    editor.wait_state("idle")
    rewind(editor, 2, "damson")
    assert_hears(agent, "quince damson", "medlar")
