"""What is said of a session that no editor shows, and the command that says it."""

import os
import subprocess

from reprise_nvim.model.entries import Notice
from reprise_nvim.model.fields import one_line
from reprise_nvim.model.questions import Question
from reprise_nvim.sessions.session import Session


def asked(question: Question) -> str:
    """With the command or the files, which the title leaves to the lines under it."""
    call = question.call
    about = (call.command or ", ".join(call.paths)) if call else ""
    return question.title if about in question.title else f"{question.title}: {about}"


def trouble(session: Session) -> str:
    """Why the last turn did not end well."""
    notices = (each for each in session.transcript.last_turn() if isinstance(each, Notice))
    return next((each.body.head(400) for each in notices if each.severity != "info"), "")


def run(command: list[str], session: Session, news: str, detail: str) -> None:
    """Neither argument can pass for an option. The command may outlast us."""
    body = f"“{one_line(session.row.title, 80)}”" + (detail and f": {one_line(detail, 200)}")
    texts = [text.replace("\0", " ") for text in (f"reprise: {session.row.agent} {news}", body)]
    try:
        subprocess.Popen(
            [*command, *(text.encode(errors="replace") for text in texts)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=os.sep,
            env=session.environment.variables,
            start_new_session=True,
        )
    except OSError as error:
        text = f"`detached.notify` could not run {command[0]}: {error.strerror}"
        session.transcript.note("warning", text)
