"""A reason for a rejection reaches the model, whatever the agent does after a rejection."""

from agents.steps import wait_question


def test_the_model_hears_the_reason_before_its_next_step(asking_agent, connect):
    agent = asking_agent
    editor = connect(agent)
    editor.call("send", "ESCALATE" if agent.name == "codex" else "SHELL")
    wait_question(editor)
    asked = len(agent.stub.heard)
    editor.command("Reprise reject banana")
    editor.wait_state("idle")

    assert "banana" in agent.stub.heard[-1][-1]
    assert [heard for heard in agent.stub.heard[asked:] if "banana" not in heard[-1]] == []
    assert editor.said().count("banana") == 1
    assert not (agent.project / "shell-ran.txt").exists()
