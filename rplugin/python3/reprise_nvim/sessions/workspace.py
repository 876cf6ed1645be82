"""Where a session works."""

import os
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Workspace:
    folder: str

    @property
    def exists(self) -> bool:
        return os.path.isdir(self.folder)

    @property
    def root(self) -> str:
        return os.path.realpath(self.folder)

    def holds(self, real_path: str, other_folders: Iterable[str]) -> bool:
        roots = (self.root, *map(os.path.realpath, other_folders))
        return any(os.path.commonpath((root, real_path)) == root for root in roots)
