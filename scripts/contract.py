"""Writes the contract between the host and Lua as LuaCATS types, for `make lint` to hold Lua to."""

import dataclasses
import inspect
import json
import sys
import types
import typing
from pathlib import Path
from typing import Any

from reprise_nvim import contract
from reprise_nvim.editor.dispatcher import INTENTS

SCALARS = {str: "string", bytes: "string", int: "integer", float: "number", bool: "boolean"}


class Types:
    def __init__(self) -> None:
        self.classes: dict[str, list[str]] = {}

    def of(self, hint: Any) -> str:
        origin, parts = typing.get_origin(hint), typing.get_args(hint)
        if isinstance(hint, typing.NewType):
            return self.of(hint.__supertype__)
        if origin is typing.Literal:
            return "|".join(map(json.dumps, parts))
        if origin in (typing.Union, types.UnionType):
            return "|".join(map(self.of, parts))
        if origin is list:
            return f"({self.of(parts[0])})[]"
        if origin in (dict, tuple):
            return "table"
        if dataclasses.is_dataclass(hint) and isinstance(hint, type):
            optional = {
                f.name for f in dataclasses.fields(hint) if f.default != dataclasses.MISSING
            }
            return self.declare(hint.__name__, typing.get_type_hints(hint), optional)
        return "nil" if hint is types.NoneType else SCALARS[hint]

    def declare(self, name: str, hints: dict[str, Any], optional: set[str]) -> str:
        self.classes[f"reprise.{name}"] = [
            f"{field}{'?' * (field in optional or types.NoneType in typing.get_args(hint))} "
            + self.of(hint)
            for field, hint in hints.items()
        ]
        return f"reprise.{name}"

    def signature(self, kind: str, name: str, function: Any) -> tuple[str, str]:
        """The types of a message's arguments and of its result."""
        hints = typing.get_type_hints(function)
        result = self.of(hints.pop("return"))
        hints.pop("client", None)
        return self.declare(f"{kind}.{name}", hints, set()) + "?" * (not hints), result


def members(protocol: type) -> dict[str, Any]:
    found = inspect.getmembers(protocol, inspect.isfunction)
    return {name: function for name, function in found if not name.startswith("_")}


def lua_types() -> str:
    lua, shapes = Types(), dict[str, list[str]]()
    for kind, messages, shape in (
        (
            "Intents",
            {name: intent.run for name, intent in INTENTS.items()},
            "fun(arguments: {}, on_result?: (fun(result: {})), on_failure?: reprise.OnFailure)",
        ),
        ("Events", members(contract.Events), "fun(event: {}, session: reprise.Session)"),
        ("Procedures", members(contract.Procedures), "fun(arguments: {}, done: fun(result: {}))"),
    ):
        shapes[f"reprise.{kind}"] = [
            f"{name} {shape.format(*lua.signature(kind, name, function))}"
            for name, function in messages.items()
        ]
    lines = ["---@meta", "-- Written by scripts/contract.py, from the host's signatures."]
    for name, fields in (lua.classes | shapes).items():
        lines += ["", f"---@class (exact) {name}", *(f"---@field {field}" for field in fields)]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(lua_types(), encoding="utf-8")
