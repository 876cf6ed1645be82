"""What a merge does to the files, without a Neovim."""

import itertools
import os
import pickle
import signal
import subprocess
import tempfile
from dataclasses import replace

import pytest

from reprise_nvim.model.errors import RepriseError
from reprise_nvim.review.reverting import Answers, Hunk
from reprise_nvim.worktrees.branching import make_branch
from reprise_nvim.worktrees.proposal import key_of
from review.parallel import Parallel
from support.repositories import ENV, commit, contents, git, own_state, repository, write

TEXT = "".join(f"line {number}\n" for number in range(1, 13))


def edited(**lines):
    """edited(_1="a") is the text with that as its first line."""
    return "".join(f"{lines.get(f'_{n}', f'line {n}')}\n" for n in range(1, 13))


def shell(folder, script):
    subprocess.run(["sh", "-ec", script], cwd=folder, env=ENV, check=True)


def users_git(folder):
    """All of `.git` but what is ours."""
    state = own_state(folder).items()
    return {name: data for name, data in state if not name.startswith(("refs/rep", "worktrees/"))}


def test_uncommitted_work_survives_and_git_is_untouched(project):
    repository(project, {"a": TEXT, "staged": "0\n", "moved": TEXT + "more\n", "gone": "0\n"})
    shell(project, "echo stashed > gone; git -c user.name=u -c user.email=u stash -q")
    write(project, {"a": edited(_1="days of work"), "staged": "1\n", "notes": "untracked\n"})
    git(project, "add", "staged")
    both = Parallel(project)
    write(project, {"a": edited(_1="days of work", _6="since"), "moved": TEXT + "edited\n"})
    shell(both.top, "mkdir sub; mv moved sub/there; rm gone; echo notes > .gitignore")
    commit(both.top, {"committed": "c\n"})
    write(both.top, {"a": edited(_1="days of work", _12="agent"), "new": "n\n"})
    start, repo, work = contents(project), users_git(project), contents(both.top)

    assert len(both.merge().written) == 7
    assert (merged := contents(project)) == {
        "a": edited(_1="days of work", _6="since", _12="agent").encode(),
        "sub/there": (TEXT + "edited\n").encode(),
        **{"staged": b"1\n", "notes": b"untracked\n", "committed": b"c\n", "new": b"n\n"},
        ".gitignore": b"notes\n",
    }
    assert (users_git(project), contents(both.top)) == (repo, work)
    assert both.undo().is_done and contents(project) == start and not (project / "sub").exists()
    assert both.redo().is_done and contents(project) == merged
    assert both.merge().written == ()


def test_a_file_that_has_become_ignored_is_not_deleted(project):
    repository(project, {"a": "0\n"})
    write(project, {"mine": TEXT, "theirs": TEXT})
    both = Parallel(project)
    write(both.top, {".gitignore": "theirs\n", "mine": edited(_1="agent")})
    write(project, {".git/info/exclude": "mine\n"})
    assert both.merge().written == [".gitignore", "mine"]
    assert contents(project) == contents(both.top)


def test_a_later_merge_brings_what_is_new_or_was_undone_and_names_what_was_rejected(project):
    repository(project, dict.fromkeys("abc", TEXT))
    both = Parallel(project)
    write(both.top, {"a": edited(_1="one", _12="two"), "b": edited(_1="one")})
    assert both.merge().written == ["a", "b"]
    both.undo()
    assert both.merge().written == ["a", "b"]
    git(project, "restore", ".")
    assert both.merge().written == ["a", "b"]

    runs = [both.ledger.turns[-1].run]
    was, now = edited(_1="one", _12="two").encode(), edited(_1="one").encode()
    both.reverter.revert_hunk(runs, Hunk("a", was, now, ""))
    both.reverter.revert_file(runs, ["b"], Answers())
    write(project, {"a": edited(_1="my better one")})
    write(both.top, {"a": edited(_1="one", _6="three", _12="two"), "c": "new\n"})
    git(project, "gc", "-q", "--prune=now")
    result = both.merge()
    assert (result.written, result.rejected) == (["a", "c"], ["a", "b"])
    assert (project / "a").read_text() == edited(_1="my better one", _6="three")
    assert both.ledger.news == ""

    write(project, {"a": edited(_1="one", _6="three")})
    assert both.merge(everything=True).written == ["a", "b"]
    assert contents(project) == contents(both.top)
    assert both.merge().rejected == []


