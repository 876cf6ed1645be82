"""Prompts on their way to the agent."""

from dataclasses import dataclass, field
from typing import Literal

from reprise_nvim.model.fields import Json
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

    def block(self, capabilities: Json) -> Json:
        if self.data is not None and capabilities.get("image"):
            return {"type": "image", "data": self.data, "mimeType": self.mime}
        if self.text is None:
            return {"type": "resource_link", "uri": self.uri, "name": self.label}
        if self.uri and capabilities.get("embeddedContext"):
            return {"type": "resource", "resource": {"uri": self.uri, "text": self.text}}
        source = f' ref="{self.uri}"' if self.uri else ""
        return {"type": "text", "text": f"\n\n<context{source}>\n{self.text}\n</context>"}


@dataclass
class Queued:
    text: str
    attachments: list[Attachment] = field(default_factory=list)
    run: RunId = field(default_factory=new_run_id)
    hold: Hold = ""

    def blocks(self, capabilities: Json) -> list[Json]:
        """The typed text comes first: agents find slash commands and titles there."""
        extras = [attachment.block(capabilities) for attachment in self.attachments]
        return [{"type": "text", "text": self.text}, *extras]
