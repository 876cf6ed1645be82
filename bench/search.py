"""Times the picker's queries on big stores. Exits with 1 if a p95 is over the target.

Run: .venv/bin/python bench/search.py [SESSIONS:MEGABYTES ...]
"""

import asyncio
import contextlib
import itertools
import random
import statistics
import string
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "rplugin/python3"))

from reprise_nvim.model.entries import Answer, Body, Entry, Prompt, ToolCall
from reprise_nvim.model.ids import ProviderSessionId, SessionId, new_session_id
from reprise_nvim.model.rows import Row
from reprise_nvim.store import deleting, listing, rows, search, transcripts
from reprise_nvim.store.connection import Connection, connect, transaction
from reprise_nvim.store.database import Database
from reprise_nvim.store.files import FILE_NAME
from reprise_nvim.store.upkeep import Upkeep

SIZES = ("10000:100", "100000:100", "100:100")
TARGET_MS = 50
PICKER_ROWS = 60
TURN_BYTES = 2500
WORK_SHARE = 0.6
RARE_WORD = "zyzzyva"
"""In one answer of one session in a thousand, the oldest among them."""

COMMON = (
    "the to a of and in is that it for this with file test function return error value change "
    'config request session buffer update c++ foo_bar("x") -> self.name 数据库连接 测试失败'
)
TYPED = (
    "the function",
    "session error update config",
    f"the {RARE_WORD}",
    'foo_bar("x")',
    "c++",
    "数据库",
    "src/buffer.py",
    "nosuchword",
    "->",
    "=>>",
)
QUESTION = "why did we change the {} to {} in the {} buffer?"