def test_an_undone_merge_comes_again_though_a_later_one_holds(project):
    repository(project, dict.fromkeys("ab", TEXT))
    both = Parallel(project)
    for name in "ab":
        write(both.top, {name: "new\n"})
        both.merge()
    both.reverter.revert_file([both.ledger.turns[0].run], ["a"], Answers())
    write(project, {"b": "mine\n"})
    assert both.merge().written == ["a"]


def test_an_undone_merge_comes_again_though_the_user_has_made_a_part_of_it(project):
    repository(project, dict.fromkeys("ab", TEXT))
    both = Parallel(project)
    shell(both.top, "echo new > a; rm b")
    both.merge()
    both.undo()
    (project / "b").unlink()
    assert both.merge().written == ["a"]


def uncommitted(project):
    repository(project, dict.fromkeys(["edited", "staged", "deleted", "moved"], TEXT))
    write(project, {"staged": edited(_1="staged")})
    git(project, "add", "staged")
    write(project, {"edited": edited(_1="mine"), "staged": edited(_1="staged", _6="mine")})
    write(project, {"notes/plan": "days of work\n"})
    shell(project, "rm deleted")
    return Parallel(project)


STASH = "git -c user.name=u -c user.email=u stash -q"
TIDYING = {
    f"{STASH} -u": ["deleted", "edited", "notes/plan", "staged"],
    "git checkout -q -- .": ["deleted", "edited", "staged"],
    "git clean -fdq": ["notes/plan"],
    "echo notes > .gitignore; git clean -fdqX; rm .gitignore": ["notes/plan"],
}


@pytest.mark.parametrize("script", TIDYING)
def test_it_asks_before_it_repeats_the_agents_tidying(project, script):
    both = uncommitted(project)
    shell(both.top, f"{script}; echo new > new")
    start = contents(project)
    losses = both.merge().losses
    assert [each.path for each in losses] == TIDYING[script] and contents(project) == start

    both.answer(losses, "worktree")
    assert contents(project) == contents(both.top)
    assert both.undo().is_done and both.merge().losses == losses
    assert both.answer(losses, "main").written == ["new"]
    write(both.top, {"new": "newer\n"})
    assert both.merge().written == ["new"]
    assert contents(project) == start | {"new": b"newer\n"}


def test_work_is_kept_in_files_that_the_agent_edits_after_tidying(project):
    repository(project, dict.fromkeys(["far", "near", "same"], TEXT))
    write(project, {"far": edited(_1="mine"), "near": edited(_1="mine"), "same": TEXT + "mine\n"})
    write(project, {"untracked": "mine\n"})
    both = Parallel(project)
    shell(both.top, f"{STASH} -u; echo theirs | tee -a far same untracked")
    write(both.top, {"near": edited(_2="theirs")})
    losses = both.merge().losses
    assert [each.path for each in losses] == ["far", "near", "same", "untracked"]
    conflicts = both.answer(losses, "main").conflicts
    assert [each.path for each in conflicts] == ["near", "same", "untracked"]
    choices = dict.fromkeys(map(key_of, losses), "main")
    both.merge(choices=choices | dict.fromkeys(map(key_of, conflicts), "markers"))
    assert (project / "far").read_text() == edited(_1="mine") + "theirs\n"


def test_editing_moving_and_committing_the_users_work_is_no_loss(project):
    both = uncommitted(project)
    shell(both.top, "mv notes/plan plan; rm moved")
    commit(
        both.top, {"edited": edited(_1="better"), "staged": edited(_1="staged", _6="mine", _7="")}
    )
    assert not both.merge().losses and contents(project) == contents(both.top)


