"""Blame on the store itself, with real snapshots and git, but with no editor or agent."""

import contextlib
import itertools
import random
import subprocess
import time

import pytest

from reprise_nvim.birth import born_ns
from reprise_nvim.checkpoints.engine import Checkpoints
from reprise_nvim.history import blame
from reprise_nvim.model.entries import Body, Changes, Prompt, ToolCall
from reprise_nvim.model.merges import FOLDER, MAIN, in_place
from reprise_nvim.review import chronicle, distilling
from reprise_nvim.review.ledger import after, before, row_of
from reprise_nvim.store import deltas, recovery, rewriting, rows, transcripts
from store.history import History
from support.waiting import wait_for

FIRST = ["int one() {", "  return 1;", "}"]
SECOND = ["int two() {", "  return 2;", "}"]


class Work:
    """A turn's prompt is one character, and `who` has one for each line: "." for nobody."""

    def __init__(self, history, folder):
        self.history, self.folder = history, folder
        self.checkpoints, self.runs = Checkpoints(history.folder), itertools.count()

    def write(self, lines, name="a.c", folder=None):
        ((folder or self.folder) / name).write_text("".join(f"{line}\n" for line in lines))

    @contextlib.contextmanager
    def during(self, prompt, session="s", folder=None, calls=(), **marks):
        store, run = self.checkpoints.session(session, folder or self.folder), f"r{next(self.runs)}"
        asked = Prompt(body=Body(prompt), run=run, at=time.time())
        store.snapshot(before(run))
        yield
        store.snapshot(after(run))
        files = [row_of(change) | marks for change in store.changes(before(run), after(run))]
        self.add(session, folder or self.folder, asked, *calls, Changes(run=run, files=files))

    def add(self, session, folder, *entries):
        earlier = transcripts.load(self.history.db, session)
        self.history.save(session, *earlier, *entries, cwd=str(folder))
        self.record()

    def record(self):
        for due in chronicle.next_due(self.history.db):
            self.history.write(chronicle.keep, {due.key: chronicle.work_out(self.checkpoints, due)})

    def turn(self, prompt, lines, name="a.c", session="s", folder=None, **marks):
        with self.during(prompt, session, folder, **marks):
            self.write(lines, name, folder)

    def who(self, lines=None, name="a.c", folder=None):
        path = str((folder or self.folder) / name)
        found = blame.origins(self.history.db, path, lines or blame.read_lines(path))
        return "".join(origin.prompt if origin else "." for origin in found)

    def git(self, *args):
        command = ["git", "-c", "user.name=a", "-c", "user.email=a@example.org", *args]
        return subprocess.check_output(command, cwd=self.folder, text=True)

    def worktree(self, name):
        if not (self.folder / ".git").exists():
            self.git("init", "-q")
            self.git("add", ".")
            self.git("commit", "-qm", "start")
        self.git("worktree", "add", "-q", "--detach", f"../{name}")
        return self.folder.with_name(name)


@pytest.fixture
def work(tmp_path, project):
    with History(tmp_path / "data") as history:
        yield Work(history, project)


def test_what_the_user_typed_is_never_a_turns(work):
    work.write(["// mine"])
    work.turn("1", ["// mine", *FIRST, "", *SECOND])
    own = ["int own() {", "  return 0;", "}"]
    for expected, lines in {
        ".1111111": ["// mine", *FIRST, "", *SECOND],
        ".1111111....": ["// mine", *FIRST, "", *SECOND, "", *own],
        ".111.....111": ["// mine", *FIRST, "", *own, "", *SECOND],
        ".111..111": ["// mine", *FIRST, "", "", *SECOND],
        ".11...111": ["// mine", *FIRST, "}", "", *SECOND],
        ".1.11111": ["// mine", FIRST[0], "  return 5;", "}", "", *SECOND],
        ".....111": ["// mine", *own, "", *SECOND],
        "111.111.": [*SECOND, "", *FIRST, "// mine"],
        "..1111111.": [
            "// mine",
            "if (x) {",
            *(f"  {n}" * bool(n) for n in (*FIRST, "", *SECOND)),
            "}}",
        ],
        "..": ["}", ""],
    }.items():
        assert work.who(lines) == expected, lines


def test_lines_keep_their_turn_when_they_come_back(work):
    work.turn("1", FIRST)
    work.turn("2", [])
    work.turn("2", SECOND)
    assert work.who(FIRST) == "111"
    assert work.who(["// mine", *FIRST]) == ".111"
    work.turn("3", [*SECOND, *FIRST], state="reverted")
    assert work.who(SECOND) == "222"
    assert work.who(["// mine", *SECOND, *FIRST]) == ".222333"  # as after a redo in a branch
    work.write(SECOND)
    work.turn("4", [*SECOND, "}"], state="reverted")
    assert work.who([*SECOND, "}"])[3] == "."


