"""`reprise running` and `reprise stop`."""

import argparse
import time
from pathlib import Path

from reprise_nvim.cli.output import SHORT_ID, Result, tell
from reprise_nvim.hosts import control
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import Json, one_line


def run(data_dir: Path, given: argparse.Namespace) -> Result:
    if given.command == "running":
        sessions, problems = control.running(data_dir)
    else:
        sessions, problems = control.stop(data_dir, given.sessions)
        sessions = [each | {"state": "stopped", "doing": None} for each in sessions]
    if problems and not sessions:
        raise RepriseError(" ".join(problems))
    for problem in problems:
        tell(problem)
    width = max((len(one_line(each["agent"])) for each in sessions), default=0)
    text = "".join(_lines(each, width) for each in sessions)
    return Result(sessions, text, remark="" if sessions else "nothing is running.")


def _lines(session: Json, agent_width: int) -> str:
    agent, title = one_line(session["agent"]).ljust(agent_width), one_line(session["title"])
    facts = ["detached" if session["detached"] else "in a Neovim", one_line(session["cwd"])]
    if started_at := session["started_at"]:
        facts.append("{}:{:02}".format(*divmod(max(0, int(time.time() - started_at)), 60)))
    if session["doing"]:
        facts.append(session["doing"])
    head = f"{session['id'][:SHORT_ID]}  {session['state']:7}  {agent}  {title}"
    return f"{head}\n    {' · '.join(facts)}\n"
