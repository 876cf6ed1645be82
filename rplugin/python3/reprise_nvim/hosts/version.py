"""Keeps a host on the code that it started with, when the plugin is updated under it."""

import functools
import hashlib
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType

PACKAGE = Path(__file__).parents[1]


@functools.cache
def pin() -> str:
    """Keep the source of each module that is yet to be imported, and return a digest of all.

    A release number would not do: most users follow a branch.
    """
    digest, kept = hashlib.sha256(), {}
    for folder, folders, files in os.walk(PACKAGE):
        folders[:] = sorted(name for name in folders if name not in ("runtime", "__pycache__"))
        package = PACKAGE.name + folder.removeprefix(str(PACKAGE)).replace(os.sep, ".")
        for file in sorted(name for name in files if name.endswith(".py")):
            name, path = f"{package}.{file[:-3]}".removesuffix(".__init__"), f"{folder}/{file}"
            source = _read(path)
            digest.update(source)
            if name not in sys.modules:
                kept[name] = _Loader(name, path, source)
    sys.meta_path.insert(0, _Finder(kept))
    return digest.hexdigest()[:12]


def _read(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except OSError:
        return b""


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, source: bytes) -> None:
        super().__init__(name, path)
        self._source = source

    def get_code(self, fullname: str | None) -> CodeType | None:
        if _read(self.path) == self._source:  # its cached bytecode will do
            return super().get_code(self.name)
        return compile(self._source, self.path, "exec", dont_inherit=True)


class _Finder:
    def __init__(self, kept: dict[str, _Loader]) -> None:
        self._kept = kept

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        loader = self._kept.get(name)
        return spec_from_file_location(name, loader.path, loader=loader) if loader else None
