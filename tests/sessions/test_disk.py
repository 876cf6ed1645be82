"""With no editor, an agent's reads and writes come out as they do through one."""

import os

import pytest

from reprise_nvim.model.errors import RepriseError
from reprise_nvim.sessions import disk

FILES = [
    b"",
    b"one\ntwo\n",
    b"one\ntwo",
    b"one\r\ntwo\r\n",
    b"one\r\ntwo",
    b"one\r\ntwo\n",
    b"one\r\ntwo\r\n\x1a",
    b"\xef\xbb\xbfone\r\ntwo\r\n",
    b"caf\xe9\n",
    "\ufeffone\n二\n".encode("utf-16-le"),
    "שלום\n".encode(),
]
TEXTS = ["one\ntwo\n", "one\ntwo", "one\r\ntwo\r\n", "one\né\n", "one\r\né\n", "one\né"]


def test_each_format_is_read_and_written_as_by_the_editor(bare, project):
    ours, theirs = project / "ours", project / "theirs"
    for data in FILES:
        for text in TEXTS:
            ours.write_bytes(data)
            theirs.write_bytes(data)
            read = bare.lua("return require('reprise.files').read(...)", str(theirs))
            found = disk.read_file(str(ours))
            assert found["content"] == read["content"], data
            assert found["version"]["digest"] == read["version"]["digest"], data
            bare.lua("require('reprise.files').write(...)", str(theirs), text, {})
            disk.write_file(str(ours), text, {})
            assert ours.read_bytes() == theirs.read_bytes(), (data, text)


def test_what_cannot_be_done_says_why_and_changes_nothing(project):
    (latin := project / "latin").write_bytes(b"caf\xe9\n")
    os.mkfifo(pipe := project / "pipe")
    for path, text, why in (
        (latin, "a\n二\n", "line 2 has a character that its encoding, latin1, cannot hold"),
        (latin, "x" * (disk.MOST_BYTES + 1), "over the limit of 10 MB"),
        (project, "", "is a directory"),
        (pipe, "", "not a file"),
    ):
        with pytest.raises(RepriseError, match=why):
            disk.write_file(str(path), text, {})
    assert latin.read_bytes() == b"caf\xe9\n"
    new = project / "a/b/new"
    assert disk.read_file(str(new)) is None
    disk.write_file(str(new), "made\n", {})
    assert new.read_text() == "made\n"


def test_an_encoding_that_is_not_known_is_not_guessed(project):
    (file := project / "a.txt").write_bytes("да\n".encode("cp1251"))
    for legacy in ("", "ascii", "not-in-python"):
        with pytest.raises(RepriseError, match="no editor is open to tell"):
            disk.write_file(str(file), "new\n", {}, legacy)
    assert disk.read_file(str(file), "cp1251")["content"] == "да\n"
