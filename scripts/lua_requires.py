"""Refuses a circle of requires among the Lua modules in a folder, by default lua/.

A require counts wherever it stands: in a function, under pcall, in a string of code, or as a look
into package.loaded. One whose name is computed is refused, since it could hide a circle.
"""

import graphlib
import itertools
import re
import sys
from collections.abc import Iterator
from pathlib import Path

COMMENT_OR_STRING = re.compile(
    r"""(?P<comment> --\[(?P<c>=*)\[ .*? \](?P=c)\] | --[^\n]* )
      | \[(?P<s>=*)\[ .*? \](?P=s)\] | "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])*'""",
    re.VERBOSE | re.DOTALL,
)
LOADER = re.compile(r"\b(?:require|package\.loaded)\b")
# What follows a loader: ("name"), ["name"], , "name") as under pcall, or a bare "name".
LITERAL = re.compile(r"""\s*[(\[,]\s*["']([\w./-]+)["']\s*[)\]]|\s*["']([\w./-]+)["']""")


def module_name(name: str) -> str:
    return name.replace("/", ".").removesuffix(".init")


def requires(source: str) -> Iterator[tuple[int, str | None]]:
    """Each require's line, and the module that it names, or None if that cannot be read."""
    texts = list(COMMENT_OR_STRING.finditer(source))
    for loader in LOADER.finditer(source):
        around = next((t for t in texts if t.start() <= loader.start() < t.end()), None)
        literal = LITERAL.match(source, loader.end())
        if not around or (literal and not around["comment"]):
            line = source.count("\n", 0, loader.start()) + 1
            yield line, module_name(literal[1] or literal[2]) if literal else None


def problems(folder: Path) -> Iterator[str]:
    places: dict[str, dict[str, str]] = {}  # by the module that requires, then the one required
    for path in sorted(folder.rglob("*.lua")):
        module = module_name(path.relative_to(folder).with_suffix("").as_posix())
        required = places.setdefault(module, {})
        for line, name in requires(path.read_text(encoding="utf-8")):
            if name is None:
                yield f"{path}:{line}: name the module that is required in one plain string"
            elif name != module:  # as where a module hands its own function to an option
                required.setdefault(name, f"{path}:{line}")
    if not places:
        yield f"{folder} holds no Lua file"
    try:
        graphlib.TopologicalSorter(places).prepare()
    except graphlib.CycleError as error:
        circle = error.args[1][::-1]
        yield "A circle of requires: " + " -> ".join(circle)
        for module, name in itertools.pairwise(circle):
            yield f"  {places[module][name]}: requires {name}"


if __name__ == "__main__":
    sys.exit("\n".join(problems(Path(sys.argv[1] if sys.argv[1:] else "lua"))) or None)
