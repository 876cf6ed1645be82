"""Sessions in worktrees, through a real Neovim."""

import os
import re
import shutil
import signal
from pathlib import Path

from reprise_nvim.worktrees import users
from reprise_nvim.worktrees.worktree import around
from support.repositories import commit, contents, git, own_state, repository, write
from support.reviewing import choose, run, told
from support.scripts import END_TURN, gate, say

COMMIT = "git add -A && git -c user.name=A -c user.email=a@example.com commit -qm work"


def begin(editor):
    """Start a draft in a worktree, and return its folder once it is ready."""
    editor.command("Reprise worktree")
    editor.wait(lambda: editor.status()["state"] == "draft" and editor.status().get("worktree"))
    return Path(editor.status()["cwd"])


def left(editor):
    return {path.stem for path in editor.data_dir.glob("worktrees/*")}


def waiting_for(path):
    return f"printf 'install%s\\n' ing; until [ -e {path} ]; do sleep 0.02; done"


def test_a_task_from_its_first_prompt_to_its_undo(start, main, agent, turn, tmp_path):
    write(main, {"src/b.txt": "uncommitted\n"})
    before, files = own_state(main), contents(main)
    script = f'{waiting_for(tmp_path / "go")}; echo "$PROJECT $REPRISE_MAIN_FOLDER" > s.env'
    editor = start(main / "src", {"PROJECT": "ours"}, worktrees={"setup": ["sh", "-c", script]})
    editor.command("edit ../a.txt | normal! ounsaved")

    editor.lua("""require("reprise").new(nil, { worktree = true })
                  require("reprise").send("look at @b.txt and @diff")""")
    editor.wait_notice("lacks your unsaved edits to a.txt")
    editor.wait_text("installing")
    assert agent.sent("session/new") == []
    (tmp_path / "go").touch()
    editor.wait_state("idle")

    status = editor.status()
    cwd, top = Path(status["cwd"]), Path(status["cwd"]).parent
    assert (top.name, cwd.name) == (status["worktree"], "src")
    assert status["worktree"] in editor.screen().split("\n")[0]
    assert [new["cwd"] for new in agent.sent("session/new")] == [str(cwd)]
    assert (top / "s.env").read_text() == f"ours {main}\n"
    _, file, diff = agent.sent("session/prompt")[0]["prompt"]
    assert file["resource"]["uri"] == (cwd / "b.txt").as_uri()
    assert "+uncommitted" in str(diff)

    agent.on_prompt("edit", ("shell", "echo agent > b.txt"), say("See b.txt:1"), END_TURN)
    editor.ask("edit")
    editor.go_to("See b.txt")
    editor.keys("$gf")
    editor.wait(lambda: editor.nvim.current.buffer.name == str(cwd / "b.txt"))
    assert status["worktree"] in editor.nvim.eval("&winbar")
    editor.wait(lambda: ":Reprise merge" in editor.screen())
    run(editor, "undo")
    editor.wait(lambda: ":Reprise merge" not in editor.screen())
    editor.command(f"edit {main}/src/b.txt")
    assert editor.nvim.eval("&winbar") == ""
    assert (cwd / "b.txt").read_text() == "uncommitted\n"
    assert contents(main) == files and before.items() <= own_state(main).items()
    assert [row["id"] for row in editor.sessions(scope="project")] == [status["id"]]

    editor.command(f"cd {tmp_path} | let $PROJECT = 'another'")
    run(editor, "release")
    turn(editor, "echo $PROJECT > seen.txt")
    assert (cwd / "seen.txt").read_text() == "ours\n"


