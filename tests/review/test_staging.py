"""What was kept is remembered, and staged on request."""

import random
import subprocess

import pytest

from checkpoints.folders import state, write
from review.test_inline import LINES, wait_in, wait_screen
from support.reviewing import answered, run, wait_at


def git(project, *args):
    command = ["git", "-c", "user.name=a", "-c", "user.email=a@b", *args]
    return subprocess.check_output(command, cwd=project, env={"PATH": "/usr/bin:/bin"}).decode()


def commit(project, files):
    write(project, files)
    for args in (("init", "-q"), ("add", "."), ("commit", "-qm", "first")):
        git(project, *args)


def test_kept_hunks_outlive_neovim_and_only_they_are_staged(start, project, turn):
    commit(project, {"a": LINES, "b": "b\n"})
    write(project, {"a": LINES.replace("line 1\n", "").replace("line 4\n", "mine\n")})
    editor = start()
    edits = "s/^line 5$/five/; s/^line 10$/ten/; s/^line 20$/twenty/"
    session = turn(editor, f"sed -i '{edits}' a; echo c > b")
    assert "nothing is kept" in run(editor, "stage")
    editor.command("Reprise review inline")
    wait_in(editor, "a", "five")
    editor.keys("dp]cdp")
    wait_in(editor, "b", "c")
    editor.keys("dp")
    wait_in(editor, "a", "ten")
    assert git(project, "diff", "--cached") == ""

    other = start()  # It keeps and stages without the session's lock.
    other.call("open", session)
    other.command("Reprise review")
    wait_at(other, "a", "ten")
    assert other.text("reprise-review").split("\n")[1] == " ✓ M b +1 -1"
    other.keys("]f")
    wait_at(other, "b", "c")
    other.keys("dp")
    other.wait(lambda: "✓" not in other.text("reprise-review"))
    on_disk = (project / "a").read_text()
    assert answered(other, lambda: other.keys("dS")) == "reprise: staged 1 file"
    staged = LINES.replace("line 5\n", "five\n").replace("line 20", "twenty")
    assert git(project, "show", ":a") == staged and git(project, "show", ":b") == "b\n"
    assert (project / "a").read_text() == on_disk
    assert "already staged" in run(other, "stage")
    for each in (editor, other):
        each.quit()

    later = start()
    later.call("open", session)
    write(project, {"a": on_disk.replace("line 12\n", "in\nbetween\nturns\n")})
    turn(later, "sed -i 's/^mine$/yours/; s/^line 15$/fifteen/' a")
    write(project, {"a": (project / "a").read_text().replace("line 28", "afterwards")})
    later.command("Reprise review session inline")
    wait_screen(later, "5 hunks")  # One is still kept, and the other has grown.
    later.keys("dP")
    wait_in(later, "b", "c")
    assert run(later, "stage").split("\n")[1:] == [
        "Not staged:",
        *("a", "  2 hunks of your own"),
        *("a", "  a hunk over unstaged lines"),
    ]
    assert git(project, "show", ":a") == staged.replace("line 10", "ten").replace(
        "line 15", "fifteen"
    )


def test_every_kind_of_file_is_staged_as_git_would(editor, project, turn):
    crlf = LINES.replace("line", "row").replace("\n", "\r\n")
    files = {"crlf": crlf, "gone": "bye\n", "old": LINES, "pic": "\0a", "run": "x\n"}
    commit(project, {**files, "dirty.bin": "\0a", ".gitattributes": "crlf text=auto\n"})
    write(project, {"dirty.bin": "\0mine", "loose": "1\n", "old": LINES + "mine\n"})
    (project / "inner").mkdir()
    commit(project / "inner", {"f": "1\n"})
    turn(
        editor,
        "sed -i 's/^row 2\\r/two\\r/' crlf; rm gone; chmod +x run; ln -s run link; echo 2 > loose;"
        " printf '\\0b' | tee pic > dirty.bin; echo hi > ':n*w'; echo 2 > inner/f;"
        " sed 's/^line 9$/nine/' old > moved; rm old",
    )
    editor.command("Reprise review")
    wait_at(editor, ":n*w", "hi")
    assert " R old → moved +1 -1" in editor.text("reprise-review")
    for count in range(1, 11):
        editor.keys("dP")
        editor.wait(lambda count=count: editor.text("reprise-review").count("✓") == count)
    on_disk = {name: each for name, each in state(project).items() if ".git" not in name}
    (lock := project / ".git/index.lock").touch()
    assert "index.lock': File exists" in run(editor, "stage")
    assert git(project / "inner", "show", ":f") == "2\n"
    lock.unlink()
    assert run(editor, "stage").split("\n") == [
        *("reprise: staged 7 files", "Not staged:"),
        *("loose", "  was not tracked"),
        *("dirty.bin", "  had other unstaged changes"),
    ]
    assert git(project, "status", "--short").split("\n")[:-1] == [
        "A  :n*w",
        "M  crlf",
        " M dirty.bin",
        "D  gone",
        "A  link",
        "RM old -> moved",
        "M  pic",
        "M  run",
        "?? inner/",
        "?? loose",
    ]
    assert git(project, "show", ":moved") == LINES.replace("line 9", "nine")
    assert "\r" not in git(project, "show", ":crlf")
    assert on_disk.items() <= state(project).items()


