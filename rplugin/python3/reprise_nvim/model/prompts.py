"""Prompts on their way to the agent."""

from dataclasses import dataclass, field
from typing import Literal

from reprise_nvim.model.ids import RunId, new_run_id

Hold = Literal["", "failure", "user"]
"""Why a queued prompt waits: until the session works again, or until the user says so."""


@dataclass(frozen=True)
class Attachment:
    """Text, an image (`data` in base64), or with neither a link to `uri`."""

    label: str
    uri: str = ""
    text: str | None = None
    data: str | None = None
    mime: str = ""


@dataclass
class Queued:
    text: str
    attachments: list[Attachment] = field(default_factory=list)
    run: RunId = field(default_factory=new_run_id)
    hold: Hold = ""
