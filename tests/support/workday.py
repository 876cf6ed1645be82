"""A realistic turn: many reads, a subagent, a plan, edits, a failing run and a long answer."""

from pathlib import Path

from support.scripts import gate, notify, say, text_content, think, tool, tool_update, update

ANSWER = (Path(__file__).parents[1] / "ui/fixtures/answer.md").read_text()
RETRY = (
    '"""Waiting between attempts."""\n\nfrom random import Random\n'
    + "\n" * 23
    + "def backoff(attempt, delay=0.1):\n    attempt = 0\n    return delay * 2**attempt\n"
)
EDITS = {
    "src/net/retry.py": (
        "    attempt = 0\n    return delay * 2**attempt\n",
        "    return min(30.0, delay * 2**attempt)  # capped, or a long outage means a long wait\n",
    ),
    "src/net/client.py": ("except Exception:\n", "except ConnectionError:\n"),
    "src/net/pool.py": ("self.failures = 0\n", "self.failures += 1\n"),
    "tests/test_pool.py": ("assert pool\n", "assert pool.failures == 1\n"),
}
FAILURE = (
    "\x1b[1mcollected 41 items\x1b(B\x1b[m\n\n"
    "tests/test_pool.py \x1b[32m.......\x1b[31mF\x1b[0m\n\n"
    "    def test_refused(pool):\n>       assert pool.failures == 1\n"
    "\x1b[1m\x1b[31mE       assert 2 == 1\x1b[0m\n\n"
    "\x1b[1m\x1b[31mtests/test_pool.py\x1b[0m:58: AssertionError\n"
    "\x1b[31m1 failed\x1b[0m, \x1b[32m40 passed\x1b[0m in 0.31s\n"
)


def make_project(project):
    for name, (old, _) in EDITS.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text("#\n" * 57 + old + "#\n" * 200)
    (project / "src/net/retry.py").write_text(RETRY)


def plan(done):
    texts = ("Read the client", "Cap the wait", "Run the tests")
    states = ["completed"] * done + ["in_progress"] + ["pending"] * 3
    steps = [{"content": t, "status": s} for t, s in zip(texts, states, strict=False)]
    return update("plan", entries=steps)


def looking(project):
    for n in range(24):
        path = str(project / f"src/net/part{n}.py")
        if n % 3:
            read = {"kind": "read", "locations": [{"path": path}], "content": text_content("pass")}
            yield tool(f"r{n}", f"Read {path}", status="completed", **read)
        else:
            yield tool(f"r{n}", f"Search for `retry{n}`", kind="search", status="completed")
        if n == 5:
            yield think("**Following the counter**\n\nIt is reset somewhere.")


def subagent():
    yield update(
        "subagent_update", sessionId="sub", title="Find callers", state={"state": "running"}
    )
    for n in range(3):
        call = tool(f"s{n}", f"Search for caller {n}", kind="search", status="completed")[1][0]
        yield notify("session/update", sessionId="sub", update=call)
    yield notify("session/update", sessionId="sub", update=say("Two callers.")[1][0])
    yield update("subagent_update", sessionId="sub", state={"state": "idle"})


def turn(project):
    """It waits at the gate "tests" before the run ends."""
    steps = [plan(0), *looking(project), *subagent(), plan(1)]
    for name, (old, new) in EDITS.items():
        diff = {"type": "diff", "path": str(project / name), "oldText": old, "newText": new}
        steps.append(tool(name, f"Edit {name}", kind="edit", status="completed", content=[diff]))
    command = {"kind": "execute", "status": "in_progress", "rawInput": {"command": "pytest -q"}}
    steps += [plan(2), tool("run", "pytest -q", **command), gate("tests")]
    return [
        *steps,
        tool_update("run", status="failed", content=text_content(FAILURE)),
        plan(3),
        say(ANSWER),
    ]