def test_a_line_that_the_user_deleted_and_typed_again_is_theirs(work):
    work.turn("1", ["int a;", "int again;", "int b;", "int c;"])
    assert work.who(["int a;", "int b;", "int c;", "int again;"]) == "111."
    assert work.who(["int a;", "  int again;", "int b;", "int c;"]) == "1111"
    work.write(["int a;", "int b;", "int c;"])
    work.turn("2", ["int a;", "int b;", "int c;", "int d;"])
    assert work.who(["int a;", "int again;", "int b;", "int c;", "int d;"]) == "1.112"


def test_a_turn_that_moves_text_has_not_written_it(work):
    work.write(FIRST)
    work.turn("1", [*FIRST, *SECOND])
    with work.during("2"):
        work.write(["// moved", *FIRST, *SECOND], "b.c")
        work.write(['#include "b.c"'])
    assert (work.who(name="b.c"), work.who()) == ("2...111", "2")

    own = [f"int mine{number};" for number in range(9)]
    work.write(own, "c.c")
    with work.during("3"):
        work.write([*own[4:], *own[2:4]], "c.c")
        work.write(["struct {", *(f"  {line}" for line in own[:2]), "} made;"], "d.c")
    assert (work.who(name="c.c"), work.who(name="d.c")) == (".......", "3..3")


def test_one_line_in_common_makes_no_rename(work):
    work.turn("1", ["#pragma once"], "gone.h")
    (work.folder / "gone.h").unlink()
    work.write(["#pragma once"], "mine.h")
    assert work.who(name="mine.h") == "."
    work.turn("2", ["#pragma twice"], "old.h")
    with work.during("3"):
        (work.folder / "old.h").unlink()
        work.write(["#pragma twice", "int other;"], "new.h")
    assert work.who(name="new.h") == ".3"


@pytest.mark.parametrize(
    ("command", "is_reported"),
    [
        ("checkout -q theirs", False),
        ("pull -q --ff-only . theirs", False),
        ("cherry-pick theirs", False),
        ("-C . checkout theirs -- a.c", True),
        ("merge -q --squash theirs", True),
    ],
)
def test_lines_that_git_brings_are_not_the_turns(work, command, is_reported):
    work.write(FIRST)
    for step in ("init -qb ours", "add .", "commit -qm one", "checkout -qb theirs"):
        work.git(*step.split())
    work.write([*FIRST, *SECOND])
    for step in ("commit -qam two", "checkout -q ours"):
        work.git(*step.split())
    diff = {"path": "b.c", "old": None, "new": "int told;"}
    calls = [ToolCall(status="completed", diffs=[diff])]
    calls += [ToolCall(command=f"cd . && git {command}")] * is_reported
    with work.during("1", calls=calls):
        work.git(*command.split())
        work.write(["int told;"], "b.c")
    assert (work.who(), work.who(name="b.c")) == ("......", "1")


def test_a_turn_that_branches_and_commits_keeps_its_lines(work):
    work.write([*FIRST, *SECOND])
    work.worktree("unused")
    own = ToolCall(command="git checkout -b next && git commit -am 'merge and restore'")
    with work.during("2", calls=[own]):
        work.git("checkout", "-qb", "next")
        work.write([*FIRST, *SECOND, "int own;"])
        work.git("commit", "-qam", "merge and restore")
    assert work.who() == "......2"


def test_a_change_that_may_be_anothers_is_neither_blamed_nor_found(work):
    work.turn("1", FIRST)
    work.turn("2", [*FIRST, *SECOND], session="t", mark="another session may have changed it")
    assert work.who() == "111..."
    db = work.history.db
    assert [each.row.id for each in blame.conversations(db, str(work.folder / "a.c"))] == ["s"]
    assert deltas.changed_text(db, rows.number(db, "t"), "r1") == ""


def test_worktrees_do_not_confuse_each_other(work):
    work.turn("1", FIRST)
    left, right = work.worktree("left"), work.worktree("right")
    work.turn("L", [*FIRST, "int same;"], session="left", folder=left)
    work.turn("R", [*FIRST, "int same;", *SECOND], session="right", folder=right)
    assert (work.who(folder=left), work.who(folder=right)) == ("111L", "111RRRR")
    assert work.who([*FIRST, "int same;"]) == "111."
    assert work.who(["// mine", *FIRST, "int same;", *SECOND]) == ".111RRRR"  # merged by git


def test_a_merge_says_which_of_two_like_worktrees_a_line_is_from(work):
    work.turn("1", FIRST)
    left, right = work.worktree("left"), work.worktree("right")
    for name, folder in {"L": left, "R": right}.items():
        work.turn(name, [*FIRST, "", "int same;"], session=name, folder=folder)
    work.turn("2", [*SECOND, *FIRST])
    store, run = work.checkpoints.session(in_place(MAIN, "L"), work.folder), in_place(MAIN, "m")
    store.snapshot(before(run))
    work.write([*SECOND, *FIRST, "", "int same;"])
    store.snapshot(after(run))
    (change,) = store.changes(before(run), after(run))
    work.add("L", left, Changes(run=run, files=[row_of(change) | {FOLDER: str(work.folder)}]))
    work.git("worktree", "remove", "--force", str(left))
    assert (work.who(), work.who(folder=right)) == ("222111LL", "111RR")


