import pytest

from reprise_nvim.model.entries import INTERRUPTED, RUNNING, Changes, ToolCall
from reprise_nvim.model.transcript import Transcript
from support.replays import lines, live_turn, merge, say, think, tool, tool_update, user


@pytest.fixture
def stored():
    return Transcript()


@pytest.fixture(params=["same ids", "changed ids", "no ids"])
def ids(request):
    """An answer's id when it streams, and when it is replayed."""
    return {"same ids": ("m", "m"), "changed ids": ("m", "n"), "no ids": (None, None)}[
        request.param
    ]


def test_what_trails_a_replay_is_added_once(stored, ids):
    replay = []
    for update in (
        *(
            user("qu", "u"),
            user("estion", "u"),
            think("hm"),
            say("An", ids[1]),
            say("swer", ids[1]),
        ),
        *(tool("t"), tool_update("t", status="completed", _output="out"), say("Done")),
    ):
        replay.append(update)
        merge(stored, *replay)
    assert lines(stored.entries) == ["> question", "thought: hm", "Answer", "tool: ls", "Done"]
    call = stored.find(ToolCall, "t")
    assert (call.status, str(call.body)) == ("completed", "out")


@pytest.mark.parametrize("outcome", ["end_turn", INTERRUPTED])
@pytest.mark.parametrize("replayed", ["", "No response requested.", "(nothing)", "An"])
def test_a_stored_answer_survives_a_lossy_replay(stored, ids, replayed, outcome):
    live_turn(stored, "q", say("Answer", ids[0]), outcome=outcome)
    assert merge(stored) == merge(stored, user("q"), say(replayed, ids[1])) == 0
    assert lines(stored.entries) == ["> q", "Answer"]


def test_outside_turns_take_their_places(stored):
    for text in "bd":
        live_turn(stored, text, say(text.upper()))
        stored.add(Changes())
    layout = stored.layout
    assert (
        merge(stored, *(each for text in "abcde" for each in (user(text), say(text.upper())))) == 3
    )
    assert " ".join(lines(stored.entries)) == "> a A > b B changes:  > c C > d D changes:  > e E"
    assert stored.layout > layout


def test_an_outside_turn_goes_before_the_prompt_in_flight(stored):
    live_turn(stored, "mine", outcome=RUNNING)
    merge(stored, user("outside"), say("A"))
    assert lines(stored.entries) == ["> outside", "A", "> mine"]


def test_a_cut_off_turn_gains_its_rest_above_our_notice(stored, ids):
    live_turn(stored, "q", say("Let m", ids[0]), outcome=INTERRUPTED)
    stored.note("warning", "Cut off.")
    merge(stored, user("q"), say("Let me look.", ids[1]), tool("t"), say("Done."))
    assert lines(stored.entries) == ["> q", "Let me look.", "tool: ls", "Done.", "notice: Cut off."]


def test_a_finished_turn_gains_only_the_end_of_its_answer(stored, ids):
    live_turn(stored, "q", say("An", ids[0]))
    merge(stored, user("q"), think("hm"), say("Answer", ids[1]), tool("t"), say("Invented"))
    assert lines(stored.entries) == ["> q", "Answer"]


def test_a_finished_turn_without_an_answer_gains_one(stored):
    live_turn(stored, "q", outcome="failed")
    merge(stored, user("q"), tool("t"), say("Answer"))
    assert lines(stored.entries) == ["> q", "Answer"]


def test_an_answer_that_a_notice_split_is_still_one_answer(stored):
    notice = {"sessionUpdate": "notice", "title": "Slow"}
    live_turn(stored, "q", say("One "), notice, say("two"), outcome=INTERRUPTED)
    merge(stored, user("q"), say("One two three"))
    assert lines(stored.entries) == ["> q", "One ", "notice: Slow", "two three"]


def test_a_tool_call_whose_id_changed_is_finished_not_doubled(stored):
    live_turn(stored, "q", tool("old"), outcome=INTERRUPTED)
    merge(stored, user("q"), tool("new", status="completed"))
    assert lines(stored.entries) == ["> q", "tool: ls"]
    assert stored.entries[1].status == "completed"


