"""Has git merge three trees of one repository. That writes objects, and nothing else."""

import itertools
import re
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from reprise_nvim.checkpoints.repository import SYMLINK, Entry
from reprise_nvim.worktrees import trees
from reprise_nvim.worktrees.git import Git, WorktreeError
from reprise_nvim.worktrees.trees import edits_between, renames_between, with_entries
from reprise_nvim.worktrees.worktree import is_under

OLDEST_GIT = (2, 39)  # for `merge-tree --stdin`

MARKER = re.compile(rb"^(?:<{7,} main folder|>{7,} worktree)", re.MULTILINE)
SET_ASIDE = ("~main", "~worktree")
"""What ends a file's name, where the other side has something else by that name."""

_BASE, _MAIN, _WORKTREE = 1, 2, 3
_LONG_MARKER = 10
_LIKE_A_MARKER = re.compile(rb"^(?:(=+)\r?$|(\|+) |(<+) main folder|(>+) worktree)", re.MULTILINE)
_BY_KIND = {
    "file/directory": "a file on one side, a folder on the other",
    "distinct modes": "a file on one side, a symlink on the other",
    "rename/rename": "renamed differently on each side",
    "rename/delete": "renamed on one side, deleted on the other",
    "rename involved in collision": "renamed to a name that is taken",
    "binary": "both changed this binary file",
}


@dataclass(frozen=True)
class Conflict:
    path: str
    why: str
    has_markers: bool = False  # If not, one side has to be taken whole.
    reach: frozenset[str] = frozenset()  # The paths that go together, with all below them.

    def reaches(self, path: str) -> bool:
        return any(is_under(path, each) for each in self.reach)


@dataclass(frozen=True)
class Merged:
    tree: str
    conflicts: list[Conflict]
    commits: tuple[str, str]  # Of the main folder's side, and of the worktree's.


@dataclass
class _Output:
    tree: str
    stages: dict[str, dict[int, Entry]] = field(default_factory=dict)
    messages: list[tuple[list[str], str]] = field(default_factory=list)  # The paths, and the kind.


def require_git(git: Git) -> None:
    said = git.line("version")
    if tuple(map(int, re.findall(r"\d+", said)[:2])) < OLDEST_GIT:
        oldest = ".".join(map(str, OLDEST_GIT))
        raise WorktreeError(
            f"A merge needs git {oldest} or newer, and this is {said}. "
            ":Reprise merge branch NAME works without."
        )


def merge(git: Git, base: str, main: str, worktree: str) -> Merged:
    commits = _commits(git, base, main, worktree)
    output = _run(git, commits)
    if not output.stages:
        return Merged(output.tree, [], commits)
    tree, marked = _labelled(git, output, main, commits)
    renames = [pair for side in (main, worktree) for pair in renames_between(git, base, side)]
    conflicts = []
    for paths, kinds in _groups(output):
        names = [_named(path, commits) for path in paths]
        plain = [re.sub(f"~({'|'.join(commits)}).*", "", path) for path in paths]
        stages = output.stages.get(paths[0], {})
        if len(paths) == 1 and kinds == {"contents"} and paths[0] in marked:
            why = "both changed the same lines" if _BASE in stages else "both added it"
            conflicts.append(Conflict(paths[0], why, True, frozenset(paths)))
        else:
            moved = (pair for pair in renames if any(is_under(a, b) for a in pair for b in plain))
            reach = frozenset(itertools.chain(names, plain, *moved))
            conflicts.append(Conflict(plain[0], _explain(kinds, stages), False, reach))
    return Merged(tree, conflicts, commits)


def overlaid(git: Git, base: str, under: str, over: str) -> str:
    """A merge in which `over` wins each conflict: in a text, only those lines."""
    output = _run(git, _commits(git, base, under, over))
    if not output.stages:
        return output.tree
    winners, settled = trees.entries(git, over), dict[str, Entry | None]()
    for paths, kinds in _groups(output):
        settled |= {path: winners.get(path) for path in paths}
        stages = output.stages.get(paths[0], {})
        if len(paths) == 1 and kinds == {"contents"} and stages[_WORKTREE].mode != SYMLINK:
            texts = _texts(git, stages)
            if not any(b"\0" in text for text in texts):
                text = _merge_texts(git, texts, "--theirs")
                settled[paths[0]] = trees.with_text(git, stages[_WORKTREE], text)
    return with_entries(git, output.tree, settled)


def _commits(git: Git, base: str, main: str, worktree: str) -> tuple[str, str]:
    root = git.commit(base, [], "The base")
    return git.commit(main, [root], "Main folder"), git.commit(worktree, [root], "Worktree")


