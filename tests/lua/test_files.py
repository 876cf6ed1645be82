import random

import pytest
from pynvim import NvimError


class Files:
    def __init__(self, editor):
        self.call = lambda name, *args: editor.lua(
            "local name = ...; return require('reprise.files')[name](select(2, ...))", name, *args
        )

    def read(self, path):
        return self.call("read", str(path))

    def write(self, path, text, seen=None):
        return self.call("write", str(path), text, seen or {})

    def reload(self):
        self.call("reload_changed")


@pytest.fixture
def files(bare):
    return Files(bare)


@pytest.fixture
def path(project):
    (path := project / "a.txt").write_text("one\ntwo\nthree\n")
    return path


FORMATS = {
    "plain": lambda text: text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "latin-1": lambda text: text.encode("latin-1"),
    "unterminated": lambda text: text.rstrip("\n").encode(),
}


@pytest.mark.parametrize("loaded", [False, True])
def test_a_file_keeps_its_format(files, edit, project, loaded):
    for name, encode in FORMATS.items():
        (path := project / name).write_bytes(encode("café\nold\n"))
        if loaded:
            edit(path)
        ending = "" if name == "unterminated" else "\n"
        assert files.read(path)["content"] == "café\nold" + ending, name
        for text in ("café\nnew\n", "\r\nnaïve\r\nend"):
            assert files.write(path, text) is None
            assert path.read_bytes() == encode(text.replace("\r", "").rstrip("\n") + "\n"), name


@pytest.mark.parametrize("loaded", [False, True])
def test_a_new_file_holds_exactly_the_text(files, edit, project, loaded):
    for number, text in enumerate(["", "\n", "a", "a\r\nb\r\n", "a\r\nb\n", "nul\0\n"]):
        path = project / "new" / str(number) / "file"
        if loaded:
            edit(path)
        assert files.read(path) is None
        files.write(path, text)
        assert path.read_bytes() == text.encode()
        assert files.read(path)["content"] == text.replace("a\r\nb\r\n", "a\nb\n")


@pytest.mark.parametrize("loaded", [False, True])
def test_a_write_that_changes_only_line_ends_takes_effect(files, edit, project, loaded):
    for number, (old, text, expected) in enumerate(
        [
            ("a\nb", "a\nb\n", None),
            ("a\nb\n", "a\nb", None),
            ("a\r\nb\r\n", "a\nb\n", None),
            ("a\nb\n", "a\r\nb\r\n", None),
            ("a\r\nb\n", "a\nb\n", None),
            ("a\r\nb\n", "a\r\nb\r\n", None),
            ("a\r\nb\r\n", "a\r\nb\n", None),
            ("a\r\nb\n", "a\r\nb\n", None),
            ("a\r\nb", "a\nb\n", "a\r\nb\r\n"),  # It was read as "a\nb".
        ]
    ):
        (path := project / str(number)).write_bytes(old.encode())
        if loaded:
            edit(path)
        files.write(path, text, files.read(path)["version"])
        assert path.read_bytes() == (expected or text).encode(), old


def test_names_are_text_and_unloaded_files_leave_no_trace(bare, files, project):
    bare.command(
        "let g:events = 0 | autocmd BufNew,BufRead,FileReadPost,BufWrite * let g:events += 1"
    )
    names = ["%", "#", "a|b", "a b ", "*", "[x]", "$HOME", "`id`", "a\nb", "a\\b", '"', "日本語"]
    names += ["<cfile>", "{a,b}", "!x", "~", "it's", "a\tb", "a\\"]
    for name in names:
        files.write(project / name, "first\n")
        files.write(project / name, "vim: tabstop=3\n")
        assert files.read(project / name)["content"] == "vim: tabstop=3\n"
    assert sorted(child.name for child in project.iterdir()) == sorted(names)
    assert bare.nvim.eval("[g:events, len(getbufinfo()), &tabstop, &eventignore]") == [0, 1, 8, ""]


def test_a_write_is_one_undo_step_and_moves_no_mark(bare, files, edit, path):
    buffer = edit(path)
    bare.keys("2Gma3Gll")
    files.write(path, "zero\none\ntwo!\nthree\nfour\n")
    assert path.read_text() == "zero\none\ntwo!\nthree\nfour\n"
    assert not buffer.options["modified"]
    assert (bare.nvim.current.window.cursor, buffer.mark("a")[0]) == ((4, 2), 3)
    files.write(path, "later\n")
    bare.command("undo")
    assert buffer[:] == ["zero", "one", "two!", "three", "four"]
    bare.command("undo")
    assert buffer[:] == ["one", "two", "three"]


def test_any_text_arrives_through_a_buffer(bare, files, edit, path):
    edit(path)
    bare.command("set nofsync")
    choose = random.Random(1)
    for _ in range(100):
        text = "".join(choose.choices(["a", "é", "è", "語", "\n", "\n"], k=choose.randrange(14)))
        files.write(path, text + "\n")
        assert path.read_text() == text + "\n"


def test_unsaved_edits_are_read_and_never_replaced_unseen(bare, files, edit, path, project):
    (link := project / "link").symlink_to(path)
    buffer = edit(link)
    buffer[0] = "mine"
    seen = files.read(path)
    assert seen["content"] == "mine\ntwo\nthree\n"
    buffer[1] = "more"
    unseen = files.write(path, "theirs\n", seen["version"])
    assert (buffer[:], path.read_text()) == (["mine", "more", "three"], "one\ntwo\nthree\n")
    assert files.write(path, "theirs\n", unseen) is None
    assert (path.read_text(), link.is_symlink()) == ("theirs\n", True)
    bare.command("undo")
    assert buffer[:] == ["mine", "more", "three"]


