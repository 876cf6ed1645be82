import random

import pytest

from reprise_nvim.model import query
from reprise_nvim.model.entries import Body, Changes, Prompt, Thought, ToolCall
from reprise_nvim.store import listing, matching, passages, rows
from store.history import History

TEXTS = {
    "prose": "The Parser can't read STRASSE or a café, AND NOT near it",
    "code": 'call foo_bar("x") in c++ -> see --force and src/main.rs',
    "decoy": "foo bar x, cat c + + and force",
    "chinese": "请修复数据库连接bug吧",
    "scattered": "数一数，据说",
    "japanese": "テストが失敗しました",
    "korean": "데이터베이스를 연결",
    "other": "Привет мир 🎉 nul\0byte ทดสอบระบบ",
}
EXPECTED = {
    "pars": ["prose"],
    "PARSER": ["prose"],
    "arser": [],
    "parsers": [],
    "read parser": ["prose"],
    "parser force": [],
    "straße": ["prose"],
    "cafe": ["prose"],
    "CAFE\u0301": ["prose"],
    "can't": ["prose"],
    "AND NOT": ["prose"],
    "parser OR force": [],
    "NEAR(": [],
    "pars*": [],
    "tokens:parser": [],
    "%": [],
    '"': ["code"],
    "'": ["prose"],
    'foo_bar("x")': ["code"],
    "bar": ["code", "decoy"],
    "c++": ["code"],
    "++": ["code"],
    "->": ["code"],
    "--force": ["code"],
    "main.rs": ["code"],
    "库": ["chinese"],
    "数": ["chinese", "scattered"],
    "数据": ["chinese"],
    "连接bug": ["chinese"],
    "bug": ["chinese"],
    "失敗": ["japanese"],
    "ﾃｽﾄ": ["japanese"],
    "베이스": ["korean"],
    "прив": ["other"],
    "ระบบ": ["other"],
    "🎉": ["other"],
    "nul\0b": ["other"],
    "\0": ["other"],
    "\udc80": [],
    "x" * 100_000: [],
}


@pytest.fixture(params=["by index", "by reading"])
def either_way(request, monkeypatch):
    monkeypatch.setattr(matching, "COMMON", 1 if request.param == "by index" else -1)


def test_what_a_query_matches(history, either_way):
    for name, text in TEXTS.items():
        history.save(name, text)
    assert {wanted: sorted(history.ids(wanted)) for wanted in EXPECTED} == EXPECTED


@pytest.mark.parametrize(
    ("wanted", "line", "marked"),
    [
        ("pars c++", "Parser reparse C++ cat", ["Pars", "C++"]),
        ("cafe strasse", "ﬁne Cafe\u0301 Straße", ["Cafe\u0301", "Straße"]),
        ("数据 bug", "修复数据库bug", ["数据", "bug"]),
        ("fi 数据 end", "so… ﬁ，数据e\u0301 ß end", ["ﬁ", "数据", "end"]),
        ("( .*", "f(a) .* b", ["(", ".*"]),
        (" ", "anything", []),
    ],
)
def test_spans_mark_what_matched(wanted, line, marked):
    assert [line[start:stop] for start, stop in query.spans(wanted, line)] == marked


@pytest.mark.parametrize(
    "odd",
    ["— 数据", "É", "e\u0301", "<\u0338", "é x\U000111c0", "\u1100\u1161", "ß", "\0", "\udc80"],
)
def test_a_few_odd_characters_fold_the_same_in_a_long_plain_text(odd):
    assert query.words(f"{'PLAIN ' * 50}{odd}") == ["plain", *query.words(odd)]


