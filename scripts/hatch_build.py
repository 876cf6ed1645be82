"""Adds help tags to the wheel, since no plugin manager will run :helptags on it."""

import re
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

TAG = re.compile(r"(?<!\S)\*([^\s*|]+)\*(?!\S)")
# From a line that ends in ">" or ">lang", up to the next line that is not indented.
EXAMPLE = re.compile(r"(?<!\S)>[a-z0-9]*\n(?:[ \t].*\n|\n)*")


def help_tags(doc: Path) -> str:
    """What :helptags would write, with no need for a Neovim where the wheel is built."""
    lines = []
    for page in doc.glob("*.txt"):
        for tag in TAG.findall(EXAMPLE.sub("\n", page.read_text(encoding="utf-8"))):
            pattern = re.sub(r"[\\/]", r"\\\g<0>", tag)
            lines.append(f"{tag}\t{page.name}\t/*{pattern}*\n")
    return "".join(sorted(lines))


class HelpTagsHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.scratch = tempfile.TemporaryDirectory()
        tags = Path(self.scratch.name, "tags")
        tags.write_text(help_tags(Path(self.root, "doc")), encoding="utf-8")
        build_data["force_include"][str(tags)] = "reprise_nvim/runtime/doc/tags"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