class Prose:
    """Seeded text whose words have the frequencies of natural language (Zipf's law)."""

    def __init__(self) -> None:
        self._random = random.Random(1)
        self.vocabulary = COMMON.split() + [
            "".join(self._random.choices(string.ascii_lowercase, k=self._random.randint(3, 10)))
            for _ in range(50_000)
        ]
        weights = [1 / rank for rank in range(1, len(self.vocabulary) + 1)]
        self._text = " ".join(self._random.choices(self.vocabulary, weights, k=1_000_000))

    def text(self, length: int) -> str:
        start = self._text.index(" ", self._random.randrange(len(self._text) - length - 50)) + 1
        return self._text[start : self._text.index(" ", start + length)]

    def work(self, size: int) -> list[ToolCall]:
        lines = "".join(f"{self.text(60)}\n" for _ in range(size // 2 // 64))
        diff = {"path": "src/new.py", "old": None, "new": lines}
        return [
            ToolCall(
                title="make", action="execute", status="completed", texts=[self.text(size // 2)]
            ),
            ToolCall(title="Write", action="edit", status="completed", diffs=[diff]),
        ]

    def turn(self, number: int, size: int) -> list[Entry]:
        """A prompt, a tool call and an answer, with about `size` characters of searched text."""
        path = f"src/{self._random.choice(self.vocabulary[:2000])}.py"
        return [
            Prompt(body=Body(self.text(size // 10)), run=f"run-{number}", outcome="end_turn"),
            ToolCall(
                ref=f"call-{number}",
                title=f"Read {path}",
                action="read",
                status="completed",
                locations=[{"path": path, "line": None}],
                texts=[self.text(100)],
            ),
            Answer(body=Body(self.text(size * 9 // 10))),
        ]


def build_store(
    data_dir: Path,
    sessions: int,
    megabytes: float,
    cwd: str,
    agent: str = "demo",
    work: float = 0,
) -> list[SessionId]:
    """Add indexed sessions that share `megabytes` of text. Return their ids, oldest first.

    `work` is the part of it that is, in equal shares, commands' output and changed lines.
    """
    prose, ids = Prose(), []
    size = int(megabytes * 1e6 / sessions)
    turns = max(1, int(size * (1 - work)) // TURN_BYTES)
    worked = int(size * work / turns)
    with _writing(data_dir) as db:
        for number in range(sessions):
            entries = []
            for turn in range(turns):
                *asked, answer = prose.turn(turn, size // turns - worked)
                entries += [*asked, *(prose.work(worked) if worked else []), answer]
            if number % 1000 == 0:
                entries[-1].body.append(f" {RARE_WORD}")
            row = _row(agent, cwd, prose.text(30), time.time() - 60 * (sessions - number))
            _save(db, row, entries)
            ids.append(row.id)
    return ids


def build_session(
    data_dir: Path, turns: int, cwd: str, agent: str = "demo", turn_bytes: int = 600
) -> SessionId:
    """Add one indexed session, the newest, whose every turn has a tool call."""
    prose, row = Prose(), _row(agent, cwd, f"{turns} turns", time.time())
    with _writing(data_dir) as db:
        _save(db, row, [each for turn in range(turns) for each in prose.turn(turn, turn_bytes)])
    return row.id


@contextlib.contextmanager
def _writing(data_dir: Path) -> Iterator[Connection]:
    with contextlib.closing(connect(data_dir / FILE_NAME)) as db:
        with transaction(db):
            yield db
        while search.behind(db):
            with transaction(db):
                search.catch_up(db)


def _row(agent: str, cwd: str, title: str, updated_at: float) -> Row:
    session_id = new_session_id()
    return Row(
        id=session_id,
        agent=agent,
        history=agent,
        provider_id=ProviderSessionId(f"provider-{session_id}"),
        agent_title=title,
        cwd=cwd,
        updated_at=updated_at,
        stored=True,
        heard=True,
    )


def _save(db: Connection, row: Row, entries: Sequence[Entry]) -> None:
    written = [(index + 1, index, transcripts.pack(entry)) for index, entry in enumerate(entries)]
    transcripts.save(db, transcripts.Batch(row, len(entries), written))


def time_queries(db: Connection, name: str, cwd: str, queries: Sequence[str]) -> float:
    """Print the times of one run of each query, and return their p95."""
    times, cpu_times = [], []
    for query in queries:
        wanted = listing.Filter(query, cwd, pinned_first=True, limit=PICKER_ROWS)
        started, cpu_started = time.perf_counter(), time.process_time()
        with transaction(db, "BEGIN"):
            listing.find(db, wanted)
        times.append(1000 * (time.perf_counter() - started))
        cpu_times.append(1000 * (time.process_time() - cpu_started))
    p95, cpu = (
        statistics.quantiles(each, n=20, method="inclusive")[-1] for each in (times, cpu_times)
    )
    worst, query = max(zip(times, queries, strict=True))
    median = statistics.median(times)
    print(
        f"  {name:<24} median {median:5.1f}  p95 {p95:5.1f} (CPU {cpu:5.1f})"
        f"  max {worst:5.1f} ms ({query!r})"
    )
    return p95


def measure(data_dir: Path, cwd: str) -> float:
    """Return the worst p95."""
    keys = [text[:length] for text in TYPED for length in range(1, len(text) + 1)]
    vocabulary = Prose().vocabulary
    spread = [vocabulary[int(1.4**power)] for power in range(8, 32)]
    pairs = [" ".join(pair) for pair in itertools.pairwise(spread)]
    questions = [QUESTION.format(*spread[start::8]) for start in range(8)]
    asking = [text[:length] for text in questions[3::4] for length in range(1, len(text) + 1)]
    with contextlib.closing(connect(data_dir / FILE_NAME)) as db:
        return max(
            time_queries(db, "no query", cwd, [""] * 20),
            time_queries(db, "one letter", cwd, string.ascii_lowercase),
            time_queries(db, "key by key", cwd, keys),
            time_queries(db, "words, common to rare", cwd, spread),
            time_queries(db, "two words", cwd, pairs),
            time_queries(db, "a question", cwd, questions),
            time_queries(db, "a question, key by key", cwd, asking),
            time_queries(db, "in an empty project", "/elsewhere", ["", *"aet", *spread[::4]]),
        )


def time_delete(data_dir: Path, session_id: SessionId) -> None:
    """How long a delete and its wipe take, and how long they make another session's saves wait."""

    async def delete() -> None:
        row = await db.read(rows.get, session_id)
        assert row
        await db.write(deleting.begin, [row])
        await Upkeep(db.path).wipe()

    async def save_meanwhile() -> None:
        other, waits = _row("demo", str(data_dir), "other", 0), []
        started, deletion = time.perf_counter(), asyncio.create_task(delete())
        while not deletion.done():
            before = time.perf_counter()
            await db.write(transcripts.save, transcripts.Batch(other, 0))
            waits.append(1000 * (time.perf_counter() - before))
            # The wipe of a small store ends only in a pause between saves.
            await asyncio.wait([deletion], timeout=0.1 if len(waits) % 100 else 10)
        await deletion
        print(
            f"  deleting a session took {time.perf_counter() - started:.1f} s, "
            f"in which {len(waits)} saves took at most {max(waits):.0f} ms"
        )

    db = Database(data_dir)
    asyncio.run(save_meanwhile())
    db.write_at_exit(lambda _: None)


def main() -> int:
    worst = 0.0
    for size in sys.argv[1:] or SIZES:
        sessions, megabytes = map(int, size.split(":"))
        with tempfile.TemporaryDirectory() as folder:
            started = time.perf_counter()
            ids = build_store(Path(folder), sessions, megabytes, folder, work=WORK_SHARE)
            print(
                f"{sessions:,} sessions, {megabytes} MB of text: stored and indexed in "
                f"{time.perf_counter() - started:.0f} s, "
                f"{(Path(folder) / FILE_NAME).stat().st_size / 1e6:.0f} MB on disk"
            )
            worst = max(worst, measure(Path(folder), folder))
            time_delete(Path(folder), ids[0])
    return int(worst > TARGET_MS)


if __name__ == "__main__":
    sys.exit(main())
