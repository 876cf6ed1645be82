"""Stores the root as it is now. `snapshot` describes the layout."""

import json
import os
import stat
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from reprise_nvim.checkpoints.cache import (
    Cache,
    Contents,
    Stamp,
    is_settled,
    load_cache,
    mode_of,
    pack,
    save_cache,
    unpack,
)
from reprise_nvim.checkpoints.ignore import IgnoreRules
from reprise_nvim.checkpoints.repository import EXECUTABLE, FILE, SYMLINK, TREE, Entry, Repository
from reprise_nvim.checkpoints.scan import Scan
from reprise_nvim.checkpoints.stamps import StampReader
from reprise_nvim.checkpoints.values import Limits

# What the usual umasks give. Other permissions are noted, so a private file comes back private.
_USUAL_PERMISSIONS = (0o644, 0o664, 0o755, 0o775)


def capture(
    repository: Repository,
    root: Path,
    data_dir: Path,
    limits: Limits,
    include: Collection[str] = (),
) -> str:
    """Return the snapshot's id. Paths in `include` are read afresh, even if they are ignored."""
    with ThreadPoolExecutor(4) as background:  # Git works while Python does.
        reader = StampReader(repository, root, background)
        rules = IgnoreRules(repository, root, background)
        cache = load_cache(repository)
        scan = Scan(root, data_dir, limits, rules, cache.listings, include)
        scan.run(reader)
    for path in include:
        cache.contents.pop(path.removesuffix(os.path.basename(path)), None)

    stored: dict[str, Contents] = {}
    permissions: dict[str, int] = {}
    for prefix, folder in reversed(scan.folders.items()):
        children = ((name, stored.get(f"{prefix}{name}/")) for name in folder.folders)
        subtrees = {name: child.tree for name, child in children if child}
        contents = cache.contents.get(prefix)
        if not contents or contents.stamps != pack(folder.files) or contents.subtrees != subtrees:
            contents = _store_folder(repository, root, scan, prefix, subtrees, contents)
        stored[prefix] = contents
        permissions |= contents.permissions
        if stat.S_IMODE(folder.mode) not in _USUAL_PERMISSIONS:
            permissions[prefix] = stat.S_IMODE(folder.mode)
    save_cache(repository, Cache(scan.listings, stored))
    reader.refresh_index()

    notes = json.dumps({"uncovered": sorted(scan.uncovered), "permissions": permissions})
    return repository.write_tree(
        {
            "files": Entry(TREE, stored[""].tree),
            "notes": Entry(FILE, repository.write_object("blob", notes.encode())),
        }
    )


def _store_folder(
    repository: Repository,
    root: Path,
    scan: Scan,
    prefix: str,
    subtrees: dict[str, str],
    known: Contents | None,
) -> Contents:
    known_stamps, known_blobs = (unpack(known.stamps), unpack(known.blobs)) if known else ({}, {})
    stamps: dict[str, Stamp | None] = dict.fromkeys(scan.folders[prefix].files)
    blobs, permissions = {}, {}
    entries = {name: Entry(TREE, oid) for name, oid in subtrees.items()}
    for name, stamp in scan.folders[prefix].files.items():
        mode = mode_of(stamp)
        if known_stamps.get(name) == stamp:
            oid = known_blobs[name]
        elif (data := _read(f"{root}/{prefix}{name}", mode)) is not None:
            oid = repository.write_object("blob", data)
        else:
            scan.uncovered.append(prefix + name)
            continue
        blobs[name] = oid
        if is_settled(stamp, scan.started_ns):
            stamps[name] = stamp
        if stat.S_ISLNK(mode):
            entries[name] = Entry(SYMLINK, oid)
            continue
        entries[name] = Entry(EXECUTABLE if mode & stat.S_IXUSR else FILE, oid)
        if stat.S_IMODE(mode) not in _USUAL_PERMISSIONS:
            permissions[prefix + name] = stat.S_IMODE(mode)
    return Contents(
        pack(stamps), pack(blobs), subtrees, permissions, repository.write_tree(entries)
    )


def _read(path: str, mode: int) -> bytes | None:
    """None if the file is unreadable, or has become something else since the scan."""
    try:
        if stat.S_ISLNK(mode):
            return os.readlink(os.fsencode(path))
        with open(path, "rb", buffering=0, opener=_open_without_waiting) as file:
            return file.readall() if stat.S_ISREG(os.fstat(file.fileno()).st_mode) else None
    except OSError:
        return None


def _open_without_waiting(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)
