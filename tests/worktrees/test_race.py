"""One prompt for several agents, and the tab page that compares what came of it."""

import contextlib
import re
from pathlib import Path

import pytest

from reprise_nvim.worktrees import differences, removing, saving
from support.editor import wait_for
from support.protocol import outcomes, press_after_reading
from support.races import columns, wait_states
from support.repositories import commit, contents, git, repository, write
from support.scripts import ANSWERED, UNTIL_CANCELLED, ScriptedAgent, permission, say, tool


@pytest.fixture
def rival(tmp_path):
    return ScriptedAgent(tmp_path / "rival")


def test_a_race_is_compared_outlasts_a_restart_and_one_is_merged(start, agent, rival, main):
    write(main, {"a.txt": "one\nmine\n"})
    before, task = contents(main), "improve @src/b.txt"
    steps = say("Let me see."), tool("t", "Write", status="completed")
    agent.on_prompt(
        task, *steps, ("shell", "echo first >> a.txt; echo n > 'é n.txt'"), say("Mine.")
    )
    rival.on_prompt(task, ("shell", "echo second >> a.txt; rm src/b.txt"), say("No, **mine**."))
    agents = {"rival": rival.config, "broken": {"cmd": ["/bin/false"]}}
    editor = start(agents=agents)
    editor.command("edit a.txt")
    editor.command(f"2Reprise race scripted rival broken scripted {task}")
    wait_states(editor, "idle", "idle", "failed", "idle")

    editor.wait(
        lambda: "+2 -0" in columns(editor, "bar")[3] and "+1 -1" in columns(editor, "bar")[1]
    )
    first, second, broken, again = (text.split("\n") for text in columns(editor))
    assert [line for line in first[1:] if line] == ["M a.txt +1 -0", "A é n.txt +1 -0", "Mine."]
    assert [line for line in second[1:] if line] == [
        "M a.txt +1 -0",
        "D src/b.txt +0 -1",
        "No, mine.",
    ]
    assert len({first[0], second[0], broken[0], again[0]}) == 4
    assert editor.stored("SELECT count(*) FROM queue") == [1]
    for each, name in ((agent, first[0]), (agent, again[0]), (rival, second[0])):
        sent = [str(params["prompt"]) for params in each.sent("session/prompt")]
        [own] = [prompt for prompt in sent if f"{name}/src/b.txt" in prompt]
        assert f"{name}/a.txt#L2" in own and f"file://{main}" not in own
    assert contents(main) == before

    editor.keys("j<CR>")
    editor.wait(
        lambda: (
            [text.removeprefix("one\nmine") for text in columns(editor)[:4]]
            == ["", "\nfirst", "\nsecond", ""]
        )
    )
    assert all(columns(editor, "diff")) and "unchanged" in columns(editor, "bar")[3]
    assert "before the race" in columns(editor, "bar")[0]
    editor.keys("]f")
    editor.wait(lambda: "no such file" in columns(editor, "bar")[2])
    editor.keys("qq")
    assert editor.nvim.current.buffer.name == str(main / "a.txt") and len(editor.nvim.windows) == 1
    editor.command("Reprise history")
    editor.wait(lambda: re.search(rf"{second[0]} +rival", editor.text("reprise-history")))
    editor.quit()

    editor = start(agents=agents)
    editor.command("set columns=80 lines=24 | Reprise race")
    wait_states(editor, "stored 0:0", "stored 0:0", "not sent", "stored 0:0")
    editor.wait(lambda: all(w in editor.screen() for w in ("No, mine.", task, "prompt is kept")))
    editor.command("set columns=44")
    editor.wait(lambda: "0:0" not in columns(editor, "bar")[0])
    assert all(("+" in bar) == ("-" in bar) for bar in columns(editor, "bar"))
    editor.command("set columns=80")
    editor.keys("<Tab>")
    assert editor.status()["agent"] == "rival" and contents(main) == before
    editor.keys("gm")
    assert "Discard the others" in editor.menu()["prompt"]
    assert editor.menu()["labels"][0] == "Keep them"
    assert (main / "a.txt").read_text() == "one\nmine\nsecond\n" and not (
        main / "src/b.txt"
    ).exists()
    editor.choose("Discard")
    wait_states(editor, "discarded", "✓ merged", "discarded", "discarded")
    assert len(git(main, "worktree", "list").splitlines()) == 2
    editor.keys("]f")
    editor.wait(lambda: columns(editor)[:2] == ["one\nmine", "one\nmine\nfirst"])


def test_the_typed_prompt_races_and_a_loser_that_still_runs_is_cancelled(start, agent, rival, main):
    agent.on_prompt("typed", ("shell", "echo won > a.txt"), say("Done."))
    rival.on_prompt("typed", UNTIL_CANCELLED)
    editor = start(agents={"rival": rival.config})
    editor.command("Reprise add src/b.txt")
    editor.command("Reprise")
    editor.keys("ityped<Esc>:Reprise race scripted rival<CR>")
    wait_states(editor, "idle", "running")
    editor.wait(lambda: rival.prompts())
    assert "src/b.txt" in str(rival.sent("session/prompt"))
    editor.keys("gm")
    editor.choose("Cancel and discard rival")
    wait_states(editor, "✓ merged", "discarded")
    editor.command("Reprise undo")
    wait_states(editor, "idle 0:0", "discarded")
    editor.wait(lambda: "merged" not in columns(editor, "bar")[0])
    editor.command("Reprise redo")
    wait_states(editor, "✓ merged", "discarded")
    editor.keys("q")
    assert editor.text("reprise-prompt") == "" and (main / "a.txt").read_text() == "won\n"


