"""Typed reads from an agent's JSON. A field of the wrong type counts as absent."""

import json
import math
import re
from typing import Any

Json = dict[str, Any]

LARGEST_NUMBER = 2**53

ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])")
"""A terminal's."""

_GAP = "\n[…]\n"
_CONTROL = re.compile("[\x00-\x1f\x7f]")


def scrub(value: str) -> str:
    """Join surrogate pairs and replace lone halves, which msgpack and SQLite reject."""
    if value.isascii():
        return value
    return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def text(data: Json, key: str, default: str = "") -> str:
    value = data.get(key)
    if not isinstance(value, str):
        return default
    return value if value.isascii() else scrub(value)  # spares a call for each streamed chunk


def number(data: Json, key: str) -> float | None:
    value = data.get(key)
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return value if abs(value) <= LARGEST_NUMBER and math.isfinite(value) else None


def integer(data: Json, key: str) -> int | None:
    value = number(data, key)
    return None if value is None else int(value)


def child(data: Json, *keys: str) -> Json:
    for key in keys:
        value = data.get(key)
        data = value if isinstance(value, dict) else {}
    return data


def children(data: Json, key: str) -> list[Json]:
    value = data.get(key)
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def strings(data: Json, key: str) -> list[str]:
    value = data.get(key)
    return [scrub(item) for item in value if isinstance(item, str)] if type(value) is list else []


def readable(value: object) -> str:
    """Any JSON value as text for a person."""
    if value is None or value == {}:
        return ""
    return scrub(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def one_line(value: str, limit: int = 200) -> str:
    """Text fit for a title: no line breaks, no control characters, at most `limit` long."""
    line = " ".join(_CONTROL.sub(" ", value[: limit * 8]).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def head_and_tail(text: str, length: int) -> str:
    """At most `length` characters, with a mark where the middle was."""
    if len(text) <= length:
        return text
    half = (length - len(_GAP)) // 2
    return text[:half] + _GAP + text[len(text) - half :]


def images(blocks: list[Json]) -> tuple[Json, ...]:
    kept = (block for block in blocks if text(block, "type") == "image")
    return tuple({"mime": text(each, "mimeType"), "data": text(each, "data")} for each in kept)


def content_text(block: Json) -> str:
    """An ACP content block as text. Media is named."""
    kind = text(block, "type")
    if kind == "text":
        return text(block, "text")
    if kind == "resource_link":
        return f"[@{text(block, 'name')}]({text(block, 'uri')})"
    if kind == "resource":
        resource = child(block, "resource")
        return f"[@{text(resource, 'uri')}]\n{text(resource, 'text')}".rstrip("\n")
    return f"[{text(block, 'mimeType') or kind or 'content'}]"
