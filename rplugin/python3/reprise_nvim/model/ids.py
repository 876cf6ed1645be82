"""The three kinds of id. Only the agent's own ever goes on the wire."""

import uuid
from typing import NewType

SessionId = NewType("SessionId", str)
"""Names a history row."""

RunId = NewType("RunId", str)
"""Labels one turn, from the moment its prompt is queued."""

ProviderSessionId = NewType("ProviderSessionId", str)
"""The agent's name for a conversation."""


def new_session_id() -> SessionId:
    return SessionId(uuid.uuid4().hex)


def new_run_id() -> RunId:
    return RunId(uuid.uuid4().hex)
