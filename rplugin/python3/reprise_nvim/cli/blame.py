"""`reprise blame`."""

import argparse
import os
import re
from pathlib import Path

from reprise_nvim.cli import opening
from reprise_nvim.cli.output import SHORT_ID, Result, day
from reprise_nvim.history import blame
from reprise_nvim.model import documents
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import Json, one_line
from reprise_nvim.store import deltas


def run(data_dir: Path, given: argparse.Namespace) -> Result:
    name, line = _file_and_line(given.file)
    path = os.path.abspath(name)
    if given.sessions:
        if line is not None:
            raise RepriseError("--sessions takes a file without a line.")
        return _conversations(data_dir, path)
    lines = _read(name)
    if line is not None and not 1 <= line <= len(lines):
        raise RepriseError(f"{name} has {len(lines)} line(s), so it has no line {line}.")
    with opening.reading(data_dir, os.path.dirname(path)) as db:
        origins = blame.origins(db, path, lines)
    if line is None:
        found, what = any(origins), "a line of it"
        data: object = list(map(_data, origins))
        text = _annotated(lines, origins) if found else ""
    else:
        origin = origins[line - 1]
        found, what, data = origin is not None, "that line", _data(origin)
        text = f"{_label(origin)}\n\n{origin.prompt.rstrip()}\n" if origin else ""
    why = opening.or_no_store(data_dir, f"no turn is known to have written {what}.")
    return Result(data, text, found, "" if found else why)


def _conversations(data_dir: Path, path: str) -> Result:
    with opening.reading(data_dir, os.path.dirname(path)) as db:
        found = blame.conversations(db, path)
    data, text = [], ""
    for each in found:
        row = each.row
        data.append({**documents.describe(row), "turns": list(map(_data, each.turns))})
        text += f"{row.id[:SHORT_ID]}  {day(each.turns[-1].time)}  {one_line(row.agent)}  "
        text += f"{one_line(row.title)}\n"
        text += "".join(f"    turn {o.turn}: {one_line(o.prompt, 100)}\n" for o in each.turns)
    why = opening.or_no_store(data_dir, f"no conversation is known to have changed {path}.")
    return Result(data, text, bool(found), "" if found else why)


def _file_and_line(argument: str) -> tuple[str, int | None]:
    """Also `FILE:4:9:`, as compilers print it. A file whose own name ends like that wins."""
    readings: list[tuple[str, int | None]] = [(argument, None)]
    for column in ("", ":[0-9]+"):
        if parts := re.fullmatch(f"(.+):([0-9]{{1,9}}){column}:?", argument, re.DOTALL):
            readings.append((parts[1], int(parts[2])))
    return next((each for each in readings if os.path.lexists(each[0])), readings[-1])


def _read(name: str) -> list[str]:
    if not os.path.isfile(name):
        raise RepriseError(f"{name} is not a file." if os.path.exists(name) else f"no file {name}")
    if (lines := blame.read_lines(name)) is None:
        most = deltas.MOST_FILE_BYTES // 2**20
        raise RepriseError(f"{name} is not a readable text file of at most {most} MB.")
    return lines


def _data(origin: blame.Origin | None) -> Json | None:
    """As Lua's blame() gives it."""
    if origin is None:
        return None
    names = ("session", "turn", "prompt", "agent")
    return {name: getattr(origin, name) for name in names} | {"time": int(origin.time)}


def _label(origin: blame.Origin) -> str:
    agent = one_line(origin.agent, 20)
    return f"{origin.session[:SHORT_ID]}  {day(origin.time)}  {agent}  turn {origin.turn}"


def _annotated(lines: list[str], origins: list[blame.Origin | None]) -> str:
    """A narrow margin that names a turn where its lines begin, and then what each turn was."""
    turns = sorted(dict.fromkeys(filter(None, origins)), key=lambda each: (each.time, each.turn))
    names = {each: f"{each.session[:SHORT_ID]} turn {each.turn}" for each in turns}
    width, digits, text = max(map(len, names.values())), len(str(len(lines))), ""
    for index, (line, origin) in enumerate(zip(lines, origins, strict=True)):
        name = names[origin] if origin and (not index or origin != origins[index - 1]) else ""
        text += f"{name:>{width}} {'|' if origin else ' '} {index + 1:{digits}}  {line}\n"
    agents = {each: one_line(each.agent, 20) for each in turns}
    room = max(map(len, agents.values()))
    legend = (
        f"{name:>{width}}  {day(each.time)}  {agents[each]:{room}}  {one_line(each.prompt, 60)}\n"
        for each, name in names.items()
    )
    return f"{text}\n{''.join(legend)}"