def test_what_is_attached_from_the_main_folder_leads_to_the_worktree(editor, main, agent, turn):
    top = begin(editor)
    turn(editor, "echo agent > a.txt")
    editor.command("wincmd t | edit a.txt")
    editor.lua("""vim.diagnostic.set(vim.api.nvim_create_namespace("checker"), 0,
                                     { { lnum = 0, col = 0, message = "wrong" } })""")
    editor.command("Reprise add")
    editor.command("Reprise ask what of @diagnostics?")
    editor.wait_state("idle")
    sent = agent.sent("session/prompt")[-1]["prompt"]
    assert str(main) not in str(sent)
    assert {"uri": (top / "a.txt").as_uri(), "text": "agent\n"}.items() <= sent[1][
        "resource"
    ].items()
    assert f"{top}/a.txt:1:1: error: wrong" in str(sent)

    editor.command("wincmd t | 1Reprise ask why?")
    editor.wait_state("idle")
    quote = agent.sent("session/prompt")[-1]["prompt"][1]["resource"]
    assert (quote["uri"], quote["text"]) == (f"{top.as_uri()}/a.txt#L1:1", "one\n")
    assert f"Change nothing in {main}" in told(agent) and "differs or is missing: a.txt:1" in told(
        agent
    )

    editor.command("Reprise visit")
    editor.wait(lambda: editor.nvim.call("getcwd") == str(top))
    assert editor.nvim.current.buffer.name == str(top / "a.txt")
    assert editor.status()["worktree"] == top.name and editor.nvim.call("getcwd", -1, 1) == str(
        main
    )
    assert editor.window("reprise").options["linebreak"]
    editor.command("normal! ounsaved")
    assert "a.txt has unsaved edits" in run(editor, "discard")
    editor.command("write")
    assert "brings it back" in run(editor, "discard")
    assert len(editor.nvim.tabpages) == 1 and editor.nvim.call("getcwd") == str(main)
    assert not any(buffer.name.startswith(str(top)) for buffer in editor.nvim.buffers)
    assert f"{top.name} was discarded. :Reprise visit" in run(editor, "undo")
    editor.wait(lambda: "(gone)" in editor.screen())
    editor.command(f"Reprise visit {top.name}")
    editor.choose("Make it again")
    editor.wait(lambda: editor.nvim.call("getcwd") == str(top))
    editor.wait(lambda: "(gone)" not in editor.screen())
    assert (top / "a.txt").read_text() == "agent\nunsaved\n"


def test_a_setup_that_fails_holds_the_prompt_and_one_can_be_cancelled(start, main, agent, tmp_path):
    (script := tmp_path / "setup.sh").write_text("echo no such package; exit 3")
    editor = start(worktrees={"setup": ["sh", str(script)]})
    editor.command("Reprise worktree")
    editor.wait_text("failed with exit code 3")
    assert "no such package" in editor.text()
    editor.call("send", "hello")
    editor.wait_text("Go on without it")
    assert agent.prompts() == []
    editor.command("Reprise allow")
    editor.wait_state("idle")
    assert agent.prompts() == ["hello"]

    script.write_text(waiting_for(tmp_path / "never"))
    editor.command("Reprise worktree")
    editor.call("send", "second")
    editor.wait_text("installing")
    editor.command("Reprise cancel")
    editor.wait_text("The setup was cancelled")
    editor.wait_state("stored")
    assert agent.prompts() == ["hello"]
    editor.command("Reprise resume")
    editor.wait_state("idle")
    assert agent.prompts() == ["hello", "second"]

    used = left(editor)
    editor.command("Reprise worktree")
    editor.wait(lambda: editor.status().get("draft") and "installing" in editor.text())
    editor.command("Reprise new")
    editor.wait(lambda: left(editor) == used)


def test_without_a_repository_the_prompt_comes_back_unsent(editor, agent):
    editor.lua("""require("reprise").new(nil, { worktree = true })
                  require("reprise").send("careful")""")
    editor.wait_notice("needs a git repository")
    editor.wait_text("careful", "reprise-prompt")
    assert agent.prompts() == [] and editor.sessions(scope="all") == []
    assert len(editor.notices()) == 1


def test_a_making_that_fails_says_so_and_links_to_the_main_folder_are_named(editor, main, agent):
    (main / "src/shared").symlink_to(main / "a.txt")
    (main / "near").symlink_to("a.txt")
    commit(main, {".gitattributes": "a.txt filter=broken\n"})
    for name, value in (("clean", "cat"), ("smudge", "false"), ("required", "true")):
        git(main, "config", f"filter.broken.{name}", value)
    editor.command("Reprise worktree")
    editor.wait_state("failed")
    assert "Making" not in editor.text()
    git(main, "config", "filter.broken.smudge", "cat")
    editor.ask("hello")
    assert "through src/shared lands in the main folder" in editor.text()
    assert "src/shared" in told(agent) and "near" not in told(agent)
    run(editor, "release")
    editor.ask("again")
    assert told(agent) == "" and editor.text().count("src/shared") == 1


