"""An agent's reads and writes while there is no editor, by the rules of lua/reprise/files/."""

import codecs
import contextlib
import hashlib
import os
import re
import stat
from dataclasses import dataclass
from pathlib import Path

from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import Json

MOST_BYTES = 10 * 1024 * 1024
SAVED_SINCE = -1
"""As the `saves` of a version: the user has saved the file since, in whichever editor."""

_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    b"": "utf-8",
}


@dataclass
class _File:
    data: bytes
    text: str
    mark: bytes = b""
    encoding: str = "utf-8"
    end: str = ""  # the ^Z with which DOS ended a file

    @property
    def content(self) -> str:
        """Where line ends are mixed, the CRs are text."""
        return _with_lf(self.text) if _is_dos(self.text) else self.text


def read_file(path: str, legacy: str = "latin1") -> Json | None:
    """`legacy` is the file's encoding if it is not Unicode, or "" if that is not known."""
    file = _load(path, legacy)
    return {"content": file.content, "version": _version(file.content)} if file else None


def write_file(path: str, text: str, seen: Json, legacy: str = "latin1") -> Json:
    _check_size(path, len(text.encode(errors="replace")))
    old = _load(path, legacy)
    if old and not os.access(path, os.W_OK):
        raise RepriseError(f"Cannot write {path}: the file is read-only")
    if old and seen.get("saves") == SAVED_SINCE:
        now = _version(old.content)
        if now["digest"] not in (seen.get("digest"), _version(text)["digest"]):
            return {"unseen": now}
    data = _encoded(path, text, old or _File(b"", ""))
    try:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_bytes(data)  # in place, for its links, owner and mode
    except OSError as error:
        with contextlib.suppress(OSError):
            Path(path).write_bytes(old.data) if old else os.unlink(path)
        raise RepriseError(f"Cannot write {path}: {error.strerror}") from error
    return {"written": _version(text)}


def _load(path: str, legacy: str) -> _File | None:
    try:
        found = os.stat(path)
        if not stat.S_ISREG(found.st_mode):
            kind = "directory" if stat.S_ISDIR(found.st_mode) else "device, pipe or socket"
            raise RepriseError(f"{path} is a {kind}, not a file")
        _check_size(path, found.st_size)
        data = Path(path).read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise RepriseError(f"{path} is not readable: {error.strerror}") from error
    mark = next(mark for mark in _MARKS if data.startswith(mark))
    try:
        file = _File(data, data[len(mark) :].decode(_MARKS[mark]), mark, _MARKS[mark])
    except UnicodeDecodeError:
        try:
            file = _File(data, data.decode(legacy), b"", legacy)
        except (LookupError, ValueError):
            why = "its encoding is not UTF-8, and no editor is open to tell which it is"
            raise RepriseError(f"{path} is not readable: {why}") from None
    if file.text.endswith("\r\n\x1a") and _is_dos(file.text):
        file.text, file.end = file.text[:-1], file.text[-1]
    return file


def _encoded(path: str, text: str, old: _File) -> bytes:
    text = _in_format_of(old, text.removeprefix("\ufeff") if old.mark else text)
    try:
        return old.mark + (text + old.end).encode(old.encoding)
    except UnicodeEncodeError as error:
        line = text.count("\n", 0, error.start) + 1
        why = f"line {line} has a character that its encoding, {old.encoding}, cannot hold"
        raise RepriseError(f"Cannot write {path}: {why}") from None


def _in_format_of(old: _File, text: str) -> str:
    """An edit keeps the file's line ends. A write that changes no line can only be about them."""
    if not (old.text and text):
        return text
    ended, was_ended = text.endswith("\n"), old.text.endswith("\n")
    if _lines(old.text) == _lines(text):
        if ended == was_ended or "\r\n" in text:
            return text
    elif "\r\n" in old.content:
        return text.removesuffix("\n") + "\n" * was_ended
    else:
        text = _lines(text) + "\n" * was_ended
    return text.replace("\n", "\r\n") if _is_dos(old.text) else text


def _is_dos(text: str) -> bool:
    return "\r\n" in text and not re.search(r"(?<!\r)\n", text)


def _with_lf(text: str) -> str:
    return text.replace("\r\n", "\n")


def _lines(text: str) -> str:
    return _with_lf(text).removesuffix("\n")


def _version(text: str) -> Json:
    """With the digest of versions.lua, as an editor may serve the next request."""
    plain = (_lines(text) + "\n").replace("\0", "\1")
    return {"digest": hashlib.sha256(plain.encode(errors="replace")).hexdigest(), "saves": 0}


def _check_size(path: str, size: int) -> None:
    if size > MOST_BYTES:
        raise RepriseError(f"{path} is over the limit of 10 MB ({size} bytes)")