@pytest.mark.parametrize("look_alikes", [1, matching.SAMPLE // 2])
def test_a_rare_word_that_ends_in_a_common_one_is_found(history, look_alikes):
    history.save("alike", *["src/bush"] * look_alikes)
    history.save("wanted", "src/buffer.py")
    history.save("common", *["buffer"] * matching.SAMPLE)
    assert history.ids("src/buf") == ["wanted"]


def test_words_may_be_in_any_searched_part_of_a_session(history):
    tool = ToolCall(
        title="Grep",
        locations=[{"path": "/src/located.py", "line": 1}],
        diffs=[{"path": "/src/edited.py", "old": None, "new": "contents"}],
        body=Body("output"),
    )
    changes = Changes(files=[{"path": "made.txt"}])
    entries = Prompt(body=Body("asked")), Thought(body=Body("mused")), tool, "answered", changes
    history.save("one", *entries, agent_title="Titled")
    assert history.ids("titled asked grep located.py edited answered made.txt") == ["one"]
    assert history.ids("asked mused output contents") == ["one"]


def test_a_hit_names_the_entry_with_most_words_and_shows_the_match(history):
    long = "filler " * 2000 + "red\nfox " + "filler " * 100
    history.save("one", "a fox", "nothing", long, "a red", agent_title="Red fox title")
    (found,) = history.find("fox red")
    assert (found.key, found.position) == (3, 2)
    assert "filler red fox filler" in found.snippet[:50]
    assert len(found.snippet) < 200
    (found,) = history.find("title")
    assert (found.snippet, found.key, found.position) == ("Red fox title", None, None)


def test_a_renamed_session_is_found_by_its_new_title(history):
    history.save("one", "text", agent_title="Before")
    assert history.ids("before") == ["one"]
    history.write(rows.set_field, ["one"], "user_title", "After")
    assert (history.ids("before"), history.ids("after")) == ([], ["one"])


def test_replaced_and_withdrawn_text_is_no_longer_found(history):
    history.save("one", "first " + "filler " * 2000 + "end", "withdrawn")
    assert history.ids("first end withdrawn") == ["one"]
    history.save("one", "second")
    found = [history.ids(word) for word in ("first", "end", "withdrawn", "second")]
    assert found == [[], [], [], ["one"]]


def test_passage_boundaries_neither_hide_nor_invent_a_match(history):
    for shift in range(12):
        history.save(str(shift), " " * (passages.LENGTH - shift) + "unbroken(数据)")
    assert len(history.ids("unbroken(数据)")) == 12
    assert history.ids("broken") == []


def test_appending_writes_no_more_as_the_answer_grows(history):
    def log_bytes_for_appending():
        history.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        for number in range(10):
            history.append("one", f" piece{number}")
            history.index()
        return (history.folder / "history.db-wal").stat().st_size

    page = "".join(f" w{number:03}" for number in range(800))
    history.save("one", "first" + page * 2)
    history.index()
    when_short = log_bytes_for_appending()
    history.append("one", page * 200 + " last")
    history.index()
    assert log_bytes_for_appending() < 2 * when_short
    assert history.ids("first last piece9") == ["one"]


@pytest.mark.parametrize("seed", range(2))
def test_search_agrees_with_reading_every_session(tmp_path, monkeypatch, seed):
    """Tiny passages and slices, so that changes land while an entry is half indexed."""
    monkeypatch.setattr(passages, "LENGTH", 20)
    monkeypatch.setattr(passages, "OVERLAP", 12)
    monkeypatch.setattr("reprise_nvim.store.search.SLICE_SECONDS", 0)
    monkeypatch.setattr(listing, "FEW", 2)
    chance, texts = random.Random(seed), {}

    def text(length):
        return "".join(chance.choices("abcAé1  _+.\"'数据한🎉\0\n", k=length))

    with History(tmp_path) as history:
        for step in range(200):
            name, piece = chance.choice([*texts, str(step)][-6:]), text(chance.randrange(60))
            action = chance.choice(["append", "append", "append", "save", "delete"])
            if name not in texts or action == "save":
                history.save(name, piece)
                texts[name] = piece
            elif action == "append":
                history.append(name, piece)
                texts[name] += piece
            else:
                history.delete(name)
                del texts[name]
            history.index_a_slice()
            for wanted in [text(chance.randrange(1, 6)) for _ in range(20 * (step % 10 == 0))]:
                assert history.ids(wanted) == [
                    name
                    for name in reversed(texts)
                    if all(query.spans(word, texts[name]) for word in wanted.split())
                ], wanted
        history.db.execute("INSERT INTO search (search, rank) VALUES ('integrity-check', 1)")
