"""Whatever becomes of its folder, a worktree can be made again with all that it held."""

import shutil
import subprocess
from pathlib import Path

import pytest

from reprise_nvim.worktrees import making, mending, removing, saving, unused, users
from reprise_nvim.worktrees.git import WorktreeError
from support.repositories import commit, contents, git, repository, write


def collect_garbage(*folders):
    for folder in folders:
        git(folder, "reflog", "expire", "--expire=now", "--all")
        git(folder, "gc", "-q", "--prune=now")


def standing(folder):
    return contents(folder), git(folder, "status", "-s"), git(folder, "rev-parse", "HEAD")


def test_files_index_and_commits_outlast_it(main, make, ours, tmp_path):
    git(main, "submodule", "add", repository(tmp_path / "library", {"l.txt": "l\n"}), "lib")
    commit(main, {})
    worktree = make(main)
    top, left = Path(worktree.top), {}
    for path in ("lib", ""):
        left[path] = commit(top / path, {"tried.txt": "left behind"})
        git(top / path, "checkout", "-q", "HEAD~")
        commit(top / path, {"kept.txt": "committed"})
        write(top / path, {"kept.txt": "staged"})
        git(top / path, "add", "kept.txt")
        write(top / path, {"kept.txt": "unstaged", "new.txt": "untracked"})
    before = [standing(top), standing(top / "lib")]

    for _ in range(2):  # the second time, no reflog leads to what was left behind
        worktree, unsaved = saving.save(worktree, ours)
        assert unsaved == removing.gained(worktree, ours) == []
        removing.remove(worktree, ours)
        assert not top.exists() and not (main / ".git/worktrees").exists()
        collect_garbage(main, main / "lib")
        worktree = making.make(worktree, ours)
        assert [standing(top), standing(top / "lib")] == before
    for path, lost in left.items():
        assert git(main / path, "show", f"{lost}:tried.txt") == "left behind"


def test_what_git_cannot_save_is_named_and_can_be_set_aside(main, make, ours, tmp_path):
    write(main, {".worktreeinclude": "*.env\n", "same.env": "1", "edited.env": "1"})
    worktree = make(main)
    top = Path(worktree.top)
    write(top, {"edited.env": "22", "src/new.env": "1", "build/deep/out": "1"})
    git(top, "submodule", "add", repository(tmp_path / "library", {"l.txt": "l\n"}), "added")
    head, files = commit(top / "added", {"l.txt": "only here"}), contents(top)

    worktree, unsaved = saving.save(worktree, ours)
    gained = removing.gained(worktree, ours)
    assert (gained, unsaved) == (["build/", "edited.env", "src/new.env"], ["added"])
    removing.remove(worktree, ours, gained + unsaved)
    worktree = making.make(worktree, ours)

    assert contents(top) == files
    assert git(top / "added", "rev-parse", "HEAD") == head
    assert removing.gained(worktree, ours) == gained


@pytest.mark.parametrize("pruned", [False, True])
def test_one_that_was_removed_by_hand_comes_back_as_last_saved(main, make, ours, pruned):
    worktree = make(main)
    commit(worktree.top, {"a.txt": "committed"})
    write(worktree.top, {"new.txt": "untracked"})
    before = standing(worktree.top)
    worktree, _ = saving.save(worktree, ours)
    later = commit(worktree.top, {"later.txt": "after the last save"})
    shutil.rmtree(worktree.top)
    if pruned:
        git(main, "worktree", "prune")
        collect_garbage(main)
    assert worktree.gone
    assert standing(making.make(worktree, ours).top) == before
    if not pruned:
        collect_garbage(main)
        assert git(main, "show", f"{later}:later.txt") == "after the last save"


def test_one_that_git_has_forgotten_is_tied_on_again(main, make, ours):
    worktree = make(main)
    commit(worktree.top, {"a.txt": "committed"})
    worktree, _ = saving.save(worktree, ours)
    write(worktree.top, {"new.txt": "never saved"})
    before, top = standing(worktree.top), Path(worktree.top)
    away = top.rename(top.with_name("away"))
    git(main, "worktree", "prune")
    away.rename(top)
    mending.mend(worktree, ours)
    assert standing(top) == before
    assert str(top) in git(main, "worktree", "list")


