"""Prompts on their way to the agent."""

import re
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


def spelt_out(text: str) -> str:
    """For a title: each mention of a conversation as its words, also if an agent cut it short."""
    mention = r"@chat:([^\s#]+)#(?:[0-9a-f]{8,}|[0-9a-f]*(?=(?:…|\.\.\.)?$))"
    return re.sub(mention, lambda it: f"“{it[1].replace('-', ' ')}”", text)
