"""What an agent's search may read of the history. The rest is blank, so it is not even found:
a search that only hid its excerpts would let a secret be guessed letter by letter.
"""

import functools
import os
from collections.abc import Iterator
from pathlib import Path

from reprise_nvim.checkpoints.git import run_git, split_fields
from reprise_nvim.checkpoints.values import CheckpointError
from reprise_nvim.model import entries as e
from reprise_nvim.model import recall
from reprise_nvim.model.searched import Section
from reprise_nvim.store import deltas, passages, transcripts
from reprise_nvim.store.connection import Connection
from reprise_nvim.store.passages import Source, Tier
from reprise_nvim.store.projects import main_tree, upwards


def reader() -> passages.Reader:
    """For one search."""
    return functools.lru_cache(maxsize=256)(_read)


def _read(db: Connection, session: int, key: int, tier: Tier) -> Source:
    source = passages.read(db, session, key, tier)
    if key == passages.TITLE:
        return source
    match transcripts.load_entry(db, session, key), tier:
        case (e.Plan(), _) | (e.Answer(nested=False), _) | (e.Changes(), Tier.SAID):
            return source
        case e.Prompt() as prompt, Tier.SAID:
            return Source([Section(recall.typed(prompt))], source.position)
        case e.ToolCall() as call, Tier.SAID:
            return Source([_blank(Section(call.title)), *map(Section, call.paths)], source.position)
        case e.Changes() as changes, Tier.WORK:
            return Source(list(_changed(db, session, changes)), source.position)
    return Source([], source.position)


def _changed(db: Connection, session: int, changes: e.Changes) -> Iterator[Section]:
    """Snapshots leave out ignored files, but a file may have been ignored since."""
    paths = list(deltas.changed_by_file(db, session, changes.run))
    places = db.execute(
        """SELECT DISTINCT project, tree FROM deltas JOIN sessions ON sessions.num = session
           WHERE session = ? AND run = ?""",
        (session, changes.run),
    )
    ignored = {path for tops in places for top in tops if top for path in _ignored(top, paths)}
    for path, section in zip(paths, passages.changed(db, session, changes), strict=True):
        yield _blank(section) if path in ignored else section


def _blank(section: Section) -> Section:
    """Of the same length, so that what follows stays in its passage."""
    return Section(" " * len(section.text))


def _ignored(top: str, paths: list[str]) -> Iterator[str]:
    """Each by the rules of its nearest repository. Where git fails, all count as ignored."""
    asked: dict[str, dict[str, str]] = {}
    for path in paths:
        whole = os.path.join(top, path)
        if repository := next(filter(main_tree, upwards(os.path.dirname(whole))), None):
            asked.setdefault(repository, {})[f"./{os.path.relpath(whole, repository)}"] = path
    for repository, names in asked.items():
        try:
            output = run_git(
                ["-c", "core.fsmonitor=false", "check-ignore", "--stdin", "-z"],
                git_dir=Path(repository, ".git"),
                cwd=Path(repository),
                stdin=os.fsencode("".join(f"{name}\0" for name in names)),
                user_config=True,
                exit_codes=(0, 1),
            )
            yield from (names[name] for name in split_fields(output))
        except (CheckpointError, OSError):
            yield from names.values()