def test_nothing_that_we_did_not_make_is_removed(main, make, ours, tmp_path):
    worktree = removing.remove(make(main), ours)
    git(main, "worktree", "add", "-q", "--detach", theirs := tmp_path / worktree.name)
    write(worktree.top, {"stray.txt": "somebody's"})
    for step in (making.make, removing.remove, removing.forget):
        with pytest.raises(WorktreeError, match="is no worktree now"):
            step(worktree, ours)
    shutil.rmtree(worktree.top)
    removing.forget(worktree, ours)
    assert git(theirs, "status", "-s") == ""
    assert str(theirs) in git(main, "worktree", "list")


def test_it_is_not_tied_to_another_repository_in_its_place(main, make, ours, tmp_path):
    write(main, {"a.txt": "two\n"})
    worktree = make(main)
    moved = main.rename(tmp_path / "moved")
    git(tmp_path, "clone", "-q", "--no-local", moved, main)
    with pytest.raises(WorktreeError, match="not there now"):
        mending.mend(worktree, ours)
    mending.follow(worktree, ours, str(moved))
    assert worktree.again().main == str(moved)
    assert git(worktree.top, "status", "-s") == " M a.txt"


def test_holders_and_programs_count_as_users(main, make):
    worktree = make(main)
    with users.hold(worktree):
        assert users.hold(worktree, alone=True) is None
    with subprocess.Popen(["cat"], cwd=Path(worktree.top, "src"), stdin=subprocess.PIPE) as cat:
        assert users.programs_in(worktree, []) == [f"cat (pid {cat.pid})"]
    assert users.programs_in(worktree, []) == []
    with subprocess.Popen(["sleep", "0.3"], cwd=worktree.top, start_new_session=True):
        assert users.programs_in(worktree, []) == []  # on its way out


def test_a_removal_that_is_cut_off_is_finished_or_taken_back(main, make, ours, monkeypatch):
    def cut_off(top, **_):
        (top / "a.txt").unlink()
        raise KeyboardInterrupt

    worktree = make(main)
    write(worktree.top, {"a.txt": "work"})
    files = contents(worktree.top)
    for finish in (True, False):
        worktree, _ = saving.save(worktree, ours)
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(shutil, "rmtree", cut_off)
            removing.remove(worktree, ours)
        assert worktree.again().gone
        if finish:
            unused.finish_removal(worktree, ours)
            assert not Path(worktree.top).exists()
        worktree = making.make(worktree, ours)
        assert contents(worktree.top) == files


def test_work_that_git_status_does_not_show_is_not_overlooked(main, make, ours):
    git(main, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},absent")
    (main / "absent").mkdir()
    git(main, "commit", "-q", "-m", "a submodule that is not checked out")
    worktree = make(main)
    top = Path(worktree.top)
    commit(top, {"c.txt": "c"})
    write(top, {"c.txt": "stashed by the rebase"})
    git(top, "rebase", "--autostash", "--exec", "false", "HEAD~", check=False)
    stash = (main / ".git/worktrees" / worktree.name / "rebase-merge/autostash").read_text().strip()
    (top / "a.txt").unlink()
    repository(top / "a.txt", {"inner.txt": "x"})
    write(top, {"absent/mine.txt": "x"})

    worktree, unsaved = saving.save(worktree, ours)
    assert (unsaved, removing.gained(worktree, ours)) == (["a.txt"], ["absent/"])
    removing.remove(worktree, ours)
    collect_garbage(main)
    assert git(main, "show", f"{stash}:c.txt") == "stashed by the rebase"


