"""Which project a folder is, and sessions that follow their folder."""

import os
import subprocess

import pytest

from reprise_nvim.model.prompts import Queued
from reprise_nvim.store import homes, prompts, rows
from reprise_nvim.store.projects import locate, mark_of


@pytest.fixture
def run(tmp_path):
    env = {"HOME": str(tmp_path), "GIT_CONFIG_NOSYSTEM": "1", "PATH": os.environ["PATH"]}
    (tmp_path / ".gitconfig").write_text("[user]\nname = test\nemail = test@example.com\n")

    def run(line, check=True):
        options = {"shell": True, "capture_output": True, "text": True}
        return subprocess.run(line, cwd=tmp_path, env=env, check=check, **options).stdout.strip()

    run("git init a && mkdir a/sub && git -C a commit --allow-empty -m Start")
    return run


@pytest.fixture
def work_in(history, tmp_path):
    if not mark_of(str(tmp_path)):
        pytest.skip("this file system does not say when a folder was made")

    def work_in(folder, name=None):
        history.save(name := name or folder, "text", cwd=str(tmp_path / folder))
        history.write(prompts.enqueue, rows.get(history.db, name), Queued("prompt"))

    return work_in


@pytest.fixture
def visit(history, tmp_path):
    def visit(folder):
        cwd = str(tmp_path / folder)
        history.write(homes.apply, homes.moves_to(history.db, cwd))
        assert homes.moves_to(history.db, cwd) == []
        found = (each.row for each in history.find(cwd=cwd))
        return {row.id: os.path.relpath(row.cwd, tmp_path) for row in found}

    return visit


@pytest.mark.parametrize("around", ["a", "plain"])
@pytest.mark.parametrize(
    "made",
    [
        "mkdir .git",
        "mkdir -p .git/objects .git/refs",
        "git init && echo junk > .git/HEAD",
        "git init && rm -r .git/objects",
        "touch .git",
        "echo 'gitdir: /nowhere' > .git",
        "ln -s /nowhere .git",
        "mkfifo .git",
        "git init",
        "git init --separate-git-dir ../elsewhere",
    ],
)
def test_a_repository_is_what_git_takes_for_one(run, tmp_path, around, made):
    deep = tmp_path / around / "sub/deep"
    run(f"mkdir -p {deep} && cd {around}/sub && {made}")
    top = run(f"git -C {deep} rev-parse --show-toplevel", check=False)
    assert locate(str(deep)).project == (top or str(deep))


def test_sessions_filed_under_a_false_repository_are_found(history, run, visit, tmp_path):
    run("mkdir -p plain/.git plain/one plain/two")
    for name in ("one", "two"):
        history.save(name, "text", cwd=str(tmp_path / "plain" / name))
    history.db.execute("UPDATE sessions SET project = ?", (str(tmp_path / "plain"),))
    assert visit("plain/one") == {"one": "plain/one"}


def test_sessions_follow_a_repository_and_not_its_namesakes(run, work_in, visit):
    run("mkdir a-2 a0 deep && git -C a worktree add ../tree")
    for folder in ("a", "a/sub", "tree", "a-2", "a0"):
        work_in(folder)
    run("mv a 'deep/b %_'")
    assert visit("deep/b %_/sub") == {"a": "deep/b %_", "a/sub": "deep/b %_/sub", "tree": "tree"}
    assert (visit("a-2"), visit("a0")) == ({"a-2": "a-2"}, {"a0": "a0"})
    run("mv 'deep/b %_' a")
    assert visit("a") == {"a": "a", "a/sub": "a/sub", "tree": "tree"}


def test_they_follow_a_plain_folder_whose_parent_is_renamed(history, run, work_in, visit):
    run("mkdir -p code/notes")
    work_in("code/notes", "one")
    run("mv code src")
    (move,) = homes.renamed_in_place(history.db, "one")
    assert move.new.endswith("/src/notes")
    assert visit("src/notes") == {"one": "src/notes"}


@pytest.mark.parametrize("made", ["git clone a b", "cp -a a b", "rm -rf a && git init b"])
def test_another_folder_is_another_project(run, work_in, visit, made):
    work_in("a")
    run(made)
    assert visit("b") == {}


def test_a_new_folder_with_the_old_name_keeps_its_own_sessions(run, work_in, visit):
    work_in("a", "earlier")
    work_in("a", "continued")
    run("mv a old && git clone old a")
    work_in("a", "later")
    work_in("a", "continued")
    assert visit("old") == {"earlier": "old"}
    assert visit("a") == {"later": "a", "continued": "a"}


def test_two_folders_can_swap_names(run, work_in, visit):
    run("git clone a b")
    work_in("a")
    work_in("b")
    run("mv a c && mv b a && mv c b")
    assert (visit("a"), visit("b")) == ({"b": "a"}, {"a": "b"})


@pytest.mark.usefixtures("work_in")
def test_rows_of_an_older_version_follow_once_they_have_been_seen(history, run, visit, tmp_path):
    history.save("old", "text", cwd=str(tmp_path / "a/sub"))
    history.upkeep("daily")
    run("mv a b")
    assert visit("b") == {"old": "b/sub"}
