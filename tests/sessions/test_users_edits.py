"""The user's edits are as safe with no editor, or with several, as they are with one."""

import signal

from reprise_nvim.hosts import control
from support.protocol import answer, results
from support.repositories import repository
from support.reviewing import choose, run
from support.scripts import ANSWERED, END_TURN, ask, gate, permission, say
from support.waiting import wait_for


def read(path):
    return ask("fs/read_text_file", path=str(path)), ANSWERED


def write(path, content):
    return ask("fs/write_text_file", path=str(path), content=content), ANSWERED


def begin(editor, agent, *steps):
    agent.on_prompt("work", *steps, END_TURN)
    editor.call("send", "work")
    editor.wait_text("Begun.")
    return editor.status()["id"]


def edit_unsaved(editor, name, text):
    editor.keys(f"<C-\\><C-n>:tabedit {name}<CR>cc{text}<Esc>")
    buffer = editor.nvim.current.buffer
    editor.command("tabfirst")
    editor.sessions()  # by now its host has heard of the edit
    return buffer


def wait_request(editor):
    def doing():
        return [s["doing"] for s in control.running(editor.data_dir)[0] if s["state"] == "waiting"]

    return wait_for(doing)[0]


def test_what_is_saved_with_no_host_is_neither_written_over_nor_undone(start, agent, project):
    names = ("in_neovim", "in_shell", "formatted", "aside")
    in_neovim, in_shell, formatted, aside = files = [project / name for name in names]
    for file in files:
        file.write_text("old\n")
    (known := project / "known").write_bytes("да\n".encode("cp1251"))
    (unknown := project / "unknown").write_bytes("да\n".encode("cp1251"))
    first = start(on_quit="continue")
    first.command("set fileencodings=utf-8,cp1251")
    session = begin(
        first,
        agent,
        *(step for file in (in_neovim, in_shell, formatted, known) for step in read(file)),
        say("Begun."),
        gate("gone"),
        *(*write(known, "нет\n"), *read(unknown)),
        ("shell", "echo '  old' > formatted"),
        *(*write(formatted, "new\n"), *read(formatted), *write(formatted, "new\n")),
        *(*write(in_shell, "new\n"), *write(in_shell, "new\n")),
        *write(in_neovim, "new\n"),
    )
    first.leave("quit")
    passing = start()
    passing.command("edit in_neovim | call setline(1, 'mine')")
    passing.nvim.command("wq", async_=True)
    passing.process.wait()
    in_shell.write_text("mine\n")
    aside.write_text("mine\n")
    agent.open_gate("gone")

    assert "changes that may be yours" in wait_request(first)
    written, unreadable, stale, _, rewritten, refused = results(agent)[4:]
    assert (written, known.read_bytes()) == ({}, "нет\n".encode("cp1251"))
    assert "no editor is open to tell" in unreadable
    assert "Read it again" in stale and "Read it again" in refused and rewritten == {}
    later = start()
    later.call("open", session)
    answer(later, "changes that may be yours", "reject")
    answer(later, "newly saved edits", "reject")
    later.wait_state("idle")
    later.command("Reprise undo")
    assert later.menu()["labels"][4:] == [
        "· aside (may be yours, made while detached)",
        "· in_neovim (you saved it during the turn)",
        "· in_shell (may be yours, made while detached)",
        "· known (may be yours, made while detached)",
    ]
    choose(later, "Leave them alone")
    assert [file.read_text() for file in files] == ["mine\n", "mine\n", "old\n", "mine\n"]


def test_unsaved_edits_count_in_whichever_neovim_has_them(start, agent, project):
    for name in ("one", "both"):
        (project / name).write_text("old\n")
    first, second = start(), start()
    both = edit_unsaved(first, "both", "first's"), edit_unsaved(second, "both", "other's")
    one = edit_unsaved(first, "one", "mine")
    session = begin(
        first,
        agent,
        *(*read(project / "both"), say("Begun."), permission("c", title="Risky"), ANSWERED),
        *write(project / "one", "new\n"),
        *read(project / "one"),
        *write(project / "both", "new\n"),
        ("shell", "echo new > made"),
    )
    second.call("open", session)
    answer(second, "Risky", "allow")
    answer(second, "Replace your unsaved edits", "reject")
    answer(second, "unsaved edits in another Neovim", "allow")
    answer(second, "-other's", "reject")
    second.wait_state("idle")
    assert results(agent)[3] == {"content": "mine\n"}
    assert [buffer[:] for buffer in (one, *both)] == [["mine"], ["first's"], ["other's"]]

    edit_unsaved(first, "made", "mine")
    second.command("Reprise undo")
    assert second.menu()["prompt"] == "Revert made (has unsaved edits in another Neovim)?"
    choose(second, "Revert it anyway")
    first.wait_notice("made was deleted")


def test_a_merge_minds_a_neovim_that_has_no_part_in_the_session(start, agent, project, turn):
    repository(project, {"a.txt": "one\n"})
    first, second = start(), start()
    buffer = edit_unsaved(second, "a.txt", "mine")
    first.call("new", "scripted", {"worktree": True})
    turn(first, "echo two > a.txt")
    assert "Another Neovim has unsaved edits in a.txt" in run(first, "merge")
    second.command("tablast | undo")
    second.sessions()
    assert "merged 1 file" in run(first, "merge")
    second.wait(lambda: buffer[:] == ["two"])


def test_a_suspended_neovim_holds_up_a_detached_turn_only_by_a_request(start, agent, project):
    editor = start(on_quit="continue")
    edit_unsaved(editor, "edited", "mine")
    writes = *write(project / "other", "new\n"), *write(project / "edited", "new\n")
    begin(editor, agent, say("Begun."), gate("stopped"), *writes)
    editor.process.send_signal(signal.SIGSTOP)
    try:
        agent.open_gate("stopped")
        assert "unsaved edits" in wait_request(editor)
    finally:
        editor.process.send_signal(signal.SIGCONT)
    answer(editor, "unsaved edits", "reject")
    editor.wait_state("idle")
    assert [file.name for file in project.iterdir()] == ["other"]


def test_an_earlier_prompt_gives_a_neovim_no_part_in_a_later_turn(start, agent):
    first, second = start(), start()
    second.call("open", first.ask("one"))
    second.wait_state("idle")
    second.ask("two")
    first.wait(lambda: "two" in first.said() and first.status()["state"] == "idle")
    begin(first, agent, say("Begun."), gate("never"))
    first.quit()
    second.wait_text("cut off")
