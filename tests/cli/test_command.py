"""`reprise search` and `show`, on stores in every state."""

import contextlib
import json
import os
import signal
import sqlite3
import subprocess
import sys

import pytest

from cli.command import COMMAND, SOURCES
from reprise_nvim.cli import opening
from reprise_nvim.model.entries import Body, Prompt
from reprise_nvim.store import homes, listing, rows, search
from store import sample
from store.history import History


def prompt(text):
    return Prompt(body=Body(text), outcome="end_turn")


def ids(done):
    return [row["id"] for row in json.loads(done.stdout)]


def test_search_keeps_to_the_project_and_indexes_what_no_neovim_has(run, history, project):
    (project / "sub").mkdir()
    turns = prompt("one"), "No.", prompt("two"), "The café parser needs --force."
    history.save("aaaa1111bbbb", *turns, cwd=str(project), agent_title="Parsing", archived=True)
    history.save("other", "A parser elsewhere.", agent="codex")

    done = run("search", "cafe", "parser")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout == (
        "aaaa1111  1970-01-01  demo  Parsing\n    turn 2: The café parser needs --force.\n"
    )
    assert ids(run("search", "pars", "--json", "--all", "parser")) == ["other", "aaaa1111bbbb"]
    assert ids(run("search", "--json", "--all", "--agent", "codex")) == ["other"]
    assert ids(run("search", "cafe", "--json", "--", "--force")) == ["aaaa1111bbbb"]
    missed = run("search", "elsewhere")
    assert (missed.returncode, missed.stdout) == (1, "") and "--all" in missed.stderr


def test_a_person_is_told_of_rows_left_out_and_json_has_them_all(run, history):
    for number in range(21):
        history.save(f"s{number}", "text")
    done = run("search", "--all")
    assert done.stdout.count("\n") == 20 and "--limit" in done.stderr
    assert len(ids(run("search", "--all", "--json"))) == 21
    assert ids(run("search", "--all", "--json", "--limit", "2")) == ["s20", "s19"]


def test_show_takes_the_start_of_an_id_and_old_text_cannot_steer_the_terminal(run, history):
    nasty = "a\x1b]52;c;x\x07 b\x9b2J c\rd\r\n\t雪"
    history.save("ab1", prompt("first"), "One.", prompt("second"), nasty, agent_title=nasty)
    history.save("ab2", stored=False)

    shown = run("show", "ab1", "--turn", "2").stdout
    assert "a\\x1b]52;c;x\\x07 b\\x9b2J c\\x0dd\n\t雪" in shown and "first" not in shown
    as_json = run("show", "--json", "ab1").stdout
    assert json.loads(as_json)["entries"][3]["text"] == nasty
    ambiguous = run("show", "ab")
    assert ambiguous.returncode == 2 and "ab1" in ambiguous.stderr and "ab2" in ambiguous.stderr
    printed = shown + as_json + ambiguous.stderr + run("search", "--all", "雪").stdout
    assert not set(printed) & set("\x1b\x07\x9b\r")
    for arguments, why in (["ab2"], "import"), (["zz"], "no session"), (["ab1", "--turn=3"], "2"):
        done = run("show", *arguments)
        assert (done.returncode, done.stdout) == (1, "") and why in done.stderr


def test_the_store_is_found_as_neovim_would_and_never_made(run, home, tmp_path):
    done = run("search", "--json", "word")
    assert (done.returncode, done.stdout) == (1, "[]\n")
    assert f"{home}/.local/share/nvim/reprise holds no history" in run("show", "abc").stderr
    assert list(home.iterdir()) == []

    with History(tmp_path / "xdg/work/reprise") as history:
        history.save("found", "word")
    search = "search", "--all", "--json", "word"
    module = {"command": [sys.executable, "-m", "reprise_nvim"], "PYTHONPATH": str(SOURCES)}
    variables = {"XDG_DATA_HOME": str(tmp_path / "xdg"), "NVIM_APPNAME": "work"}
    assert ids(run(*search, **module, **variables)) == ["found"]
    assert ids(run("--data-dir", history.folder, *search)) == ["found"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "examples:"),
        (["search", "--data-dir", "absent"], "absent is not a folder"),
        (["search", "--data-dir", "."], "Run :Reprise recover"),
        (["search", "word", "--jsno"], "unrecognized arguments: --jsno"),
        (["search", "--limit", "0"], "expected a number"),
        (["show", "a", "--turn", "3-2"], "ends before it begins"),
        (["blame", "absent:3"], "no file absent"),
        (["blame", "history.db:2"], "has 1 line(s)"),
    ],
)
def test_bad_input_names_its_cause(run, project, arguments, cause):
    (project / "history.db").write_text("not a database")
    done = run(*arguments)
    assert (done.returncode, done.stdout) == (2, "") and cause in done.stderr


@pytest.mark.parametrize("writable", [True, False])
def test_a_store_of_the_released_version_is_searched(tmp_path, monkeypatch, writable):
    with contextlib.closing(sqlite3.connect(path := tmp_path / "history.db")) as db:
        db.executescript(sample.fixture_path(2).read_text(encoding="utf-8"))
    before = path.read_bytes()
    monkeypatch.setattr(os, "access", lambda *_: writable)  # modes do not bind root
    with opening.reading(tmp_path, index_for=60) as db:
        [found] = listing.find(db, listing.Filter("parser.py streamed", archived=None))
    assert (found.row.id, found.turn) == ("sample", 1)
    assert writable or (path.read_bytes(), os.listdir(tmp_path)) == (before, [path.name])


def test_on_a_full_disk_text_that_is_not_indexed_is_still_found(run, history):
    history.save("found", "word")
    no_room = ["/bin/sh", "-c", 'ulimit -f 0; exec "$@"', "sh", *COMMAND]
    assert ids(run("search", "--all", "--json", "word", command=no_room)) == ["found"]
    assert search.behind(history.db)


def test_a_project_that_was_renamed_keeps_its_sessions(run, history, project):
    history.save("moved", "word", cwd=str(project))
    history.write(homes.note, rows.number(history.db, "moved"))
    if history.db.execute("SELECT 1 FROM homes WHERE mark != ''").fetchone() is None:
        pytest.skip("this file system has no birth times")
    renamed = project.rename(project.with_name("renamed"))
    assert ids(run("search", "--json", "word", cwd=renamed)) == ["moved"]


def test_it_reads_beside_a_writer_imports_little_and_ends_quietly_in_a_pipe(run, history):
    history.save("long", "word " * 50_000)
    history.index()
    history.db.execute("BEGIN IMMEDIATE")
    timed = [sys.executable, "-X", "importtime", *COMMAND[1:]]
    done = run("search", "--all", "--json", "word", command=timed)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert ids(done) == ["long"]
    assert "sqlite3" in imported and not imported & {"asyncio", "pynvim", "pydantic", "mcp"}

    command = [*COMMAND, "show", "long", "--data-dir", history.folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.read(1)
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == -signal.SIGPIPE


def test_the_version_is_the_packages(run):
    _, version = run("--version").stdout.split()
    assert f'\nversion = "{version}"\n' in (SOURCES.parents[1] / "pyproject.toml").read_text()


def test_a_python_without_the_sdk_says_what_to_do(run):
    act = "import sys; sys.modules['mcp'] = None; from reprise_nvim.cli.main import main; main()"
    done = run("mcp", command=[sys.executable, "-c", act], PYTHONPATH=str(SOURCES))
    assert done.returncode == 2 and "lacks the MCP SDK" in done.stderr
