"""Searching the work around what was said, and ranking sessions that lack some of the words."""

import contextlib
import sqlite3

import pytest

from reprise_nvim.model import searched
from reprise_nvim.model.entries import Body, Changes, Plan, Prompt, Thought, ToolCall
from reprise_nvim.model.keywords import keywords
from reprise_nvim.model.prompts import Attachment, Queued
from reprise_nvim.sessions import mentions, outbox, storage
from reprise_nvim.sessions.editors import Editors
from reprise_nvim.sessions.tasks import Tasks
from reprise_nvim.store import deltas, listing, prompts, ranking, rows, search, titles
from reprise_nvim.store.files import FILE_NAME
from store import sample
from store.history import History, attempt, new_row


def asked(text):
    return Prompt(body=Body(text))


def ran(output, **fields):
    return ToolCall(title="make", action="execute", body=Body(output), **fields)


def record(history, name, key, **texts):
    where = deltas.Listing(rows.number(history.db, name), "run", key, 0, "")
    history.write(deltas.put, where, [deltas.Delta(p, [], text=t) for p, t in texts.items()])


def test_a_hit_in_each_kind_of_work_says_what_and_where_it_is(history):
    history.save(
        "one",
        asked("first"),
        Thought(body=Body("we mused")),
        Plan(steps=[{"status": "pending", "text": "planned it"}]),
        ran("noise\n\x1b[31mreddened\x1b[0m", command="grep typed"),
        asked("second"),
        ToolCall(diffs=[{"path": "/p/a.py", "old": "same\ndropped", "new": "same\ngained"}]),
        ToolCall(output='{"stdout": "one\\nescaped"}'),
        ToolCall(action="read", texts=["perused"]),
        Changes(run="run", files=[{"path": "/p/data"}, {"path": "/p/calc"}]),
    )
    assert history.ids("OverflowError") == []
    record(history, "one", 9, data="rows", calc="- def add():\n+ \traise OverflowError\n+ x")
    expected = {
        "mused": ("thought: we mused", 1, 1, None),
        "planned": ("plan: planned it", 2, 1, None),
        "typed": ("command: grep typed", 3, 1, None),
        "reddened": ("output: reddened", 3, 1, None),
        "dropped": ("a.py: - dropped", 5, 2, "/p/a.py"),
        "escaped": ('output: escaped"}', 6, 2, None),
        "OverflowError": ("calc: +     raise OverflowError", 8, 2, "/p/calc"),
    }
    hits = {word: history.find(word)[0] for word in expected}
    assert {w: (f.snippet, f.position, f.turn, f.file) for w, f in hits.items()} == expected
    assert history.ids("first mused gained overflow") == ["one"]
    assert history.ids("same") == history.ids("perused") == []


