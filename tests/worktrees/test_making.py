"""A worktree begins as the user's folder is, and leaves their repository as it was."""

import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from reprise_nvim.store.projects import locate
from reprise_nvim.worktrees import making, removing, unused
from reprise_nvim.worktrees.git import Git, WorktreeError
from reprise_nvim.worktrees.state import commit_work
from support.repositories import ENV, commit, contents, git, own_state, repository, write

ODD_NAMES = ["ünï 字.txt", "-dash", ":colon", "new\nline", "star*", os.fsdecode(b"latin\xe9")]


def status(folder):
    return git(folder, "status", "--porcelain", "-uall")


def test_it_holds_staged_unstaged_and_untracked_work(main, make, ours):
    commit(main, {"gone.txt": "x", "assumed.txt": "1", "skipped.txt": "1", "tool": "1"})
    write(main, {"a.txt": "stashed\n"})
    git(main, "stash")
    write(main, {"a.txt": "staged\n", "forced.env": "tracked, though ignored"})
    git(main, "add", "-f", "a.txt", "forced.env")
    git(main, "update-index", "--assume-unchanged", "assumed.txt")
    git(main, "update-index", "--skip-worktree", "skipped.txt")
    write(main, {"a.txt": "unstaged\n", "assumed.txt": "22", "skipped.txt": "22"})
    write(main, dict.fromkeys(ODD_NAMES, b"\xef\xbb\xbfa\r\nb\0"))
    (main / "gone.txt").unlink()
    write(main, {"gone.txt/now a folder": "x"})
    shutil.rmtree(main / "src")
    write(main, {"src": "now a file"})
    (main / "link").symlink_to("a.txt")
    (main / "tool").chmod(0o755)
    for hook in ("post-checkout", "reference-transaction", "post-index-change"):
        write(main, {f".git/hooks/{hook}": f"#!/bin/sh\ntouch {main}/ran\n"})
        (main / ".git/hooks" / hook).chmod(0o755)
    before, files = own_state(main), contents(main)

    worktree = make(main)

    top = Path(worktree.top)
    assert contents(top) == contents(main) == files
    assert os.access(top / "tool", os.X_OK)
    assert git(top, "diff", "--cached") == git(main, "diff", "--cached")
    assert git(top, "rev-parse", "HEAD", "--abbrev-ref", "HEAD").split() == [
        git(main, "rev-parse", "HEAD"),
        "HEAD",
    ]
    after = own_state(main)
    assert before.items() <= after.items()
    ours_only = (f"worktrees/{worktree.name}/", worktree.refs)
    assert all(name.startswith(ours_only) for name in after.keys() - before.keys())
    assert locate(str(top / "gone.txt")).project == str(main)

    shutil.rmtree(main / ".git/hooks")
    removing.remove(worktree, ours)
    git(main, "gc", "-q", "--prune=now")
    assert git(main, "show", f"{worktree.bases['']}:a.txt") == "unstaged"
    assert contents(making.make(worktree, ours).top) == files


def test_an_unused_one_leaves_nothing_but_objects(main, make, ours, tmp_path):
    write(main, {"a.txt": "two\n"})
    before = own_state(main)
    assert unused.clear_away(make(main), ours)
    assert own_state(main) == before
    assert list((tmp_path / "data/worktrees").iterdir()) == []


@pytest.mark.parametrize(
    "work",
    [
        lambda top: write(top, {"a.txt": "mine"}),
        lambda top: write(top, {"my.env": "mine"}),
        lambda top: (commit(top, {"c": "c"}), git(top, "checkout", "-q", "HEAD~")),
    ],
    ids=["an edit", "an ignored file", "a commit left behind"],
)
def test_one_with_work_is_never_cleared_away(main, make, ours, work):
    worktree = make(main)
    work(worktree.top)
    assert unused.clear_away(worktree, ours) is False
    assert worktree.exists


def test_only_ignored_files_that_are_named_are_copied(main, make):
    write(main, {".worktreeinclude": "/a.env\nbuild/keep/\n:x.env\n*.txt\n"})
    write(main, dict.fromkeys(["a.env", "b.env", ":x.env", "build/keep/x", "build/other"], "x"))
    left_out = contents(main).keys() - contents(make(main).top).keys()
    assert left_out == {"b.env", "build/other"}


