"""Random turns and user actions between undos and redos, with every question declined.

It drives the real snapshots and the real undo logic, with no Neovim. Every line that is written
is unique and names its author, so the checks need nothing but the folder's contents:

- No line that the user wrote leaves the folder.
- Undo passes over no turn whose work is there, unless the user was asked about it.
- Undo followed by redo changes nothing.
- Undo right after a turn restores every file that was not ignored, and needs no question if the
  agent had the covered files to itself.

`WorktreeWalk` has the turns run in worktrees, which it makes, merges and discards:

- Only a merge, or its undo or redo, changes the main folder, and none that asks does.
- A merge removes no line of the user's that the agent has not removed in the worktree.
- After a merge, the main folder has each of the agent's lines that the user has not removed there.
- Undo right after a merge restores the main folder, and both redo and a new merge repeat it.
- A discarded worktree comes back with its files.
"""

import contextlib
import itertools
import os
import random
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from reprise_nvim.checkpoints.engine import Checkpoints
from reprise_nvim.checkpoints.values import Report
from reprise_nvim.review.ledger import Ledger, after, before, turn_of
from reprise_nvim.review.reverting import DECLINED, Answers, NothingToUndoError, Reverter
from review.parallel import Parallel

NAMES = ["a", "b", "c", "src/d", "src/e", "src", "api/f", "api/g", "data/h", "data/i"]
MODES = [0o600, 0o644, 0o664, 0o755]
STEPS = 9
GIT_ENV = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{who}_{what}": "u" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")},
}


class ViolationError(AssertionError):
    pass


@dataclass
class Played:
    """A turn, as seen from outside."""

    before: dict
    after: dict
    covered: set  # The changed paths that no ignore rule could be about.
    is_plain: bool  # The user saved nothing, and the agent kept to such paths.
    asked: dict = field(default_factory=dict)  # What a path held when undo last asked about it.


def user_lines(contents):
    lines = (line for _, text in contents for line in text.splitlines())
    return {line for line in lines if line.startswith("user")}


