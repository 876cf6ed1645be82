"""When a file was made. On Linux, Python's `stat` leaves that out."""

import ctypes
import os
import struct
from pathlib import Path

_STATX = getattr(ctypes.CDLL(None), "statx", None)
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _STATX_BTIME = -100, 0x100, 0x800
_MASK_AND_BIRTH = struct.Struct("=I76xqI164x")


def born_ns(path: Path) -> int:
    """0 if the file system does not say. A symlink's is its own."""
    if _STATX is None:
        return int(getattr(path.lstat(), "st_birthtime", 0) * 1e9)
    answer = ctypes.create_string_buffer(_MASK_AND_BIRTH.size)
    _STATX(_AT_FDCWD, os.fsencode(path), _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, answer)
    mask, seconds, nanoseconds = _MASK_AND_BIRTH.unpack(answer.raw)
    return int(seconds * 10**9 + nanoseconds) if mask & _STATX_BTIME else 0