@pytest.mark.parametrize(
    ("change", "stays"),
    [
        (["checkout", "a.txt"], True),
        (["clean", "-fd"], True),
        (["clean", "-fX"], True),
        (["clean", "-ffd", "nested"], True),
        (["reset", "src"], True),
        (["stash", "-u"], False),
        (["commit", "-m", "what was staged"], False),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_an_unused_one_stays_if_the_main_folder_has_lost_what_it_began_with(
    main, make, ours, change, stays
):
    commit(main, {".worktreeinclude": "*.env\n"})
    write(main, {"src/b.txt": "staged"})
    git(main, "add", "src")
    write(main, {"a.txt": "days of work", "src/b.txt": "edited", "new.txt": "new", "my.env": "1"})
    repository(main / "nested", {"n.txt": "n"})
    worktree, files = make(main), contents(main)
    git(main, *change)
    assert unused.clear_away(worktree, ours) is not stays
    assert contents(worktree.top) == (files if stays else {})


def test_a_discarded_one_keeps_a_base_that_the_main_folder_has_lost(main, make, ours):
    write(main, {"a.txt": "days of work"})
    worktree = removing.remove(saving.save(make(main), ours)[0], ours)
    git(main, "reset", "--hard")
    assert unused.clear_away(worktree, ours) is False
    assert contents(making.make(worktree, ours).top)["a.txt"] == b"days of work"


def test_what_a_filter_would_strip_outlasts_it(main, make, ours):
    git(main, "config", "filter.strip.clean", "sed /output/d")
    commit(main, {".gitattributes": "*.nb filter=strip\n", "run.nb": "code\n", "idle.nb": "code\n"})
    worktree = make(main)
    assert not unused.holds_work(worktree, ours)
    write(worktree.top, {"run.nb": "code\noutput\n"})
    assert unused.holds_work(worktree, ours)
    write(worktree.top, {"src/new.nb": "new\noutput\n"})
    files = contents(worktree.top)
    for _ in range(2):
        removing.remove(saving.save(worktree, ours)[0], ours)
        assert contents(worktree.beside("kept")).keys() == {"run.nb", "src/new.nb"}
        assert contents(making.make(worktree, ours).top) == files


def test_the_last_copy_of_an_included_file_is_named(main, make, ours):
    names = ["same.env", "touched.env", "changed.env", "deleted.env", "build/a", "build/b"]
    write(main, {".worktreeinclude": "*.env\nbuild/\n", **dict.fromkeys(names, "1")})
    worktree = make(main)
    write(main, {"touched.env": "1", "changed.env": "2"})
    for name in ("deleted.env", "build/a"):
        (main / name).unlink()
    assert removing.gained(worktree, ours) == ["build/", "changed.env", "deleted.env"]


@pytest.mark.parametrize("outer", ["", "lib"])
def test_commits_of_a_submodule_that_was_put_away_outlast_it(main, make, ours, tmp_path, outer):
    library = repository(tmp_path / "library", {"l.txt": "l\n"})
    git(main, "submodule", "add", library, "lib")
    for path in ("lib", ""):
        git(main / path, "submodule", "add", library, "inner")
        commit(main / path, {})
    worktree = make(main)
    folder = Path(worktree.top, outer)
    made = commit(folder / "inner", {"l.txt": "only here"})
    commit(folder, {})
    git(folder, "submodule", "deinit", "-f", "inner")
    removing.remove(saving.save(worktree, ours)[0], ours)
    making.make(worktree, ours)
    git(folder, "submodule", "update", "--init", "inner")
    assert git(folder / "inner", "rev-parse", "HEAD") == made


def test_a_locked_one_stays(main, make, ours):
    worktree = make(main)
    git(main, "worktree", "lock", "--reason", "mine", worktree.top)
    assert not unused.clear_away(worktree, ours)
    with pytest.raises(WorktreeError, match=r"locked \(mine\).*git worktree unlock"):
        removing.remove(worktree, ours)
    git(main, "worktree", "unlock", worktree.top)
    assert unused.clear_away(worktree, ours)


def test_files_that_are_set_aside_come_back_after_a_kill_at_any_move(main, make, ours, monkeypatch):
    worktree, real, left = make(main), Path.rename, 0
    write(worktree.top, {"a.env": "1", "build/deep/out": "2"})
    files = contents(worktree.top)

    def rename(old, new):
        nonlocal left
        real(old, new)
        if (left := left - 1) == 0:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "rename", rename)
    for left in range(1, 5):  # noqa: B007 (`rename` counts it down)
        with pytest.raises(KeyboardInterrupt):
            making.make(removing.remove(worktree, ours, ["a.env", "build/"]), ours)
        unused.finish_removal(worktree, ours)
        assert contents(making.make(worktree, ours).top) == files
        assert not worktree.beside("kept").exists()
