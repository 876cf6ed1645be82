"""The user's command that gets a new worktree ready, shown in the transcript as it runs."""

import asyncio
import codecs
import shlex

from reprise_nvim.agent.process import Spawner
from reprise_nvim.model.entries import ToolCall
from reprise_nvim.sessions.requests.terminals import Display
from reprise_nvim.sessions.session import Session
from reprise_nvim.worktrees.worktree import Worktree

GLANCE_SECONDS = 0.1


async def run(
    session: Session, worktree: Worktree, command: list[str], spawner: Spawner
) -> str | None:
    """Return how it failed. It is stopped by a cancel, and when its draft is left."""
    line, transcript = shlex.join(command), session.transcript
    call = ToolCall(title=line, command=line, action="execute", status="in_progress")
    display = Display(session.record, lambda: None, call.body, call=transcript.add(call))
    decode = codecs.getincrementaldecoder("utf-8")("replace").decode
    env = {"REPRISE_MAIN_FOLDER": worktree.main, "REPRISE_WORKTREE": worktree.name}
    try:
        child = await spawner.spawn(
            command,
            worktree.top,
            env,
            lambda _, data: display.show(decode(data)),
            interactive=False,
        )
    except (OSError, ValueError) as error:
        transcript.give_up_on([call], "failed")
        return f"The worktree's setup cannot be run ({error})"
    try:
        while not (child.ended.done() or session.forgotten):
            await asyncio.wait((child.ended,), timeout=GLANCE_SECONDS)
    finally:
        if not child.ended.done():
            transcript.give_up_on([call], "cancelled")
            child.stop()
            await asyncio.wait((child.ended,))
    code = call.exit_code = child.ended.result()
    transcript.give_up_on([call], "failed" if code else "completed")
    return f"The worktree's setup failed with exit code {code}" if code else None