def test_long_output_is_searched_at_both_ends_also_as_it_grows_and_shrinks(history):
    half = "filler " * (searched.MOST_OUTPUT // 7)
    history.save("one", ran(f"opening {half} middle {half}"))
    history.index()
    history.append("one", "closing")
    assert [history.ids(word) for word in ("opening closing", "middle")] == [["one"], []]
    history.save("one", ran("short"))
    assert [history.ids(word) for word in ("short", "opening", "closing")] == [["one"], [], []]
    history.db.execute("INSERT INTO search (search, rank) VALUES ('integrity-check', 1)")


def test_what_was_said_comes_before_output_within_a_session_and_among_them(history):
    history.save("old", ran("timeout"), "a timeout")
    history.save("new", ran("timeout"))
    history.save("newest", "the timeout")
    found = [(each.row.id, each.snippet) for each in history.find("timeout")]
    assert found == [("newest", "the timeout"), ("old", "a timeout"), ("new", "output: timeout")]


def test_deleted_work_leaves_no_trace(history):
    history.save("kept", ran("x"))
    history.save("doomed", ran("zoutput"), Changes(run="run", files=[{"path": "a"}]))
    record(history, "doomed", 2, a="ychanged")
    assert history.ids("zoutput ychanged") == ["doomed"]
    history.upkeep("back_up", None)
    history.delete("doomed")
    assert [word for word in (b"zoutput", b"ychanged") if word in history.bytes()] == []
    assert history.ids("x") == ["kept"]


def test_work_that_an_older_version_passed_over_is_indexed(data_dir):
    data_dir.mkdir()
    with contextlib.closing(sqlite3.connect(data_dir / FILE_NAME)) as db:
        db.executescript(sample.fixture_path(2).read_text(encoding="utf-8"))
    thought = next(each for each in sample.ENTRIES if isinstance(each, Thought))
    with History(data_dir) as history:
        assert history.ids(str(thought.body)) == ["sample"]
        history.save("later", ran("unseen"))
        history.db.execute("DELETE FROM stale")  # as that version does, once it has indexed
        assert history.ids("unseen") == ["later"]


def test_a_search_does_not_wait_for_a_backlog_which_goes_on_behind_it(history, monkeypatch):
    monkeypatch.setattr(search, "SLICE_SECONDS", 0)
    monkeypatch.setattr(storage, "PATIENCE_SECONDS", 0)
    monkeypatch.setattr(storage, "PAUSE_SECONDS", 0)
    history.save("old", *(ran(f"word{number}x") for number in range(30)), "spoken")

    async def search_twice():
        store = storage.Storage(history.folder, Tasks(pytest.fail), Editors(None))
        await store.index()
        found = [listing.find(history.db, listing.Filter(word)) for word in ("spoken", "word0x")]
        await store.indexing
        store.db.rest()
        return *found, listing.find(history.db, listing.Filter("word0x"))

    assert [len(found) for found in attempt(search_twice)] == [1, 0, 1]


@pytest.fixture(params=["listed", "too common to list"])
def ranked(request, history, monkeypatch):
    if request.param != "listed":
        monkeypatch.setattr(ranking, "MOST_FOR_THE_RAREST", 0)
    return lambda query, **wanted: history.ids(query, partial=True, **wanted)


def test_rare_words_and_words_that_are_together_rank_first(history, ranked):
    apart = "filler " * 100
    history.save("line", asked("go"), "Switched the uploader to a retry loop.")
    history.save("passage", asked("go"), f"switch {apart} uploader {apart} retry {apart} loop")
    history.save("turn", asked("switch"), "uploader", "retry", "loop")
    history.save("session", *map(asked, ["switch", "uploader", "retry", "loop"]))
    history.save("rare", "the uploader")
    for number in range(5):
        history.save(f"common{number}", "a loop")
    history.save("filler", "Why did we do that to the thing in there?")
    question = "why did we switch to the retry loop in the uploader?"
    best = ["line", "passage", "turn", "session", "rare", "common4"]
    assert ranked(question, limit=6) == best
    assert "filler" not in ranked(question)
    assert ranked(question, agent="other") == ranked("why did we not?") == []
    assert history.find(question, partial=True)[0].partial == "switch retr loop uploader"
    assert ranked("uploader loop filler") == ["passage"]
    assert history.find("uploader loop filler", partial=True)[0].partial == ""


def test_a_session_that_has_each_word_of_a_question_hides_no_better_one(history, ranked):
    question = "why did we switch to the retry loop"
    history.save("answer", asked("go"), "Switched to a retry loop.")
    history.save("long", *map(asked, question.split()))
    assert ranked(question) == ["answer", "long"]
    history.save("asked before", asked(question))
    assert ranked(question) == ["asked before", "answer", "long"]
    assert history.ids(question) == ["asked before", "long"]


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("为什么我们把上传器改成了重试循环？", "上传失败时会重试三次"),
        ("なぜアップローダーを変更したのですか？", "アップローダーは遅い"),
        ("Почему мы изменили загрузчики?", "Новый загрузчик быстрее"),
        ("왜 업로더를 바꿨나요?", "업로더는 느립니다"),
        ("ทำไมเปลี่ยนตัวอัปโหลด", "อัปโหลดช้า"),
        ("¿Por qué falló la conexión?", "Conexion lenta"),
    ],
)
def test_questions_in_other_languages(history, ranked, question, answer):
    history.save("wanted", answer)
    history.save("decoy", "为什么我们 のですか Почему мы, por qué la")
    assert ranked(question) == ["wanted"]


def test_keywords_keep_the_punctuation_of_code():
    question = "Where’s `main.rs`, (c++) or the parser's --force flags?!"
    assert keywords(question) == ["main.rs", "c++", "parser", "--force", "flag"]


def test_titles_match_by_their_words_with_this_project_first(history):
    history.save("here", "x", agent_title="Café retries", cwd="/here")
    history.save("there", "x", agent_title="Retry the cafe", cwd="/there")
    history.save("present", "x", agent_title="cafe retry", cwd="/here")
    history.save("listed", agent_title="cafe retry", cwd="/here", stored=False)
    history.save("inside a word", "cafe retry", agent_title="decafe retry", cwd="/here")
    found = titles.matching(history.db, "RETR cafe", "/here", "present", 5)
    assert [row.id for row in found] == ["here", "there"]


def test_a_prompt_left_in_the_outbox_gets_its_conversations_or_word_of_their_loss(history):
    history.save("abcdef12", asked("Once"), agent_title="Kept")
    links = [Attachment(name, mentions.SCHEME + name) for name in ("abcdef12", "00000000")]
    sent = outbox.Sent("new", Queued("see", links), new_row("new"), None, None)
    history.write(outbox.keep, {history.folder: sent})
    (kept, lost) = prompts.queued(history.db, "new")[0].attachments
    assert "User: Once" in kept.text
    assert lost.label == "00000000 (not available)"
