"""`reprise search`."""

import argparse
import math
import os
from pathlib import Path

from reprise_nvim.cli import opening
from reprise_nvim.cli.arguments import SHOWN
from reprise_nvim.cli.output import SHORT_ID, Result, day
from reprise_nvim.model.fields import one_line, scrub
from reprise_nvim.store import listing


def run(data_dir: Path, given: argparse.Namespace) -> Result:
    query = scrub(" ".join(given.words))
    cwd = None if given.all else given.project or os.getcwd()
    capped = not (given.limit or given.json)
    limit = SHOWN + 1 if capped else given.limit
    agent = given.agent and scrub(given.agent)
    with opening.reading(data_dir, cwd, math.inf if query.strip() else 0) as db:
        found = listing.find(db, listing.Filter(query, cwd, agent, archived=None, limit=limit))
    if not found:
        why = "no session matches" + (" in this project. --all searches every one." if cwd else ".")
        return Result([], "", found=False, remark=opening.or_no_store(data_dir, why))
    if given.json:  # Lua's rows have no nil fields
        from reprise_nvim.history.found import describe

        described = (vars(describe(each, query)).items() for each in found)
        return Result([{k: v for k, v in row if v is not None} for row in described], "")
    remark = "these may have only some of the words, the best first." * bool(found[0].partial)
    if capped and len(found) > SHOWN:
        found, remark = found[:SHOWN], f"these are the first {SHOWN}. --limit shows more."
    width = max(len(one_line(each.row.agent)) for each in found)
    mixed = not found[0].partial
    text = "".join(_lines(each, width, with_folder=given.all, mixed=mixed) for each in found)
    return Result(None, text, remark=remark)


def _lines(found: listing.Found, agent_width: int, *, with_folder: bool, mixed: bool) -> str:
    row = found.row
    agent, folder = one_line(row.agent).ljust(agent_width), f"  ({one_line(row.cwd)})" * with_folder
    head = f"{row.id[:SHORT_ID]}  {day(row.updated_at)}  {agent}  {one_line(row.title)}{folder}\n"
    where = f"turn {found.turn}" + " (some of the words)" * bool(found.partial and mixed)
    return head + (f"    {where}: {found.excerpt}\n" if found.turn else "")