def test_a_file_is_followed_when_the_user_moves_it_but_not_from_its_copy(work):
    (work.folder / "src").mkdir()
    work.write(FIRST, "old.c")
    born = born_ns(work.folder / "old.c")
    wait_for(lambda: time.time_ns() > (born or 0) + 10**8)
    work.turn("1", FIRST, "copy.c")
    work.turn("2", SECOND, "src/a.c")
    (work.folder / "copy.c").unlink()
    (work.folder / "src").rename(work.folder / "lib")
    work.turn("3", [*SECOND, "int three;"], "lib/a.c")
    (work.folder / "lib/a.c").rename(work.folder / "b.c")
    assert work.who(name="b.c") == "2223"
    assert not born or work.who(name="old.c") == "..."


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
def test_encodings_line_ends_and_odd_names(work, encoding):
    name = "é \udcff\n.txt"
    work.write(["mine"], name)
    with work.during("1"):
        (work.folder / name).write_bytes("mine\r\ncafé\r\n".encode(encoding))
        (work.folder / "binary").write_bytes(b"\0\1")
        (work.folder / "link").symlink_to("mine")
    assert work.who(["mine", "café"], name) == ".1"
    assert deltas.changed_text(work.history.db, 1, "r0") == "+ café"


def test_the_caps_cut_the_longest_text_first(work, monkeypatch):
    monkeypatch.setattr(distilling, "MOST_TEXT", 1000)
    with work.during("1"):
        work.write(map(str, range(5000)), "a.lock")
        work.write(FIRST)
        work.write(["x" * deltas.MOST_FILE_BYTES], "huge")
    text = deltas.changed_text(work.history.db, 1, "r0")
    assert (len(text), "return 1;" in text, "x" in text) == (1001, True, False)
    assert work.who(name="a.lock") == "1" * 5000


def test_deltas_come_through_recovery_and_divide_with_another_copy(work):
    work.turn("1", FIRST)
    work.turn("2", [*FIRST, *SECOND])
    work.checkpoints.drop("s")
    path = work.history.db.path
    work.history.db.close()
    with path.open("r+b") as file:
        file.write(bytes(4096))
    assert recovery.recover(path)
    with History(path.parent) as work.history:
        db = work.history.db
        assert work.who() == "111222"
        ours = transcripts.packed(transcripts.load(db, "s")[:2])
        assert work.history.write(rewriting.rewrite, rows.get(db, "s"), ours)
        work.record()
        first, *_, last = blame.origins(db, str(work.folder / "a.c"), [*FIRST, *SECOND])
        assert (first.session, last.turn, last.session != "s") == ("s", 2, True)
        work.history.delete(last.session)
        assert work.who() == "111..."
        assert db.execute("SELECT run FROM deltas").fetchall() == [("r0",)]


def test_a_deleted_session_leaves_no_delta_in_a_backup(work):
    work.turn("1", FIRST, "secret name.c")
    work.turn("2", SECOND, session="t")
    with History(work.history.folder.with_name("restored")) as restored:
        restored.db.close()
        work.history.upkeep("back_up", restored.db.path)
    with History(restored.folder) as copy:
        assert Work(copy, work.folder).who(name="secret name.c") == "111"
    work.history.upkeep("back_up", None)
    work.checkpoints.drop("s")
    work.history.write(lambda db: db.execute("DELETE FROM sessions WHERE id = 's'"))
    work.history.write(lambda db: db.execute("INSERT INTO deleted VALUES ('s')"))
    work.history.upkeep("wipe")
    (backup,) = (work.history.folder / "backups").iterdir()
    assert b"secret name.c" not in backup.read_bytes()
    assert work.who(name="secret name.c") + work.who() == "...222"


@pytest.mark.parametrize("with_user", [False, True])
def test_it_agrees_with_git_on_a_random_history(work, with_user):
    rng, lines, name, names = random.Random(16), [], "a.c", itertools.count()
    work.git("init", "-q")
    for step in range(28):
        author = "." if with_user and step % 4 == 3 else chr(ord("A") + step)
        with work.during(author, f"s{step % 3}") if author != "." else contextlib.nullcontext():
            for _ in range(rng.randint(1, 3)):
                at = rng.randint(0, len(lines))
                block = [f"if (a{next(names)}) {{", f"  b{next(names)}();", "}", ""]
                lines[at : at + rng.choice((0, 0, 1, 2))] = block[: rng.choice((2, 3, 4, 4))]
            if step % 9 == 6:  # by a turn, and once by the user
                name = (work.folder / name).rename(work.folder / f"{step}.c").name
            work.write(lines, name)
        work.git("add", "-A")
        work.git("commit", "-qm", author)
    porcelain = work.git("blame", "--line-porcelain", name).splitlines()
    expected = [line[-1] for line in porcelain if line.startswith("summary ")]
    found = zip(lines, work.who(name=name), expected, strict=True)
    differing = [(line, ours) for line, ours, theirs in found if ours != theirs]
    assert set(differing) <= {("", "."), ("}", ".")}  # silence, and only beside the user's edits
    assert len(differing) <= len(lines) * 0.1 * with_user