def test_only_kept_lines_change_whatever_the_repository_is_in_the_middle_of(start, project, turn):
    def lines(name, end="\n"):
        return LINES.replace("line", name).replace("\n", end)

    crlf = ("auto", "config", "filtered", "told")
    files = {name: lines(name, "\r\n") for name in crlf}
    files |= {name: lines(name) for name in ("assumed", "both", "mode", "rot", "skipped")}
    commit(project, {".gitattributes": "rot filter=rot\n"})
    for way in ("clean", "smudge"):
        git(project, "config", f"filter.rot.{way}", "tr a-z n-za-m")
    git(project, "config", "filter.same.clean", "cat")
    commit(project, {f"sub/{name}": text for name, text in files.items()})
    for branch in ("theirs", "ours"):
        git(project, "checkout", "-qb", branch, *["HEAD~"] * (branch == "ours"))
        commit(project, {"sub/both": files["both"] + branch})
    with pytest.raises(subprocess.CalledProcessError):
        git(project, "merge", "theirs")
    write(project, {"sub/.gitattributes": "auto text=auto\ntold text\nfiltered filter=same\n"})
    git(project, "config", "core.autocrlf", "input")
    git(project, "update-index", "--skip-worktree", "sub/skipped")
    git(project, "update-index", "--assume-unchanged", "sub/assumed")
    editor = start(cwd=project / "sub")
    turn(editor, "sed -i 's/ 5/ five/' *; chmod +x mode")
    editor.command("Reprise review")
    wait_at(editor, "assumed", "assumed five")
    for count in range(1, len(files) + 1):
        editor.keys("dP")
        editor.wait(lambda count=count: editor.text("reprise-review").count("✓") == count)

    editor.command("tabnew other")
    assert "no session is open in this tab page" in run(editor, "stage")
    editor.command("Reprise new")
    assert "staged" not in run(editor, "stage")
    editor.command("tabprevious")
    assert run(editor, "stage").split("\n") == [
        *("reprise: staged 5 files", "Not staged:"),
        *("assumed", "  is marked assume-unchanged"),
        *("both", "  has a merge conflict"),
        *("skipped", "  is marked skip-worktree"),
        *("told", "  git would rewrite its other lines"),
    ]
    for name in ("auto", "config", "filtered", "mode"):
        assert git(project, "show", f":sub/{name}") == files[name].replace(" 5", " five")
    assert git(project, "show", ":sub/rot") == lines("ebg").replace(" 5", " svir")
    assert git(project, "ls-files", "-s", "sub/mode").startswith("100755")
    assert git(project, "ls-files", "-v", "sub/assumed", "sub/skipped").split()[::2] == ["h", "S"]
    assert (project / ".git/MERGE_HEAD").exists()


def test_hunks_are_carried_to_the_index_exactly_and_once(bare):
    """Each line of the index is changed by the user, the agent or nobody."""
    code = """
        local old, new, index, picks = ...
        local hunks, merge = require("reprise.review.hunks"), require("reprise.review.merge")
        local chosen = vim.tbl_filter(function(hunk)
          return picks[hunk.old.first]
        end, hunks.between(hunks.split(old), hunks.split(new)))
        local change = { old = old, new = new }
        local once = merge.apply(change, chosen, index)
        return { once, (merge.apply(change, chosen, once)), vim.tbl_map(function(hunk)
          return { hunk.old.first, hunk.old.count, hunk.new.first, hunk.new.count }
        end, chosen) }"""
    chance = random.Random(1)

    def edit(lines, mark):
        forms = ([], ["{}"], ["{}"], ["{}"], [mark + "{}"], ["{}", mark + "after {}"])
        return [form.format(line) for line in lines for form in chance.choice(forms)]

    applied = 0
    for _ in range(300):
        index = [f"{number}\n" for number in range(8)]
        old = edit(index, "user ")
        new = edit(old, "agent ")
        picks = [chance.random() < 0.6 for _ in range(len(old) + 1)]
        once, twice, chosen = bare.lua(code, *map("".join, (old, new, index)), picks)
        lines = once.splitlines(keepends=True)
        removed = {line for at, n, _, _ in chosen for line in old[at - 1 : at - 1 + n]}
        added = {line for _, _, at, n in chosen for line in new[at - 1 : at - 1 + n]}
        assert twice == once and len(set(lines)) == len(lines)
        assert set(index) - removed <= set(lines) <= set(index) | added
        assert [line for line in new if line in lines] == [line for line in lines if line in new]
        applied += lines != index
    assert applied > 150