def test_an_unused_draft_leaves_nothing_unless_it_holds_work(start, main, tmp_path):
    before = own_state(main)
    editor = start(worktrees={"setup": ["sh", "-c", "touch made.txt made.env"]})
    first = begin(editor)
    for command in (f"cd {tmp_path}", "Reprise", f"cd {main}"):
        editor.command(command)
    assert editor.status()["cwd"] == str(first)
    os.kill(host := editor.host_pid(), signal.SIGKILL)
    editor.wait_notice("Starting it again")
    editor.wait(lambda: editor.host_pid() != host and editor.status()["state"] == "draft")
    assert editor.status()["cwd"] == str(first) and first.exists()
    second = begin(editor)
    editor.wait(lambda: left(editor) == {second.name})
    editor.quit()
    assert left(editor) == set() and own_state(main) == before

    editor = start()
    edited = begin(editor)
    write(edited, {"a.txt": "by hand"})
    editor.command("Reprise new")
    editor.wait_notice(f"{edited.name} has no session now, but its work stays")
    killed = begin(editor)
    other = start()
    assert "another Neovim" in run(other, f"discard {killed.name}")
    host = editor.host_pid()
    editor.process.send_signal(signal.SIGSTOP)  # or it would start another host
    os.kill(host, signal.SIGKILL)
    editor.process.kill()
    editor.process.wait()
    assert killed.exists()

    editor = start()
    editor.command("Reprise")
    editor.wait(lambda: left(editor) == {edited.name})
    assert (edited / "a.txt").read_text() == "by hand"
    with editor.wait(lambda: users.hold(around(str(edited)), alone=True)):  # as a clean-up does
        editor.command(f"Reprise discard {edited.name}")
        editor.sessions()
    editor.wait_notice("brings it back")
    editor.command(f"Reprise discard {edited.name}")
    choose(editor, "Delete it")
    assert left(editor) == set() and own_state(main) == before


def test_discarding_waits_for_its_users_and_can_be_taken_back(start, main, agent, turn, tmp_path):
    git(main, "worktree", "add", "-q", theirs := tmp_path / "theirs")
    other = start(theirs)
    other.ask("in the user's own worktree")
    assert "no worktree that Reprise made" in run(other, "discard")

    editor = start()
    top = begin(editor)
    first = turn(editor, f"echo work > a.txt && {COMMIT} && echo more > new.txt && echo 1 > my.env")
    head, files = git(top, "rev-parse", "HEAD"), contents(top)
    run(editor, "archive")
    agent.on_prompt("slow", gate("slow"), END_TURN)
    editor.command("Reprise fork")
    editor.call("send", "slow")
    editor.wait(lambda: "slow" in agent.prompts())
    assert editor.status()["cwd"] == str(top)
    assert "another Neovim" in run(other, f"discard {top.name}")
    editor.call("open", first)
    assert "(fork)” has a turn running" in run(editor, "discard")
    agent.open_gate("slow")
    editor.wait(lambda: editor.status()["background"]["running"] == 0)
    other.command(f"cd {top}/src")
    assert "current folder of nvim" in run(editor, "discard")
    other.command(f"cd {theirs}")

    editor.command("Reprise discard")
    assert "(fork)" in editor.menu()["prompt"]
    editor.choose("Keep the worktree")
    assert contents(top) == files
    editor.command("Reprise discard")
    assert "brings it back" in choose(editor, "set aside my.env")
    assert not top.exists() and theirs.exists()
    editor.quit()

    editor = start()
    editor.call("open", first)
    editor.wait(lambda: f"{top.name} (gone)" in editor.screen() and "Done." in editor.text())
    assert first in [row["id"] for row in editor.sessions(scope="project")]
    editor.call("send", "go on")
    editor.wait_text("was discarded")
    assert "go on" not in agent.prompts()
    editor.command("Reprise allow")
    editor.wait_state("idle")
    assert (git(top, "rev-parse", "HEAD"), contents(top)) == (head, files)
    assert agent.sent("session/load")[-1]["cwd"] == str(top)


