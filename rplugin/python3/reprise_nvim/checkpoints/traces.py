"""What file times tell about the places that no snapshot sees."""

import itertools
import os
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from reprise_nvim.birth import born_ns

MOST_ENTRIES = 20_000

_TICK_SECONDS = 0.011


def wait_for_tick(moment_ns: int) -> None:
    """File clocks lag by up to a tick. After this, what is written is dated after the moment."""
    time.sleep(min(_TICK_SECONDS, max(0, _TICK_SECONDS - (time.time_ns() - moment_ns) / 1e9)))


def written_before(path: Path, moment_ns: int) -> bool:
    """A move keeps this time, also from one disk to another."""
    with suppress(OSError):
        return path.lstat().st_mtime_ns < moment_ns
    return False


def changed_at(path: Path) -> float:
    """For a file that is gone, when the folder that held it last changed."""
    for each in (path, *path.parents):
        with suppress(OSError):
            return each.lstat().st_ctime
    return 0


def inode_born_before(path: Path, moment_ns: int) -> int | None:
    """An edit in place keeps the birth time. None if that is later, or unknown."""
    with suppress(OSError):
        return path.lstat().st_ino if 0 < born_ns(path) < moment_ns else None
    return None


def is_touched(path: Path, since_ns: int, *, look_inside: bool) -> bool:
    """Whether the file has changed, or with `look_inside` anything in the folder."""
    with suppress(OSError):
        if not stat.S_ISDIR((status := path.lstat()).st_mode):
            return stat.S_ISREG(status.st_mode) and status.st_ctime_ns >= since_ns
        return look_inside and any(
            _changed(each, since_ns)
            for folder, entries in _walk([path])
            for each in (folder, *entries)
        )
    return False


def lost_a_file(folders: Iterable[Path], since_ns: int) -> bool:
    """A folder that has changed, though nothing that is in it has, has had something taken out."""
    return any(
        _changed(folder, since_ns) and not any(_changed(entry, since_ns) for entry in entries)
        for folder, entries in _walk(folders)
    )


def _changed(path: str | Path, since_ns: int) -> bool:
    with suppress(OSError):
        return os.lstat(path).st_ctime_ns >= since_ns
    return False


def _walk(tops: Iterable[Path]) -> Iterator[tuple[str, list[str]]]:
    """Level by level, so that the bound cuts off only the depths."""
    folders, room = [str(top) for top in tops if not top.is_symlink()], MOST_ENTRIES
    for folder in folders:
        with suppress(OSError), os.scandir(folder) as listing:
            entries = list(itertools.islice(listing, room))
            if not (room := room - len(entries)):
                return
            folders += [entry.path for entry in entries if entry.is_dir(follow_symlinks=False)]
            yield folder, [entry.path for entry in entries]