def test_work_that_went_to_the_agent_with_conflicts_is_kept_too(project):
    repository(project, dict.fromkeys("ab", TEXT))
    both = Parallel(project)
    write(project, {"a": "mine\n", "b": edited(_1="mine"), "notes": "mine\n"})
    write(both.top, {"a": "theirs\n"})
    both.merge(by_agent=True)
    shell(both.top, "git checkout -q -- .; git clean -fdq; echo both > a")
    losses = both.merge().losses
    assert {each.path for each in losses} >= {"b", "notes"}
    both.answer(losses, "main")
    assert (project / "b").read_text() == edited(_1="mine") and (project / "notes").exists()


def test_what_a_clean_filter_strips_is_merged_too(project):
    repository(project, {".gitattributes": "*.nb filter=strip\n"})
    git(project, "config", "filter.strip.clean", "sed /^output/d")
    git(project, "config", "filter.strip.required", "true")
    git(project, "config", "filter.strip.smudge", "cat")
    commit(project, dict.fromkeys(["both.nb", "run.nb", "gone.nb"], TEXT))
    both = Parallel(project)
    mine = "line 1\noutput of hours"
    write(project, dict.fromkeys(["both.nb", "gone.nb"], edited(_1=mine)))
    for output in ("output 1", "output 2"):
        theirs = f"theirs\n{output}"
        write(both.top, {"both.nb": edited(_12=theirs), "new.nb": theirs, "run.nb": TEXT + output})
        assert both.merge().written == ["both.nb", "new.nb", "run.nb"]
        expected = {"both.nb": edited(_1=mine, _12=theirs), "gone.nb": edited(_1=mine)}
        assert contents(project) == contents(both.top) | {
            k: v.encode() for k, v in expected.items()
        }
    shell(both.top, "rm gone.nb")
    assert [each.path for each in both.merge().conflicts] == ["gone.nb"]


def test_a_file_that_a_filter_both_strips_and_rewrites_is_taken_whole(project):
    repository(project, {".gitattributes": "*.nb filter=odd\n"})
    git(project, "config", "filter.odd.clean", "sed '/^output/d; s/line/LINE/'")
    git(project, "config", "filter.odd.smudge", "sed s/LINE/line/")
    commit(project, {"a.nb": TEXT})
    both = Parallel(project)
    write(project, {"a.nb": TEXT + "output mine\n"})
    write(both.top, {"a.nb": edited(_1="theirs\noutput"), "new.nb": "line\noutput\n"})
    start, work, conflicts = contents(project), contents(both.top), both.merge().conflicts
    assert [each.path for each in conflicts] == ["a.nb"]
    for side, files in (("main", work | start), ("worktree", work)):
        both.resolve(conflicts, side)
        assert contents(project) == files and both.undo().is_done


def test_a_merge_that_git_took_back_comes_again_after_commits_and_switches(project):
    repository(project, dict.fromkeys("ab", TEXT))
    git(project, "switch", "-qc", "other")
    commit(project, {"a": edited(_3="other")})
    git(project, "switch", "-q", "main")
    both = Parallel(project)
    write(both.top, {"a": edited(_12="theirs"), "b": TEXT + "theirs\n"})
    for _ in range(3):
        assert both.merge().written == ["a", "b"]
        git(project, "restore", ".")
    commit(project, {"a": edited(_1="mine"), "b": edited(_1="mine")})
    assert both.merge().written == ["a", "b"]
    commit(project, {})
    result = both.merge()
    assert not (result.written or result.rejected or result.lacking)
    git(project, "switch", "-q", "other")
    assert both.merge().written == ["a", "b"]
    assert (project / "a").read_text() == edited(_3="other", _12="theirs")

    write(project, {"b": TEXT + "rewritten\n"})
    result = both.merge()
    assert (result.written, result.lacking) == ((), ["b"])
    assert [each.path for each in both.merge(everything=True).conflicts] == ["b"]


