"""Several Neovims, each with several streaming sessions, on one store."""

import time

from soak.rig import Turn, words
from support import processes

NEOVIMS, SESSIONS = 4, 5
QUIT_LIMIT_SECONDS = 0.5


def quit_mid_turn(rig, editor, name):
    """Return how many seconds `:qa` took."""
    editor.call("send", f"{name} 10000")
    editor.wait_text(f"{name}.0")
    family, began = processes.descendants(editor.process.pid), time.monotonic()
    editor.nvim.command("qa!", async_=True)
    editor.process.wait()
    took = time.monotonic() - began
    rig.check(took < QUIT_LIMIT_SECONDS, f":qa took {took:.1f} s")
    rig.check_ended(lambda: processes.survivors(family))
    return took


def run(rig, rng, turns):
    (hold := rig.agent / "hold").touch()
    editors, sent = [rig.start() for _ in range(NEOVIMS)], {}
    for editor in editors * SESSIONS:
        editor.call("new")
        texts = [f"s{len(sent)}t{turn} {rng.randint(200, 300)}" for turn in range(turns)]
        sent[editor.status()["id"]] = editor, texts
        for text in texts:
            editor.call("send", text)
    editor.wait(lambda: len(rig.records("*.journal")) == len(sent))
    hold.unlink()  # all stream at once

    for session, (editor, texts) in sent.items():
        editor.call("open", session)
        editor.wait(lambda e=editor: e.status()["state"] in ("idle", "failed"), 30 * turns)
        expected = [word for text in texts for word in (*text.split(), *words(text))]
        rig.check(editor.text().split() == expected, f"a wrong panel:\n{editor.text()}")
        stored, queued = rig.stored(session)
        exact = stored == [Turn(text, "end_turn", words(text)) for text in texts]
        rig.check(exact and not queued, f"a wrong transcript in the store: {stored}")
        found = [row["id"] for row in rng.choice(editors).sessions(query=words(texts[-1])[-1])]
        rig.check(found == [session], f"a search for the end of {texts[-1]} found {found}")
    for editor in editors:
        complaints = [notice for notice in editor.notices() if "has finished" not in notice]
        rig.check(not complaints, f"the user was told: {complaints}")
        rig.check_no_errors(editor)
    rig.check_store(editor, sent)
    chunks = sum(len(words(text)) for _, texts in sent.values() for text in texts)
    slowest = max(quit_mid_turn(rig, editor, f"last{n}") for n, editor in enumerate(editors))
    return (
        f"{NEOVIMS} Neovims, {len(sent)} sessions, {len(sent) * turns} turns, {chunks} chunks; "
        f":qa mid-turn took at most {slowest * 1000:.0f} ms"
    )
