import itertools

import pytest

from support.scripts import END_TURN, say


@pytest.fixture
def turn(agent):
    """turn(editor, command) runs a turn in which the agent's shell runs the command."""
    numbers = itertools.count(1)

    def turn(editor, command):
        prompt = f"task {next(numbers)}"
        agent.on_prompt(prompt, ("shell", command), say("Done."), END_TURN)
        return editor.ask(prompt)

    return turn