def test_a_thought_that_never_streamed_does_not_come_back_with_each_load(stored):
    live_turn(stored, "q", say("A"), outcome=INTERRUPTED)
    merge(stored, user("q"), think("hm"), say("A"), think("hm"), say("B"))
    assert lines(stored.entries) == ["> q", "A", "B"]


def test_text_that_a_retry_abandoned_does_not_block_the_rest(stored):
    live_turn(stored, "q", say("Abando", "1"), say("Let m", "2"), outcome=INTERRUPTED)
    merge(stored, user("q"), say("Let me.", "2"), tool("t"), say("Done.", "3"))
    assert lines(stored.entries) == ["> q", "Abando", "Let me.", "tool: ls", "Done."]


def test_a_replayed_warning_is_not_the_rest_of_a_turn(stored):
    warning = {"sessionUpdate": "notice", "title": "Slow"}
    live_turn(stored, "q", say("A"), outcome=INTERRUPTED)
    merge(stored, user("q"), warning, say("A"), warning)
    assert lines(stored.entries) == ["> q", "A"]


def test_an_id_matches_a_prompt_that_the_agent_rewrote(stored):
    live_turn(stored, "/init", say("Done", "m"))
    assert merge(stored, user("Please write a guide to this project."), say("Done", "m")) == 0


def test_a_command_is_known_by_its_arguments(stored):
    live_turn(stored, "/review the parser", say("Fine"))
    assert merge(stored, user("the parser"), say("Fine")) == 0


def test_an_id_that_is_only_a_counter_hides_no_turn(stored):
    live_turn(stored, "a", say("A", "1"))
    assert merge(stored, user("outside"), say("B", "1"), user("a"), say("A", "2")) == 1
    assert lines(stored.entries) == ["> outside", "B", "> a", "A"]


def test_a_prompt_that_only_starts_like_ours_needs_our_answer_to_be_ours(stored):
    live_turn(stored, "see", say("A"), attachments=["a.py"])
    live_turn(stored, "go", say("A"))
    assert merge(stored, user("see@a.py\nprint(1)"), say("A"), user("go on"), say("B")) == 1


def test_a_prompt_replayed_in_pieces_without_ids_is_one_prompt(stored):
    live_turn(stored, "first", outcome="cancelled")
    live_turn(stored, "fix the bug", say("A"))
    assert merge(stored, user("first"), user("fix "), user("the "), user("bug"), say("A")) == 0


def test_a_forgotten_turn_does_not_take_the_answer_of_its_repetition(stored):
    live_turn(stored, "go on", outcome="failed")
    live_turn(stored, "go on", say("A"))
    assert merge(stored, user("go on"), say("A")) == 0
    assert lines(stored.entries) == ["> go on", "> go on", "A"]


def test_a_forgotten_turn_does_not_hide_its_repetition_outside(stored):
    live_turn(stored, "go on", say("Let m"), outcome="cancelled")
    assert merge(stored, user("go on"), say("Sure")) == 1


def test_a_compacted_turn_does_not_hide_its_repetition_outside(stored):
    live_turn(stored, "go on", say("A", "1"))
    assert merge(stored, say("Kept", "2"), user("go on"), say("C", "3")) == 1
    assert lines(stored.entries) == ["> go on", "A", "Kept", "> go on", "C"]


def test_a_replay_without_prompts_adds_only_new_answers(stored, ids):
    live_turn(stored, "a", say("One.", ids[0]))
    live_turn(stored, "b", say("Two.", ids[0] and "2"))
    merge(stored, say("One.", ids[1]), say("Two.", ids[1] and "2"), say("Three.", ids[1] and "3"))
    assert lines(stored.entries) == ["> a", "One.", "> b", "Two.", "Three."]


@pytest.mark.parametrize("answer", ["ok", "step {}"])
def test_hundreds_of_equal_prompts_stay_apart(stored, answer):
    replay = []
    for number in range(300):
        if number % 7 == 0:
            live_turn(stored, "go on", say("Let m"), outcome="cancelled")
        if number % 50 == 49:
            replay += [user(f"outside {number}"), say("A")]
        live_turn(stored, "go on", say(answer.format(number)))
        replay += [user("go on"), say(answer.format(number))]
    assert merge(stored, *replay) == 6
