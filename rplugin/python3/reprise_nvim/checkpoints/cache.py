"""What the last scan of a root learned, so that the next one reads only what changed.

Every object that the saved cache names exists in the repository.
"""

import marshal
import os
import struct
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from reprise_nvim.checkpoints.repository import Repository

# Every version of the plugin deletes this one name before it collects garbage. So the name stays,
# and `_FORMAT` changes with the classes below.
_FILE, _FORMAT = "cache-1", 2
_SECOND = 1_000_000_000

_STAMP = struct.Struct("QQqdQ")

Stamp = bytes
"""Mode, size, ctime, mtime and inode. Packed, since every scan loads one for every file."""


def stamp_of(status: os.stat_result) -> Stamp:
    times = status.st_ctime_ns, status.st_mtime
    return _STAMP.pack(status.st_mode, status.st_size, *times, status.st_ino)


def mode_of(stamp: Stamp) -> int:
    return int(_STAMP.unpack(stamp)[0])


def sizes_of(stamps: Iterable[Stamp]) -> list[int]:
    return memoryview(b"".join(stamps)).cast("Q")[1 :: _STAMP.size // 8].tolist()


def ctime_of(stamp: Stamp) -> int:
    return int(_STAMP.unpack(stamp)[2])


def inode_of(stamp: Stamp) -> int:
    return int(_STAMP.unpack(stamp)[4])


def is_settled(stamp: Stamp, read_at_ns: int) -> bool:
    """Whether any write after `read_at_ns` must change the stamp.

    File clocks tick, and two writes within one tick get the same time. A tick is some
    milliseconds, or up to two seconds where times are whole seconds.
    """
    changed_at = ctime_of(stamp)
    tick = _SECOND // 40 if changed_at % _SECOND else 2 * _SECOND
    return changed_at + tick < read_at_ns


class Listing(NamedTuple):
    """The names in one folder. It holds while the folder's stamp and its ignore rules do."""

    stamp: Stamp | None
    files: list[str]
    folders: list[str]
    special: list[str]
    rules_key: bytes
    ignored: frozenset[str]


class Contents(NamedTuple):
    """One folder as it was stored. Its two large maps stay packed until the folder changes."""

    stamps: bytes  # Name -> Stamp, or None for a file that must be read again.
    blobs: bytes  # Name -> object id.
    subtrees: dict[str, str]
    permissions: dict[str, int]
    tree: str


@dataclass
class Cache:
    """The maps go by the folder's prefix: "" for the root, else its path and a slash."""

    listings: dict[str, Listing] = field(default_factory=dict)
    contents: dict[str, Contents] = field(default_factory=dict)
    usual: int = 0  # The permissions that `contents` does not note.
    crowded: dict[str, bytes] = field(default_factory=dict)  # See `Scan.crowded`.


def pack(by_name: dict[str, Any]) -> bytes:
    return marshal.dumps(by_name, 2)  # The last format in which equal values give equal bytes.


def unpack(packed: bytes) -> dict[str, Any]:
    by_name: dict[str, Any] = marshal.loads(packed)
    return by_name


def load_cache(repository: Repository) -> Cache:
    # A lost or damaged cache only costs time.
    with suppress(FileNotFoundError, EOFError, ValueError, TypeError):
        found, listings, contents, *rest = marshal.loads((repository.path / _FILE).read_bytes())
        if found == _FORMAT:
            return Cache(
                {prefix: Listing(*row) for prefix, row in listings.items()},
                {prefix: Contents(*row) for prefix, row in contents.items()},
                *rest,
            )
    return Cache()


def save_cache(repository: Repository, cache: Cache) -> None:
    listings = {prefix: tuple(row) for prefix, row in cache.listings.items()}
    contents = {prefix: tuple(row) for prefix, row in cache.contents.items()}
    delete_cache(repository)  # Renaming over a file makes ext4 wait for the disk.
    packed = marshal.dumps((_FORMAT, listings, contents, cache.usual, cache.crowded), 2)
    repository.write_file(_FILE, packed)


def delete_cache(repository: Repository) -> None:
    (repository.path / _FILE).unlink(missing_ok=True)