def _texts(git: Git, stages: dict[int, Entry]) -> list[bytes]:
    return [trees.text(git, stages.get(stage)) for stage in (_MAIN, _BASE, _WORKTREE)]


def _merge_texts(git: Git, texts: Sequence[bytes], flag: str) -> bytes:
    with tempfile.TemporaryDirectory(prefix="reprise-") as scratch:
        files = [Path(scratch, name) for name in ("main folder", "base", "worktree")]
        for file, text in zip(files, texts, strict=True):
            file.write_bytes(text)
        labels = [word for file in files for word in ("-L", file.name)]
        git.run("merge-file", flag, *labels, *map(str, files), may_fail=True)  # as conflicts do
        return files[0].read_bytes()


def _unambiguous(git: Git, marked: bytes, stages: dict[int, Entry]) -> bytes:
    """With longer markers if a side has a line like one, such as a heading's `=======`."""
    texts = _texts(git, stages)
    taken = {len(b"".join(runs)) for text in texts for runs in _LIKE_A_MARKER.findall(text)}
    opening = re.search(rb"^(<+) main folder", marked, re.MULTILINE)
    if not opening or len(opening[1]) not in taken:
        return marked
    size = next(size for size in itertools.count(_LONG_MARKER) if size not in taken)
    again = _merge_texts(git, texts, f"--marker-size={size}")
    return again if again != texts[0] else marked


def _run(git: Git, commits: tuple[str, str]) -> _Output:
    # New files do not follow a renamed folder: that would be a guess.
    command = ("-c", "merge.directoryRenames=false", "merge-tree", "--stdin", "-z")
    fields = iter(git.fields(*command, stdin=f"{' '.join(commits)}\n".encode())[1:])
    output = _Output(next(fields))
    for row in itertools.takewhile(bool, fields):
        entry, _, path = row.partition("\t")
        mode, oid, stage = entry.split()
        output.stages.setdefault(path, {})[int(stage)] = Entry(mode, oid)
    for count in itertools.takewhile(bool, fields):
        *paths, kind, _ = itertools.islice(fields, int(count) + 2)
        if found := re.fullmatch(r"CONFLICT ?\((.*)\)", kind):
            output.messages.append((paths, found[1]))
    return output


def _groups(output: _Output) -> Iterator[tuple[list[str], set[str]]]:
    """Git can say several things about one conflict, each of some of its paths."""
    groups: list[tuple[list[str], set[str]]] = []
    for paths, kind in [*output.messages, *(([path], "") for path in output.stages)]:
        related = [group for group in groups if not set(paths).isdisjoint(group[0])]
        groups = [group for group in groups if group not in related]
        every = [path for group in related for path in group[0]] + paths
        kinds = {kind, *(each for group in related for each in group[1])} - {""}
        groups.append((list(dict.fromkeys(every)), kinds))
    yield from sorted(groups, key=lambda group: group[0])


def _explain(kinds: set[str], stages: dict[int, Entry]) -> str:
    if why := next((why for kind, why in _BY_KIND.items() if kind in kinds), None):
        return why
    if _MAIN not in stages:
        return "deleted in main, changed in worktree"
    if _WORKTREE not in stages:
        return "changed in main, deleted in worktree"
    if stages[_MAIN].mode == SYMLINK:
        return "both changed this symlink"
    return "the modes differ" if stages[_MAIN].mode != stages[_WORKTREE].mode else "both changed it"


def _labelled(
    git: Git, output: _Output, main: str, commits: tuple[str, str]
) -> tuple[str, set[str]]:
    """Git calls the sides by their commits, in markers and names. Also what has markers."""
    entries: dict[str, Entry | None] = {}
    marked = set()
    for path, (_, entry) in edits_between(git, main, output.tree).items():
        if not (entry and path in output.stages):
            continue
        was = text = git.run("cat-file", "blob", entry.oid)
        for commit, label in zip(commits, (b"main folder", b"worktree"), strict=True):
            text = text.replace(commit.encode(), label)
        if text != was:
            marked.add(path)
            entry = trees.with_text(git, entry, _unambiguous(git, text, output.stages[path]))
        entries |= {path: None, _named(path, commits): entry}
    return with_entries(git, output.tree, entries), marked


def _named(path: str, commits: tuple[str, str]) -> str:
    for commit, ending in zip(commits, SET_ASIDE, strict=True):
        path = path.replace(f"~{commit}", ending)
    return path
