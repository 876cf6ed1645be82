"""What goes over a host's socket: msgpack pairs of a kind and a body.

These kinds work between any two versions. They may gain fields, and must not change otherwise.

    to a host    hello    {"version", "socket"}: the caller's, if it is a host too
                 stop     the ids of sessions
    from a host  list     {"version", "alone", "sessions"}: after a hello, and at each change
                 stopped  nil, after a list, once those sessions are let go or prove to be `unsaved`

Hosts of one version also exchange `intent` and `events`. An unknown kind is passed over.
"""

import dataclasses
from dataclasses import dataclass
from typing import cast

import msgpack

from reprise_nvim.model.fields import Json
from reprise_nvim.model.ids import SessionId


@dataclass
class Held:
    """A session in a host's list."""

    id: SessionId
    agent: str
    title: str
    cwd: str
    state: str  # waiting, running, idle, or unsaved: at rest, with text that the store refuses
    shown: bool  # by any editor
    doing: str | None = None  # or what it asks
    started_at: float | None = None


@dataclass
class Listing:
    version: str
    alone: bool  # its own Neovim has gone
    sessions: list[Held]

    @classmethod
    def read(cls, body: Json) -> "Listing":
        known = [field.name for field in dataclasses.fields(Held)]
        held = [Held(**{k: each[k] for k in known if k in each}) for each in body["sessions"]]
        return cls(body["version"], body["alone"], held)


def pack(kind: str, body: object = None) -> bytes:
    return cast(bytes, msgpack.packb((kind, body), default=vars, unicode_errors="replace"))


def unpacker() -> msgpack.Unpacker:
    return msgpack.Unpacker(max_buffer_size=0, strict_map_key=False, unicode_errors="replace")