class Walk:
    def __init__(self, folder, seed):
        self.rng, self.root = random.Random(seed), Path(os.path.realpath(folder)) / "project"
        self.root.mkdir()
        self.store = Checkpoints(self.root.parent / "data").session("walk", self.root)
        self.ledger, self.turns, self.log = Ledger(), [], []
        self.numbers, self.last = itertools.count(), None
        self.brought_back = set()  # The user's lines that a turn had removed, and an undo restored.
        self.is_fresh = False  # Nothing has happened since the last turn.
        self.undos = self.questions = 0

    def run(self):
        (self.root / ".gitignore").write_text("/data\n")
        for name in self.rng.sample(NAMES, 7):
            self.write("user", name)
        for folder in ("", "api"):
            if self.rng.random() < 0.6:
                self.init(folder)
                self.commit(folder)
        self.turn()
        acts = [self.turn, self.user, self.undo, self.redo, self.undo_and_redo, self.while_away]
        for act in self.rng.choices(acts, [5, 4, 2, 1, 1, 1], k=STEPS):
            act()

    def check(self, holds, what):
        if not holds:
            raise ViolationError("\n".join([what, *self.log]))

    def files(self):
        found = {}
        for folder, folders, names in os.walk(self.root):
            folders[:] = set(folders) - {".git"}
            for name in set(names) - {".git"}:
                with open(path := f"{folder}/{name}", "rb", buffering=0) as file:
                    mode = os.fstat(file.fileno()).st_mode
                    found[path.removeprefix(f"{self.root}/")] = mode, file.read().decode()
        return found

    # What people and agents do. An action that the file system refuses is no action.

    def existing(self):
        """Often the file that was last at hand: the hard cases are several acts on one file."""
        names = sorted(self.files().keys() - {".gitignore"})
        if self.last not in names or self.rng.random() < 0.5:
            self.last = self.rng.choice(names or NAMES)
        return self.last

    def write(self, who, name=None, mode="w"):
        name = name or self.rng.choice(NAMES)
        with contextlib.suppress(OSError):
            (self.root / name).parent.mkdir(exist_ok=True)
            with open(self.root / name, mode) as file:
                file.write(f"{who} {next(self.numbers)}\n")
            self.log.append(f"  {who}: {'write' if mode == 'w' else 'append to'} {name}")
            self.last = name
            return name

    def append(self, who):
        return self.write(who, self.existing(), "a")

    def move(self, who):
        source, target = self.existing(), self.rng.choice(NAMES)
        with contextlib.suppress(OSError):
            (self.root / target).parent.mkdir(exist_ok=True)
            os.rename(self.root / source, self.root / target)
            self.log.append(f"  {who}: mv {source} {target}")
            self.last = target
            return source

    def delete(self, who):
        with contextlib.suppress(OSError):
            (path := self.root / (name := self.existing())).unlink()
            self.log.append(f"  {who}: rm {name}")
            path.parent.rmdir()
        return name

    def chmod(self, who):
        with contextlib.suppress(OSError):
            if (path := self.root / (name := self.existing())).is_file():
                path.chmod(mode := self.rng.choice(MODES))
                self.log.append(f"  {who}: chmod {mode:o} {name}")

    def ignore(self, who):
        name = self.existing() if self.rng.random() < 0.7 else self.rng.choice(["src", "data"])
        patterns = self.patterns(self.files()) ^ {f"/{name}"}
        (self.root / ".gitignore").write_text("".join(f"{each}\n" for each in sorted(patterns)))
        self.log.append(f"  {who}: ignore {sorted(patterns)}")

    def patterns(self, files):
        return set(files.get(".gitignore", (0, ""))[1].split())

    def git(self, folder, *args):
        if (self.root / folder / ".git").exists() or args[0] == "init":
            command = ["git", "-C", self.root / folder, "-c", "maintenance.auto=false", *args]
            if not subprocess.run(command, env=GIT_ENV, capture_output=True).returncode:
                self.log.append(f"  git {' '.join(args)} in {folder or '.'}")

    def init(self, folder):
        self.git(folder, "init", "--template=", "-b", "one")

    def commit(self, folder):
        self.git(folder, "add", "-A")
        self.git(folder, "commit", "-m", "work")

    def switch(self, folder):
        branch = self.rng.choice(["one", "two"])
        is_known = (self.root / folder / ".git/refs/heads" / branch).exists()
        self.git(folder, "switch", *([branch] if is_known else ["-c", branch]))

    def edit(self, who):
        acts = [self.write, self.append, self.move, self.delete, self.chmod, self.ignore]
        return self.rng.choices(acts, [3, 3, 4, 1, 1, 2.5])[0](who)

    def user(self):
        self.is_fresh, folder = False, self.rng.choice(["", "", "api"])
        acts = [
            lambda: self.edit("user"),
            lambda: self.init(folder),
            lambda: self.commit(folder),
            lambda: self.git(folder, "stash", *self.rng.choice([[], ["-u"]])),
            lambda: self.git(folder, "stash", "pop"),
            lambda: self.switch(folder),
        ]
        self.rng.choices(acts, [9, 1, 2, 1, 1, 2])[0]()

    def while_away(self):
        """The steps of this are all in `user`, but seldom come in a row."""
        self.is_fresh = False
        self.git("", "stash", "-u")
        self.undo()
        self.git("", "stash", "pop")

    def turn(self):
        run, start = str(len(self.turns)), self.files()
        self.log.append(f"turn {run}")
        watch, touched, rules = self.store.begin(before(run)), set(), self.patterns(start)
        for _ in range(self.rng.randint(1, 6)):
            chance = self.rng.random()
            if chance < 0.2 and (name := self.rng.choice([self.write, self.append])("user")):
                watch.saves.note(str(self.root / name))
            elif chance > 0.95:
                self.rng.choice([self.init, self.commit])(self.rng.choice(["", "api"]))
            else:
                touched.add(self.edit(f"agent of {run}"))
        end = self.files()
        recorded, following = self.store.finish(watch, (before(run), after(run)), Report())
        following.span.drop()
        self.ledger.turns.append(turn_of(run, run, recorded))

        def is_covered(path):
            patterns = rules if path in start else rules | self.patterns(end)
            return not any(f"/{path}/".startswith(f"{pattern}/") for pattern in patterns)

        changed = {path for path in {*start, *end} if start.get(path) != end.get(path)}
        is_inside = all(map(is_covered, (touched - {None}) | changed))
        is_plain = is_inside and not watch.saves.lines
        self.turns.append(Played(start, end, set(filter(is_covered, changed)), is_plain))
        self.is_fresh = bool(self.turns[-1].covered)
        if self.rng.random() < 0.4:
            self.rng.choice([self.undo, self.undo_and_redo])()

    # What is tested.

    def reverter(self):
        return Reverter(self.store, self.ledger, lambda: None)

    def declining(self, name, *args):
        """Return the last outcome, and the paths that it asked about."""
        act, no = getattr(self.reverter(), name), set()
        start = self.files()

        def attempt():
            """Go past the turns that were declined before, or they would end all undoing."""
            outcome = act(Answers(no=no), *args)
            if {turn.unreached for turn in outcome.passed} == {DECLINED}:
                return act(Answers(no=no, pass_over=True), *args)
            return outcome

        while (outcome := attempt()).doubts:
            self.check(self.files() == start, "files changed before a question")
            self.check(no.isdisjoint(outcome.doubts), "a question was asked twice")
            self.log.append(f"  asked: {outcome.doubts}")
            no |= outcome.doubts.keys()
        self.log.append(f"{name}{args or ''}: {outcome}")
        self.check(outcome.is_done or self.files() == start, f"{name} gave up halfway")
        return outcome, no

    def undo(self):
        start, is_fresh, self.is_fresh = self.files(), self.is_fresh, False
        first = self.rng.randrange(len(self.turns)) if self.rng.random() < 0.15 else None
        runs = None if first is None else [str(n) for n in range(first, len(self.turns))]
        try:
            outcome, asked = self.declining("undo", runs)
        except NothingToUndoError:
            self.log.append(f"undo {runs}: nothing")
            self.check_none_passed_over(first or 0, start)
            return False
        end = self.files()
        lost = user_lines(start.values()) - user_lines(end.values())
        self.check(not lost, f"undo lost {lost}")
        if not outcome.is_done:
            return False
        self.undos, self.questions = self.undos + 1, self.questions + bool(asked)
        number = int(outcome.title.split()[0])
        for played in self.turns[number : None if runs else number + 1]:
            played.asked |= {path: start[path][1] for path in outcome.left if path in start}
        self.check_none_passed_over(number + 1, end)
        written = user_lines(file for path, file in end.items() if start.get(path) != file)
        replaced = user_lines(file for path, file in start.items() if end.get(path) != file)
        self.brought_back |= written - replaced
        if is_fresh and runs is None:
            last = self.turns[-1]
            stayed = {
                p for p in last.covered - set(outcome.left) if end.get(p) != last.before.get(p)
            }
            self.check(not stayed, f"undo did not restore {stayed}")
            self.check(not (asked and last.is_plain), "a needless question")
        return True

    def check_none_passed_over(self, first, files):
        for number, played in list(enumerate(self.turns))[first:]:
            for path in played.covered & played.after.keys() & files.keys():
                text = played.after[path][1]
                is_there = f"agent of {number} " in text and files[path][1] == text
                is_known = played.asked.get(path) == text
                self.check(is_known or not is_there, f"passed over {path} of turn {number}")

    def redo(self):
        self.is_fresh = False
        if self.ledger.reverts:
            start = self.files()
            self.declining("redo")
            lost = user_lines(start.values()) - user_lines(self.files().values())
            self.check(lost <= self.brought_back, f"redo lost {lost}")

    def undo_and_redo(self):
        start = self.files()
        if self.undo():
            self.declining("redo")
            self.check(self.files() == start, "undo and redo changed something")


