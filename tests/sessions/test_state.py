import asyncio
import itertools

import pytest

from reprise_nvim.model.entries import Prompt
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.sessions.state import TRANSITIONS, IllegalTransitionError, Phase, State, Turn

BINDING = object()
ATTACHED = (Phase.RELOADED, Phase.ATTACHED, Phase.RUNNING)


def move(state, phase):
    turn = Turn(Prompt()) if phase is Phase.RUNNING else None
    state.enter(phase, BINDING if phase in ATTACHED else None, turn)


def after(*names, driver=None):
    state = State(lambda: None)
    state.driver = driver
    for name in names:
        move(state, Phase[name])
    return state


def reachable(start):
    found = {start}
    while more := {phase for known in found for phase in TRANSITIONS[known]} - found:
        found |= more
    return found


def test_every_phase_leads_to_every_other_in_the_end():
    assert all(reachable(phase) == set(Phase) for phase in Phase)


@pytest.mark.parametrize(
    "path",
    [
        "RUNNING",
        "ATTACHED",
        "LOCKED ATTACHED",
        "CONNECTING RUNNING",
        "CONNECTING LOST ATTACHED",
        "CONNECTING FAILED RELOADED",
        "CONNECTING ATTACHED LOST",
        "CONNECTING ATTACHED RELOADED",
        "CONNECTING ATTACHED RUNNING RUNNING",
        "CONNECTING ATTACHED RUNNING DETACHED",
        "CONNECTING RELOADED RUNNING RELOADED",
    ],
)
def test_an_illegal_step_is_refused_and_changes_nothing(path):
    *legal, last = path.split()
    state = after(*legal)
    before = dict(vars(state))
    with pytest.raises(IllegalTransitionError):
        move(state, Phase[last])
    assert vars(state) == before


def test_no_step_gives_a_binding_or_a_turn_to_a_phase_that_has_none():
    for start, goal, binding, turn in itertools.product(
        Phase, Phase, (None, BINDING), (None, Turn(Prompt()))
    ):
        state = after()
        state.phase = start
        try:
            state.enter(goal, binding, turn)
        except IllegalTransitionError:
            continue
        assert (state.turn is not None) == (goal is Phase.RUNNING)
        assert state.binding or not state.attached
        assert not state.binding or not (state.failed or goal in (Phase.DETACHED, Phase.LOCKED))


def test_each_step_is_reported():
    seen = []
    state = State(lambda: seen.append(state.phase))
    move(state, Phase.CONNECTING)
    move(state, Phase.LOST)
    assert seen == [Phase.CONNECTING, Phase.LOST]


@pytest.mark.parametrize(
    ("path", "facts", "name"),
    [
        ("", "", "stored"),
        ("", "queued", "stored"),
        ("LOCKED", "", "stored"),
        ("LOCKED", "driver", "connecting"),
        ("CONNECTING", "driver asking", "waiting"),
        ("CONNECTING LOST", "", "failed"),
        ("CONNECTING FAILED", "draft", "failed"),
        ("CONNECTING ATTACHED", "draft", "draft"),
        ("CONNECTING ATTACHED", "draft driver", "connecting"),
        ("CONNECTING ATTACHED", "", "idle"),
        ("CONNECTING ATTACHED", "queued", "waiting"),
        ("CONNECTING RELOADED RUNNING", "driver", "running"),
        ("CONNECTING RELOADED RUNNING ATTACHED", "driver", "running"),
    ],
)
def test_what_the_user_is_told(path, facts, name):
    state = after(*path.split(), driver=object() if "driver" in facts else None)
    assert state.name(**{fact: fact in facts for fact in ("draft", "asking", "queued")}) == name


def test_the_agent_is_said_to_remember_only_until_the_next_turn():
    state = after("CONNECTING", "RELOADED")
    assert state.standing(draft=False) == "The agent remembers this conversation"
    move(state, Phase.RUNNING)
    state.turn.cancelled.set()
    assert state.standing(draft=False) == "Cancelling…"
    with pytest.raises(RepriseError, match="before you fork"):
        state.refuse_in_turn("fork")
    move(state, Phase.ATTACHED)
    assert state.standing(draft=False) == ""


def test_an_undo_keeps_the_lock_of_a_session_that_has_no_agent():
    async def check():
        state = after()
        async with state.exclusive:
            assert state.needs_lock
        assert not state.needs_lock

    asyncio.run(check())