@pytest.mark.parametrize("rejected", ["before", "after"])
def test_merge_all_brings_what_was_rejected_though_the_agent_resolved(project, rejected):
    repository(project, dict.fromkeys("ab", TEXT))
    both = Parallel(project)

    def reject(first):
        write(project, {"a": edited(_1=first), "b": TEXT})
        (project / "new").unlink()

    write(both.top, {"a": edited(_1="one", _12="two"), "b": "theirs\n", "new": "new\n"})
    both.merge()
    write(project, {"a": edited(_1="mine", _12="two")})
    if rejected == "before":
        reject("mine")
    write(both.top, {"a": edited(_1="theirs", _12="two")})
    assert both.merge(by_agent=True).written == ["a"]
    write(both.top, {"a": (both.top / "a").read_text().split("worktree\n")[1]})
    write(both.top, {"a": "both\n" + (both.top / "a").read_text()})
    assert both.merge().written == ["a"]
    if rejected == "after":
        reject("both")
    assert both.merge().written == () and (project / "a").read_text() == edited(_1="both")
    assert both.merge(everything=True).written == ["a", "b", "new"]
    assert contents(project) == contents(both.top)


CONFLICTS = {  # By path: why, what the user does, and what the agent does.
    "added": ("both added it", "echo mine > added", "echo theirs > added"),
    "binary": ("this binary file", r"printf '\0mine' > binary", r"printf '\0theirs' > binary"),
    "deleted": ("deleted in main", "rm deleted", "echo theirs >> deleted"),
    "dropped": ("deleted in worktree", "echo mine >> dropped", "rm dropped"),
    "folder": ("a folder on the other", "echo mine > folder", "mkdir folder; echo t > folder/in"),
    "kind": ("a symlink on the other", "echo mine > kind", "ln -s text kind"),
    "link": ("this symlink", "ln -sf mine link", "ln -sf theirs link"),
    "mode": ("the modes differ", "echo m > mode", "echo m > mode; chmod +x mode"),
    "moved": ("renamed differently", "mv moved here", "mv moved there"),
    "text": ("the same lines", "echo mine > text", "echo theirs > text"),
    "build/out": ("ignored file", "echo mine > build", "mkdir build; echo t > build/out"),
    "secret": ("ignored file", "echo mine > secret", "echo theirs > secret"),
}


@pytest.fixture
def clash(project):
    files = {name: f"{name}\n" * 9 for name in ("binary", "deleted", "dropped", "moved", "text")}
    repository(project, files | {".gitignore": "/build\nsecret\n"})
    shell(project, "ln -s nowhere link")
    both = Parallel(project)
    shell(project, "\n".join(each[1] for each in CONFLICTS.values()))
    shell(both.top, "\n".join([*(each[2] for each in CONFLICTS.values()), "rm .gitignore"]))
    return both


def test_conflicts_are_named_before_any_write_and_either_side_can_be_taken(clash, project):
    start, repo, work = contents(project), users_git(project), contents(clash.top)
    conflicts = clash.merge().conflicts
    assert sorted(each.path for each in conflicts) == sorted(CONFLICTS)
    assert [each for each in conflicts if CONFLICTS[each.path][0] not in each.why] == []
    assert (contents(project), users_git(project), contents(clash.top)) == (start, repo, work)
    assert clash.ledger.turns == []

    marked = b"<<<<<<< main folder\nmine\n=======\ntheirs\n>>>>>>> worktree\n"
    for side, files in (("main", start), ("worktree", work)):
        assert clash.resolve(conflicts, side).marked == ["added", "text"]
        expected = {name: data for name, data in files.items() if name != ".gitignore"}
        assert contents(project) == expected | {"added": marked, "text": marked}
        assert os.access(project / "mode", os.X_OK) == (side == "worktree")
        again = clash.merge()
        assert (again.marked, again.written) == (["added", "text"], ())
        assert clash.undo().is_done and contents(project) == start