def lines_in(files):
    return {line for _, text in files.values() for line in text.splitlines()}


class WorktreeWalk(Walk):
    """`root` is the worktree, except while the user is `in_main`."""

    def run(self):
        self.main, self.merges = self.root, 0
        (self.root / ".gitignore").write_text("/data\n")
        self.init("")
        self.commit("")
        for name in self.rng.sample(NAMES, 7):
            self.write("user", name)
            if self.rng.random() < 0.15:
                self.commit("")
        self.begin()
        acts = [self.turn, self.user, self.merge, self.undo, self.redo, self.discard]
        for act in self.rng.choices(acts, [4, 3, 4, 2, 1, 1], k=STEPS):
            act()
        self.merge()

    @contextlib.contextmanager
    def in_main(self):
        worktree, self.root = self.root, self.main
        yield
        self.root = worktree

    def main_files(self):
        with self.in_main():
            return self.files()

    def visible(self):
        """The worktree's files that git does not ignore."""
        listed = self.both.git.at(self.root).fields("ls-files", "-zco", "--exclude-standard")
        return {name: file for name, file in self.files().items() if name in listed}

    def begin(self):
        self.log.append("new worktree")
        self.both = Parallel(self.main)
        self.root, self.store, self.ledger = self.both.top, self.both.store, self.both.ledger
        self.turns, self.rejected, self.given = [], set(), lines_in(self.files())
        self.turn()

    def reverter(self):
        return self.both.reverter

    def init(self, folder):
        super().init("")  # A repository that only the worktree has is not merged.

    def turn(self):
        start = self.main_files()
        self.is_in_turn = True
        super().turn()
        self.is_in_turn = False
        self.check(self.main_files() == start, "a turn changed the main folder")

    def user(self):
        start = self.main_files()
        with self.in_main():
            self.rng.choices([lambda: self.edit("user"), lambda: self.commit("")], [4, 1])[0]()
        self.rejected |= lines_in(start) - lines_in(self.main_files())

    def undo(self):
        if self.is_in_turn:  # It could reach the merge before the turn.
            return False
        start = self.main_files()
        with contextlib.suppress(NothingToUndoError):
            self.undos += self.declining("undo")[0].is_done
        self.check_main_lost_nothing(start, "undo")
        return False

    def redo(self):
        start = self.main_files()
        if self.ledger.reverts:
            self.declining("redo")
        self.check_main_lost_nothing(start, "redo")

    def check_main_lost_nothing(self, start, name):
        lost = user_lines(start.values()) - user_lines(self.main_files().values())
        self.check(lost <= self.given, f"{name} lost {lost} in the main folder")

    def merge(self):
        start, work = self.main_files(), self.files()
        self.given |= lines_in(work)
        result = self.both.merge()
        self.log.append(f"merge: {result}")
        self.check(self.files() == work, "a merge changed the worktree")
        if losses := result.losses:
            self.check(self.main_files() == start, "files changed before a question")
            result = self.both.answer(losses, "worktree")
        if result.conflicts:
            self.check(self.main_files() == start, "files changed before a question")
            return self.leave_to_agent(start, work, losses)
        end = self.main_files()
        lost = user_lines(start.values()) - user_lines(end.values())
        self.check(lost <= self.given - lines_in(self.visible()), f"a merge lost {lost}")
        missing = lines_in(self.visible()) - lines_in(end) - self.rejected
        self.check(not any("agent" in line for line in missing), f"a merge skipped {missing}")
        self.merges += bool(result.written)
        if result.written and self.rng.random() < 0.5:
            self.check(self.both.undo().is_done, "a needless question")
            self.check(self.main_files() == start, "undo did not take the merge back")
            self.rng.choice([self.both.redo, lambda: self.both.answer(losses, "worktree")])()
            self.check(self.main_files() == end, "the merge did not come again")

    def leave_to_agent(self, start, work, losses):
        written = self.both.answer(losses, "worktree", by_agent=True).written
        self.check(self.main_files() == start, "the conflicts reached the main folder")
        if written:
            self.check(self.both.undo().is_done and self.files() == work, "they were not undone")
            self.ledger.reverts.pop()  # A redo would bring markers, which hold up each merge.
        else:  # That cannot be undone, and is as if the agent had chosen its own side.
            self.begin()

    def discard(self):
        start, work = self.main_files(), self.visible()
        self.log.append("discard")
        self.both.discard()
        self.check(not self.root.exists() and self.main_files() == start, "a bad discard")
        if self.rng.random() < 0.3:
            return self.begin()
        self.both.make_again()
        self.check(lines_in(work) <= lines_in(self.files()), "a discard lost work")
