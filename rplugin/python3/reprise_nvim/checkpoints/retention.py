"""Deletes snapshots, and the objects that only they held."""

import os
import shutil
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from reprise_nvim.checkpoints.cache import delete_cache, load_cache, save_cache, unpack
from reprise_nvim.checkpoints.repository import TRASH_SUFFIX, Repository, locked
from reprise_nvim.checkpoints.values import Limits

WARM_UP_REF = "refs/warm-up/tree"
"""Keeps the work of a warm-up from being collected before the first snapshot."""

_UNFINISHED = "collecting"  # Present from before refs are deleted until their objects are gone.


def drop_refs(store: Path, prefix: str) -> None:
    for path in _repositories(store):
        if (path / prefix).exists() or (path / _UNFINISHED).exists():
            with locked(path) as repository:
                _delete(repository, [*repository.refs(prefix), WARM_UP_REF])


def prune_store(store: Path, limits: Limits) -> None:
    for trash in store.glob(f"*{TRASH_SUFFIX}"):
        shutil.rmtree(trash, ignore_errors=True)
    times = _delete_until(store, time.time() - limits.age_days * 24 * 60 * 60)
    while times and _disk_usage(store) > limits.store_bytes:
        # Snapshots share objects, so what a deletion frees is only known afterwards.
        times = _delete_until(store, times[len(times) // 8])


def _repositories(store: Path) -> list[Path]:
    return sorted(store.glob("*.git"))


def _delete_until(store: Path, cutoff: float) -> list[float]:
    """Delete the snapshots taken up to the cutoff, and return the times of the rest, in order."""
    times = []
    for path in _repositories(store):
        with locked(path) as repository:
            refs = repository.refs()
            _delete(repository, [ref for ref, taken in refs.items() if taken <= cutoff])
        times += [taken for taken in refs.values() if taken > cutoff]
    return sorted(times)


def _delete(repository: Repository, refs: Collection[str]) -> None:
    if refs:
        repository.write_file(_UNFINISHED, b"")
    for ref in refs:
        repository.delete_ref(ref)
    if not repository.refs():
        repository.destroy()
    elif (repository.path / _UNFINISHED).exists():
        _collect_garbage(repository)
        (repository.path / _UNFINISHED).unlink()


def _collect_garbage(repository: Repository) -> None:
    cache = load_cache(repository)
    delete_cache(repository)  # If we are killed, no cache names an object that git has deleted.
    repository.git("prune", "--expire=now")
    whole = {
        prefix: contents
        for prefix, contents in cache.contents.items()
        if all(map(repository.has_object, [contents.tree, *unpack(contents.blobs).values()]))
    }
    save_cache(repository, replace(cache, contents=whole))


def _disk_usage(store: Path) -> int:
    total = 0
    for folder, _, names in os.walk(store):
        for name in names:
            with suppress(FileNotFoundError):
                total += os.lstat(f"{folder}/{name}").st_blocks * 512
    return total