def test_the_demo_agent_races_itself_and_is_answered_in_a_column_or_the_live_view(launch, main):
    editor = launch({"agent": "demo"})
    editor.command("Reprise race demo demo")
    editor.enter("edit")
    wait_states(editor, "waiting", "waiting")
    editor.keys("<Tab>gl")
    press_after_reading(editor, "<M-y>")
    wait_states(editor, "waiting", "idle")
    assert "ga allow" not in editor.screen()
    editor.keys("<C-c><Tab>")
    editor.wait(lambda: "ga allow  gd reject" in editor.screen())
    assert "reprise-demo.md" in columns(editor)[0] and "not create it · gd" in editor.screen()
    press_after_reading(editor, "gd")
    wait_states(editor, "idle", "idle")
    editor.wait(lambda: ["A reprise-demo.md" in text for text in columns(editor)] == [False, True])


def test_a_narrow_column_allows_only_what_it_has_shown(editor, agent, main):
    command = "echo " + "word " * 40 + "&& rm -r build"
    asking = permission("c", title="Run", kind="execute", rawInput={"command": command})
    agent.on_prompt("work", asking, ANSWERED)
    editor.command("set columns=60 lines=14 | Reprise race scripted scripted work")
    editor.wait(lambda: [command in text for text in columns(editor)] == [True, True])
    assert "build" not in editor.screen()
    for _ in range(4):
        press_after_reading(editor, "ga")
        if "build" in editor.screen():
            break
    assert outcomes(agent) == []
    press_after_reading(editor, "ga")
    wait_states(editor, "idle", "waiting")
    assert outcomes(agent) == ["yes"]


def test_the_prompt_outlives_a_kill_while_it_is_typed_or_before_a_host_has_it(start, main):
    editor = start()
    editor.lua("""vim.ui.input = function() vim.cmd("new | startinsert") end""")
    editor.keys(":Reprise race scripted scripted<CR>half a thought")
    editor.wait(lambda: kept(editor, b"half a thought"))
    editor.leave("kill")

    editor = start()
    editor.lua("""vim.ui.input = function(opts, done) done(vim.fn.input(opts)) end""")
    editor.nvim.input(":Reprise race scripted scripted<CR>on the command line")
    wait_for(lambda: kept(editor, b"on the command line"), lambda: "it is not kept")
    editor.nvim.input("<Esc>")
    editor.wait(lambda: not kept(editor, b"on the command line"))
    editor.lua("require('reprise.host').request = function() end")  # nothing reaches the host
    editor.leave("kill", "Reprise race scripted scripted just sent")

    editor = start()
    editor.keys(":Reprise<CR>")
    editor.wait_state("draft")
    for text in ("just sent", "half a thought"):
        editor.keys("<Up>")
        editor.wait_text(text, "reprise-prompt")


def kept(editor, text):
    with contextlib.suppress(FileNotFoundError):
        return any(text in file.read_bytes() for file in editor.data_dir.glob("outbox/*.prompt"))


def test_a_race_that_cannot_start_says_why_and_gives_the_prompt_back(editor, project):
    for words, reason in (
        ("", "has had no race"),
        ("scripted", "takes 2 to 8 agents"),
        ("scripted nobody fix it", "no agent is named nobody"),
        ("scripted scripted scriptd", "put `--` before it"),
        ("scripted scripted -- scripted words", "needs a git repository"),
    ):
        editor.command(f"Reprise race {words}")
        editor.wait_notice(reason)
    editor.wait(lambda: editor.text("reprise-prompt") == "scripted words")
    assert len(editor.nvim.tabpages) == 1 and editor.sessions() == []


def test_differences_take_in_commits_and_submodules_and_outlast_a_discard(
    main, make, ours, tmp_path
):
    inner = repository(tmp_path / "inner", {"c.txt": "c\n"})
    git(main, "submodule", "add", "-q", inner, "lib")
    worktree = make(main)
    commit(worktree.top, {"a.txt": "two\r\n"})
    write(worktree.top, {"lib/c.txt": "c\nd\n", "odd\t\n.bin": b"\0", "x.env": "ignored"})
    Path(worktree.top, "link").symlink_to("nowhere")

    def seen(worktree):
        found = differences.differences(worktree, ours)
        return [
            (d.path, d.status, d.added, d.binary, differences.content(worktree, ours, d.path, 99))
            for d in found
        ]

    expected = [
        ("a.txt", "modified", 1, False, b"two\r\n"),
        ("lib/c.txt", "modified", 1, False, b"c\nd\n"),
        ("link", "added", 1, False, b"nowhere"),
        ("odd\t\n.bin", "added", 0, True, b"\0"),
    ]

    def before(worktree):
        return [differences.base_content(worktree, ours, p, 99) for p in ("lib/c.txt", "link")]

    assert (seen(worktree), before(worktree)) == (expected, [b"c\n", None])
    removed = removing.remove(saving.save(worktree, ours)[0], ours)
    assert (seen(removed), before(removed)) == (expected, [b"c\n", None])