def test_the_agent_resolves_in_the_worktree_and_the_next_merge_is_clean(clash, project):
    write(project, {"later": "mine\n"})
    start, work = contents(project), contents(clash.top)
    prompt = clash.merge(by_agent=True).prompt
    assert [path for path in CONFLICTS if f"- {path}: " not in prompt] == []
    assert contents(project) == start and (clash.top / "later").exists()
    assert clash.undo().is_done and contents(clash.top) == work
    assert len(clash.merge().conflicts) == len(CONFLICTS)

    clash.redo()
    with pytest.raises(RepriseError, match="left in added, folder~main, kind~main, text"):
        clash.merge()
    shell(clash.top, "echo both | tee added text; rm -r *~main secret build; echo 1 > .gitignore")
    write(clash.top, {".gitignore": start[".gitignore"]})
    losses = clash.merge().losses
    assert [each.path for each in losses] == ["folder"]
    assert not clash.answer(losses, "worktree").conflicts
    assert contents(project) == contents(clash.top) | {"secret": b"mine\n", "build": b"mine\n"}


def test_line_ends_filters_modes_and_odd_names_survive(project):
    odd = ["sp ace", "new\nline", ":(glob)*", "-rf", "日本語", os.fsdecode(b"\xff")]
    crlf = TEXT.replace("\n", "\r\n")
    repository(project, {"kept crlf": crlf, ".gitattributes": "*.rot filter=rot\n"})
    for name in ("filter.rot.clean", "filter.rot.smudge"):
        git(project, "config", name, "tr a-zA-Z n-za-mN-ZA-M")
    git(project, "config", "core.autocrlf", "true")
    commit(project, {"crlf": crlf, "lf": TEXT, "a.rot": TEXT, "private": "\ufeff" + TEXT})
    (project / "private").chmod(0o600)
    both = Parallel(project)
    names = ["kept crlf", "crlf", "lf", "a.rot", "private"]
    expected = contents(project)
    for name in names:
        expected[name] = expected[name].replace(b"line 2", b"mine").replace(b"line 9", b"theirs")
        for folder, old, new in ((project, b"line 2", b"mine"), (both.top, b"line 9", b"theirs")):
            write(folder, {name: (folder / name).read_bytes().replace(old, new)})
    write(both.top, added := dict.fromkeys([*odd, "key"], b"new\n"))
    shell(both.top, "chmod +x private; chmod 600 key; ln -s 'sp ace' link")

    assert not both.merge().conflicts
    assert contents(project) == expected | added | {"link": (both.top / "link").readlink()}
    assert [(project / name).stat().st_mode & 0o777 for name in ("private", "key")] == [
        0o700,
        0o600,
    ]


def test_submodules_are_merged_by_their_files_and_kept_as_branches(project, tmp_path):
    library = repository(tmp_path / "library", {"code": TEXT})
    repository(project, {"a": "0\n"})
    git(project, "submodule", "-q", "add", library, "lib")
    head = commit(project, {})
    write(project, {"a": "uncommitted\n"})
    both = Parallel(project)
    commit(project / "lib", {"code": edited(_1="mine")})
    commit(both.top / "lib", {"code": edited(_12="theirs")})
    commit(both.top, {"b": "b\n"})
    write(both.top, {"lib/new": "new\n"})
    repository(both.top / "cloned", {"c": "c\n"})
    repos = users_git(project)

    result = both.merge()
    assert (result.written, result.left_out) == (["b", "lib/code", "lib/new"], ["cloned"])
    assert (project / "lib/code").read_text() == edited(_1="mine", _12="theirs")
    assert repos.items() <= users_git(project).items()

    branch = make_branch(both.worktree, both.git, "task/one", "The task")
    assert (branch.commits, branch.users_files, branch.inner) == (2, ["a"], ["lib"])
    assert git(project, "rev-parse", "task/one~2", "HEAD").split() == [head, head]
    assert git(project / "lib", "show", f"{git(project, 'rev-parse', 'task/one:lib')}:new") == "new"
    repos = users_git(project)
    for name, why in (("task/one", "already"), ("main", "already"), ("a..b", "does not take")):
        with pytest.raises(RepriseError, match=why):
            make_branch(both.worktree, both.git, name, "Again")
    assert users_git(project) == repos


