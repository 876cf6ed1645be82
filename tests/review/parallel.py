"""A worktree of a folder, with the real merge and undo, and no Neovim."""

from pathlib import Path

from reprise_nvim.checkpoints.engine import Checkpoints
from reprise_nvim.model.merges import MAIN, WHOLE
from reprise_nvim.review.ledger import Ledger
from reprise_nvim.review.merging import Merger, Wishes
from reprise_nvim.review.reverting import Answers, Reverter
from reprise_nvim.worktrees import making, removing, saving
from reprise_nvim.worktrees.git import Git
from reprise_nvim.worktrees.proposal import key_of
from support.repositories import ENV


class Parallel:
    def __init__(self, main):
        self.main, self.git, self.ledger = main, Git(main, ENV), Ledger()
        planned, held = making.plan(main.parent / "data", self.git)
        with held:
            self.worktree = making.make(planned, self.git)
        self.top = Path(self.worktree.top)
        self.store = Checkpoints(main.parent / "data").session(self.worktree.name, self.top)
        self.commit = lambda: None

    @property
    def reverter(self):
        roots = {MAIN: self.main, WHOLE: self.top}
        stores = {place: self.store.elsewhere(place, root) for place, root in roots.items()}
        return Reverter(self.store, self.ledger, self.commit, stores)

    def merge(self, **wishes):
        return Merger(self.reverter, self.worktree, self.git).merge(Wishes(**wishes))

    def resolve(self, conflicts, side):
        """As the user does: markers where there can be any, and otherwise the side."""
        return self.merge(
            choices={key_of(each): "markers" if each.has_markers else side for each in conflicts}
        )

    def answer(self, losses, side, **wishes):
        return self.merge(choices=dict.fromkeys(map(key_of, losses), side), **wishes)

    def undo(self, **answers):
        return self.reverter.undo(Answers(**answers))

    def redo(self):
        return self.reverter.redo(Answers())

    def discard(self):
        self.worktree = removing.remove(saving.save(self.worktree, self.git)[0], self.git)

    def make_again(self):
        self.worktree = making.make(self.worktree, self.git)
