"""Finds a stored session's turns without reading the rest of it."""

from reprise_nvim.model.entries import Changes, Prompt
from reprise_nvim.model.work import turn_run
from reprise_nvim.store import transcripts
from reprise_nvim.store.connection import Connection
from reprise_nvim.store.schema import is_kind

_PROMPTS = f"entries INDEXED BY prompts_in_order WHERE {is_kind('prompt')} AND session = ?"
_ENTRY = "CAST(data AS BLOB), key, position"


def prompt_of(db: Connection, session: int, run: str, listed_at: int) -> Prompt | None:
    """The prompt behind the run whose changes are listed at this position."""
    query = f"SELECT {_ENTRY} FROM {_PROMPTS} AND position < ? ORDER BY position DESC"
    prompts = (transcripts.unpack(*found) for found in db.execute(query, (session, listed_at)))
    return next((p for p in prompts if isinstance(p, Prompt) and p.run == turn_run(run)), None)


def prompt_after(db: Connection, session: int, position: int) -> Prompt | None:
    query = f"SELECT {_ENTRY} FROM {_PROMPTS} AND position > ? ORDER BY position LIMIT 1"
    found = db.execute(query, (session, position)).fetchone()
    prompt = transcripts.unpack(*found) if found else None
    return prompt if isinstance(prompt, Prompt) else None


def end_of(db: Connection, session: int, prompt: Prompt) -> int | None:
    """Where its turn ends, which takes in the prompts that steered it. None if it is the last."""
    query = f"""SELECT {_ENTRY} FROM entries WHERE session = ? AND position > ?
                AND {is_kind("changes")} ORDER BY position LIMIT 1"""
    found = db.execute(query, (session, prompt.position)).fetchone()
    listed = transcripts.unpack(*found) if found else None
    is_own = isinstance(listed, Changes) and turn_run(listed.run) == prompt.run
    following = prompt_after(db, session, (listed if listed and is_own else prompt).position)
    return following.position if following else None


def number_at(db: Connection, session: int, position: int) -> int:
    """The number, from 1, of the turn that holds this position."""
    query = f"SELECT count(*) FROM {_PROMPTS} AND position <= ?"
    count: int = db.execute(query, (session, position)).fetchone()[0]
    return count