def test_a_discard_gives_the_commits_of_inner_branches_and_stashes(editor, main):
    repository(main / "lib", {"l.txt": "l\n"})
    inner = begin(editor) / "lib"
    editor.ask("hello")
    git(inner, "switch", "-c", "feature")
    commit(inner, {"l.txt": "on the branch"})
    git(inner, "switch", "--detach", "HEAD~")
    for text in ("older", "newer"):
        write(inner, {"l.txt": text})
        git(inner, "stash")

    editor.command("Reprise discard")
    named = re.findall(r"(\S+) in lib is (\w+)", editor.wait_notice("only by their commits"))
    git(main / "lib", "gc", "--prune=now")
    assert {name: git(main / "lib", "show", f"{id_}:l.txt") for name, id_ in named} == {
        "feature": "on the branch",
        "stash@{0}": "newer",
        "stash@{1}": "older",
    }


def test_it_outlasts_removal_by_hand_a_move_and_a_delete(start, main, turn, tmp_path):
    editor = start()
    top = begin(editor)
    session = turn(editor, "echo work > a.txt")
    saved = f"refs/reprise/worktrees/{top.name}/saved:a.txt"
    editor.wait(lambda: git(main, "show", saved, check=False) == "work")
    editor.wait(lambda: '"worked_in": true' in top.with_suffix(".json").read_text())
    shutil.rmtree(top)
    git(main, "worktree", "prune")
    editor.call("send", "still there?")
    editor.wait_text("is gone")
    editor.command("Reprise allow")
    editor.wait_state("idle")
    assert (top / "a.txt").read_text() == "work\n"
    editor.quit()

    moved = main.rename(tmp_path / "moved")
    editor = start(moved)
    assert [row["id"] for row in editor.sessions(scope="project")] == [session]
    editor.call("open", session)
    turn(editor, COMMIT)
    assert editor.status()["main_folder"] == str(moved)
    assert git(moved, "show", git(top, "rev-parse", "HEAD") + ":a.txt") == "work"

    editor.command("Reprise history")
    editor.wait(lambda: re.search(f"task 1 +{top.name} +scripted", editor.screen()))
    editor.keys("<Esc><Esc>")
    editor.wait(lambda: not editor.window("reprise-history"))
    editor.command("Reprise delete")
    editor.choose("Delete from this history")
    editor.wait_notice(f"{top.name} has no session now, but its work stays")
    editor.command("checkhealth reprise")
    editor.wait_text(" MB, 0 sessions", "checkhealth")
    assert (top / "a.txt").read_text() == "work\n"


def test_it_has_a_way_on_when_the_project_is_cloned_anew(start, main, agent, turn, tmp_path):
    git(tmp_path, "clone", "-q", "--bare", main, "origin")
    editor, tops, sessions = start(), [], []
    for _ in range(2):
        tops.append(begin(editor))
        sessions.append(turn(editor, "echo work > a.txt"))
    run(editor, "discard")
    editor.quit()
    shutil.rmtree(main)
    git(tmp_path, "clone", "-q", "--no-local", "origin", main)

    editor = start()
    assert [row.get("worktree") for row in editor.sessions()] == [top.name for top in tops[::-1]]
    editor.call("open", sessions[1])
    editor.call("send", "go on")
    editor.wait_text("lost its repository")
    assert "Make it again" not in editor.text()
    editor.command("Reprise reject")
    editor.wait_state("stored")
    assert "Kept, not sent" in editor.text() and "✗" not in editor.text()
    editor.command("Reprise resume")
    editor.wait_text("Continue in")
    editor.command("Reprise allow")
    editor.wait_state("idle")
    assert agent.prompts()[-1] == "go on" and editor.status()["cwd"] == str(main)

    editor.command(f"Reprise visit {tops[0].name}")
    editor.wait(lambda: editor.status()["id"] == sessions[0])
    editor.call("send", "and here")
    editor.wait_text("without git")
    editor.command("Reprise allow")
    editor.wait_state("idle")
    assert agent.sent("session/load")[-1]["cwd"] == str(tops[0])
    editor.command("Reprise discard")
    assert "cannot be saved" in editor.menu()["prompt"]
    assert (tops[0] / "a.txt").read_text() == "work\n"
    editor.choose("Delete it")
    editor.wait(lambda: left(editor) == {tops[1].name})
