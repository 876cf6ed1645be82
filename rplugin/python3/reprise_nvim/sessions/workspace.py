"""Where a session works: a folder, and the environment that goes with it."""

import os
from collections.abc import Iterable
from dataclasses import dataclass

from reprise_nvim.agent.environment import OF_THE_HOST, Environment
from reprise_nvim.model.ids import SessionId
from reprise_nvim.worktrees.worktree import around


@dataclass(frozen=True)
class Workspace:
    folder: str
    environment: Environment = OF_THE_HOST

    @property
    def exists(self) -> bool:
        return os.path.isdir(self.folder)

    @property
    def root(self) -> str:
        return os.path.realpath(self.folder)

    def holds(self, real_path: str, other_folders: Iterable[str]) -> bool:
        roots = (self.root, *map(os.path.realpath, other_folders))
        return any(os.path.commonpath((root, real_path)) == root for root in roots)


class Workspaces:
    """Where the editors stood when they asked for something. None of it is ever written down."""

    def __init__(self) -> None:
        self._latest = Workspace(os.sep)
        self._by_folder: dict[str, Workspace] = {}
        self._by_session: dict[SessionId, Workspace] = {}

    def note(self, editor: Workspace, about: SessionId | None) -> None:
        self._by_folder.pop(editor.folder, None)  # the newest comes last
        self._latest = self._by_folder[editor.folder] = editor
        if about:
            self._by_session[about] = editor

    def at(self, folder: str, session: SessionId | None = None) -> Workspace:
        """With the environment of the editor that last asked about the session.

        If that one has gone on to another project, with the one that it had in this folder. A
        worktree has the environment of the folder that it was made from.
        """
        if worktree := around(folder):
            return Workspace(folder, self.at(worktree.main, session).environment)
        editor = self._by_session.get(session, self._latest) if session else self._latest
        here = Workspace(folder, editor.environment)
        if here.holds(editor.root, ()):
            return here
        inside = (w for w in reversed(self._by_folder.values()) if here.holds(w.root, ()))
        return Workspace(
            folder, (self._by_folder.get(here.root) or next(inside, editor)).environment
        )