@pytest.mark.parametrize("save", ["write", "noautocmd write", "noautocmd write | bwipeout"])
def test_a_save_after_the_read_is_never_replaced_unseen(bare, files, edit, path, save):
    seen = files.read(path)["version"]
    edit(path)[0] = "mine"
    bare.command(save)
    unseen = files.write(path, "theirs\n", seen)
    assert path.read_text() == "mine\ntwo\nthree\n"
    assert files.write(path, "theirs\n", unseen) is None
    assert path.read_text() == "theirs\n"


def test_a_write_that_loses_no_work_is_not_stopped(bare, files, edit, path):
    buffer = edit(path)
    seen = files.read(path)["version"]
    path.write_text("by the agent's shell\n")
    assert files.write(path, "first\n", seen) is None
    buffer[0] = "read, then saved"
    seen = files.read(path)["version"]
    bare.command("write")
    assert files.write(path, "second\n", seen) is None
    path.write_text("on disk already\n")
    assert files.write(path, "on disk already\n", seen) is None


def test_a_clean_buffer_gives_no_stale_text(files, edit, path):
    buffer = edit(path)
    path.write_text("changed\n")
    assert files.read(path)["content"] == "changed\n"
    assert buffer[:] == ["changed"]
    path.unlink()
    assert files.read(path) is None


def test_a_write_that_fails_says_why_and_changes_nothing(bare, files, edit, path, project):
    (latin := project / "latin").write_bytes(b"caf\xe9\n")
    for _ in ("unloaded", "loaded"):
        with pytest.raises(NvimError, match=r"line 2 has a character .* latin1"):
            files.write(latin, "café\n語\n")
        assert (latin.read_bytes(), edit(latin)[:]) == (b"caf\xe9\n", ["café"])
    for target, text, reason in [
        (project, "", "is a directory"),
        (path / "below", "", "not a directory"),
        (path, "x" * (10 * 2**20 + 1), "limit of 10 MB"),
    ]:
        with pytest.raises(NvimError, match=reason):
            files.write(target, text)
    buffer = edit(path)
    bare.command("set nowrite")
    with pytest.raises(NvimError, match=r"Cannot write .*E142"):
        files.write(path, "lost\n")
    assert (buffer[:], buffer.options["modified"]) == (["one", "two", "three"], False)


@pytest.mark.parametrize(("unsaved", "undolevels"), [(False, 100), (True, 100), (False, -1)])
def test_an_interrupted_write_changes_nothing(bare, files, edit, path, unsaved, undolevels):
    buffer = edit(path)
    buffer.options["undolevels"] = undolevels
    if unsaved:
        buffer[1] = "mine"
    before, seen = buffer[:], files.read(path)["version"]
    bare.lua("""
        local set_text = vim.api.nvim_buf_set_text
        vim.api.nvim_buf_set_text = function(...)
          vim.api.nvim_buf_set_text = set_text
          set_text(...)
          vim.fn.interrupt()
        end""")
    with pytest.raises(NvimError, match="Keyboard interrupt"):
        files.write(path, "ONE\ntwo\nTHREE\n", seen)
    assert (buffer[:], buffer.options["modified"]) == (before, unsaved)
    assert path.read_text() == "one\ntwo\nthree\n"


@pytest.mark.parametrize(("keys", "mode"), [("", "n"), ("ityping", "i"), (":typing", "c")])
def test_clean_buffers_reload_in_any_mode(bare, files, edit, path, project, keys, mode):
    bare.command("set noautoread undoreload=1")
    hidden, created = edit(path), edit(project / "created")
    bare.command("enew")
    bare.keys(keys)
    path.write_bytes(b"changed\r\n")
    (project / "created").write_text("new\n")
    files.reload()
    assert (hidden[:], created[:], bare.notices()) == (["changed"], ["new"], [])
    assert bare.nvim.api.get_mode() == {"mode": mode, "blocking": False}
    bare.keys("<C-c>")
    edit(path)
    bare.command("undo | setglobal autoread")
    assert hidden[:] == ["one", "two", "three"]
    assert bare.nvim.eval("&autoread")


def test_a_reload_waits_for_the_command_line_window(bare, files, edit, path):
    buffer = edit(path)
    bare.keys("q:")
    path.write_text("changed\n")
    files.reload()
    assert files.read(path)["content"] == "changed\n"
    bare.keys(":quit<CR>")
    bare.wait(lambda: buffer[:] == ["changed"])


@pytest.mark.parametrize("name", ["a.txt", "created"])
def test_a_modified_buffer_is_kept_with_one_warning_a_change(bare, files, edit, path, name):
    buffer = edit(path := path.with_name(name))
    buffer[0] = "mine"
    for changes, text in enumerate(["first\n", "second\n"], 1):
        path.write_text(text)
        files.reload()
        files.reload()
        assert (buffer[0], len(bare.notices())) == ("mine", changes)
    assert f"{name} changed on disk" in bare.notices()[0]
    bare.command("undo")
    files.reload()
    assert buffer[:] == ["second"]