def test_submodules_and_nested_repositories_come_with_their_state(main, make, ours, tmp_path):
    deep = repository(tmp_path / "deep", {"d.txt": "d\n"})
    library = repository(tmp_path / "library", {"l.txt": "l\n"})
    git(library, "submodule", "add", deep, "deep")
    commit(library, {})
    for name in ("lib", "absent"):
        git(main, "submodule", "add", library, name)
    git(main, "submodule", "update", "--init", "--recursive", "lib")
    commit(main, {})
    git(main, "submodule", "deinit", "-f", "absent")
    shutil.rmtree(library)
    shutil.rmtree(deep)
    commit(main / "lib", {"l.txt": "committed here\n"})
    repository(main / "nested", {"n.txt": "n\n"})
    git(main, "init", "-q", "unborn")
    write(main, {"lib/deep/d.txt": "dirty\n", "nested/new.txt": "new\n", "unborn/u.txt": "u\n"})
    before = own_state(main)

    worktree = make(main)

    top = Path(worktree.top)
    assert sorted(worktree.bases) == ["", "lib", "lib/deep", "nested", "unborn"]
    assert contents(top) == contents(main)
    assert [status(top / p) for p in worktree.bases] == [status(main / p) for p in worktree.bases]
    assert not unused.holds_work(worktree, ours)
    commit(top / "lib", {"l.txt": "the agent's\n"})
    work = commit_work(worktree, ours, "lib")
    assert git(main / "lib", "show", f"{work}:l.txt") == "the agent's"
    git(top, "submodule", "update", "lib")
    assert before.items() <= own_state(main).items()


@pytest.mark.parametrize("index", ["--sparse-index", "--no-sparse-index"])
def test_a_sparse_checkout_stays_sparse(main, make, ours, index):
    commit(main, {"far/away.txt": "x\n", "far/edited.txt": "x\n"})
    git(main, "sparse-checkout", "set", "--cone", index, "src")
    write(main, {"src/b.txt": "edited\n", "far/edited.txt": "edited\n", "far/new.txt": "new\n"})
    worktree = make(main)
    assert contents(worktree.top) == contents(main)
    assert status(worktree.top) == status(main)
    assert git(main, "show", f"{worktree.bases['']}:far/away.txt") == "x"
    assert not unused.holds_work(worktree, ours)


def test_filters_and_line_ends_are_the_users(main, make, ours):
    rot13 = "tr a-z n-za-m"
    for name in ("filter.big.clean", "filter.big.smudge"):
        git(main, "config", name, rot13)
    git(main, "config", "core.autocrlf", "true")
    commit(main, {".gitattributes": "*.big filter=big -text\r\n", "c.big": "abc", "w": "a\r\n"})
    git(main, "config", "core.safecrlf", "true")
    write(main, {"new.big": "new", "w": "a\r\nb\r\n"})
    worktree = make(main)
    files = contents(worktree.top)
    assert [files[name] for name in ("c.big", "new.big", "w")] == [b"abc", b"new", b"a\r\nb\r\n"]
    assert git(main, "show", f"{worktree.bases['']}:new.big") == "arj"
    assert not unused.holds_work(worktree, ours)


def test_it_can_begin_from_a_worktree(main, make, ours, tmp_path):
    git(main, "worktree", "add", "-q", tmp_path / "theirs")
    write(tmp_path / "theirs", {"a.txt": "theirs\n"})
    first = make(tmp_path / "theirs/src")
    second = make(first.top)
    assert (first.main, second.main) == (str(tmp_path / "theirs"), first.top)
    assert first.project == second.project == str(main)
    assert contents(second.top) == contents(tmp_path / "theirs")
    assert unused.clear_away(first, ours) is None
    assert unused.clear_away(second, ours) and unused.clear_away(first, ours)
    assert len(git(main, "worktree", "list").splitlines()) == 2


def test_what_stands_in_the_way_is_named(main, make, ours, tmp_path, monkeypatch):
    def refusal(folder):
        with pytest.raises(WorktreeError) as caught:
            make(folder)
        return str(caught.value)

    (plain := tmp_path / "plain").mkdir()
    assert "needs a git repository" in refusal(plain)
    git(plain, "init", "-q")
    assert "needs a commit" in refusal(plain)
    with pytest.raises(WorktreeError, match="git, which is not on PATH"):
        making.plan(tmp_path / "data", Git(main, ENV | {"PATH": str(plain)}))
    with pytest.raises(WorktreeError, match="inside this repository"):
        making.plan(main / "data", ours)

    git(main, "branch", "other")
    commit(main, {"a.txt": "main\n"})
    git(main, "checkout", "-q", "other")
    commit(main, {"a.txt": "other\n"})
    for command in ("merge", "rebase", "cherry-pick"):
        git(main, command, "main", check=False)
        assert f"A {command} is in progress" in refusal(main)
        git(main, command, "--abort")
    assert not (tmp_path / "data").exists()

    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=5 * 2**20))
    assert "Too little disk space" in refusal(main)
    assert git(main, "for-each-ref", "refs/reprise") == ""


def test_a_checkout_that_fails_leaves_no_half(main, make):
    commit(main, {".gitattributes": "a.txt filter=broken\n"})
    for name, value in (("clean", "cat"), ("smudge", "false"), ("required", "true")):
        git(main, "config", f"filter.broken.{name}", value)
    with pytest.raises(WorktreeError, match="broken"):
        make(main)
    assert len(git(main, "worktree", "list").splitlines()) == 1
