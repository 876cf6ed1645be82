"""`reprise running` and `reprise stop`."""

import argparse
import time
from pathlib import Path

from reprise_nvim.cli.output import SHORT_ID, Result, tell
from reprise_nvim.hosts import control
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import Json, one_line

_UNSAVED = (
    "{id} has text that the store refuses, as on a full disk. Process {pid} stays until it can save"
    " it. :Reprise export in that session keeps a copy; `kill {pid}` loses it."
)


def run(data_dir: Path, given: argparse.Namespace) -> Result:
    if given.command == "running":
        sessions, problems = control.running(data_dir)
    else:
        sessions, problems = control.stop(data_dir, given.sessions)
    if problems and not sessions:
        raise RepriseError(" ".join(problems))
    for problem in problems:
        tell(problem)
    width = max((len(one_line(each["agent"])) for each in sessions), default=0)
    text = "".join(_lines(each, width) for each in sessions)
    unsaved = [each for each in sessions if each["state"] == "unsaved"]
    for each in unsaved:
        tell(_UNSAVED.format(id=each["id"][:SHORT_ID], pid=each["pid"]))
    done = given.command == "running" or not (problems or unsaved)
    return Result(sessions, text, done, "" if sessions else "nothing is running.")


def _lines(session: Json, agent_width: int) -> str:
    agent, title = one_line(session["agent"]).ljust(agent_width), one_line(session["title"])
    place = "detached, open in a Neovim" if session["shown"] else "detached"
    facts = [place if session["detached"] else "in a Neovim", one_line(session["cwd"])]
    if started_at := session["started_at"]:
        facts.append("{}:{:02}".format(*divmod(max(0, int(time.time() - started_at)), 60)))
    if session["doing"]:
        facts.append(session["doing"])
    head = f"{session['id'][:SHORT_ID]}  {session['state']:7}  {agent}  {title}"
    return f"{head}\n    {' · '.join(facts)}\n"