def test_it_refuses_an_old_git_a_rebase_a_save_meanwhile_and_a_worktree_that_is_gone(project, home):
    repository(project, {"a": TEXT})
    both = Parallel(project)
    write(both.top, {"a": edited(_1="theirs")})
    real = both.git

    def with_git(case):
        write(home, {"git": f'#!/bin/sh\ncase "$*" in {case};; esac\nPATH=${{PATH#*:}} git "$@"'})
        (home / "git").chmod(0o755)
        both.git = replace(real, env=ENV | {"PATH": f"{home}:{ENV['PATH']}"})

    with_git("*version) echo git version 2.34.1; exit")
    with pytest.raises(RepriseError, match=r"needs git 2\.39 or newer, and this is .* 2\.34\.1"):
        both.merge()
    with_git("*merge-tree*) echo saved >> a")
    with pytest.raises(RepriseError, match="changed meanwhile"):
        both.merge()
    assert (project / "a").read_text() == TEXT + "saved\n"
    both.git = real
    write(project, {".git/rebase-merge/onto": ""})
    with pytest.raises(RepriseError, match="A rebase is in progress"):
        both.merge()
    shell(project, "rm -r .git/rebase-merge")
    both.merge()
    both.discard()
    with pytest.raises(RepriseError, match="not on disk"):
        both.merge()
    assert both.undo().is_done and (project / "a").read_text() == TEXT + "saved\n"


def killed_at(step, both, saved):
    """Merge in a process that dies before its nth change to any file. Return whether it did."""
    saved.write_bytes(pickle.dumps(both.ledger))
    if not (pid := os.fork()):
        tempfile.tempdir = str(saved.parent)  # Once killed, it removes no scratch folder.
        steps = itertools.count()

        def mortal(function):
            def call(*args, **named):
                # Scratch folders and the snapshots' objects are of no account until a ref is there.
                is_minor = "/objects/" in str(args) or (function is unlink and is_scratch(named))
                if not is_minor and next(steps) == step:
                    os.kill(os.getpid(), signal.SIGKILL)
                return function(*args, **named)

            return call

        def is_scratch(named):
            return "dir_fd" in named and not any(
                os.path.samestat(os.fstat(named["dir_fd"]), os.stat(folder))
                for folder, _, _ in os.walk(both.main)
            )

        try:
            unlink = os.unlink
            for name in ("replace", "unlink", "symlink", "fchmod"):
                setattr(os, name, mortal(getattr(os, name)))
            both.commit = mortal(lambda: saved.write_bytes(pickle.dumps(both.ledger)))
            both.merge()
            both.commit()
        finally:
            os._exit(0)
    is_killed = os.WIFSIGNALED(os.waitpid(pid, 0)[1])
    both.ledger = pickle.loads(saved.read_bytes())
    return is_killed


# The other thread is xdist's, which holds no lock that a merge needs. A new Python for each step
# would take far longer than the fork.
@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded:DeprecationWarning")
def test_a_kill_at_any_step_can_be_finished_or_taken_back(project, tmp_path):
    repository(project, {"a": TEXT, "gone": "0\n", "swap": "file\n"})
    both = Parallel(project)
    write(project, {"a": edited(_1="mine")})
    write(both.top, {"a": edited(_12="theirs")})
    shell(both.top, "rm gone swap; mkdir swap; echo in > swap/in")
    start, repo, halfway = contents(project), users_git(project), 0
    merged = {"a": edited(_1="mine", _12="theirs").encode(), "swap/in": b"in\n"}
    for step in itertools.count():
        if not killed_at(step, both, tmp_path / "ledger"):
            break
        found = {name: data for name, data in contents(project).items() if ".reprise-" not in name}
        halfway += found not in (start, merged)
        if not both.ledger.cut_off:
            assert found == start
            both.reverter.stores["main"].versions([])  # as any later merge does
        else:
            assert both.undo().is_done and contents(project) == start and not both.ledger.cut_off
            both.ledger.turns, both.ledger.reverts = [], []
            both.ledger.crossings = []
            assert killed_at(step, both, tmp_path / "ledger")
            assert both.merge().was_cut_off and contents(project) == merged
            assert not both.ledger.cut_off and both.undo().is_done
            both.ledger.turns, both.ledger.reverts = [], []
            both.ledger.crossings = []
        assert contents(project) == start
    assert halfway == 3
    assert (contents(project), users_git(project)) == (merged, repo)
