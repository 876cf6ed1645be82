"""A seeded walk over what a user does, checked against a plain model after every step."""

import json
import random

import pytest

STEPS = 45


class Walk:
    def __init__(self, start, agent, seed):
        self.start, self.agent, self.random = start, agent, random.Random(seed)
        self.editor = start()
        self.turns, self.titles, self.providers = {}, {}, {}  # by session, oldest turn first
        self.shown = None

    def new(self):
        self.editor.command("Reprise new")
        self.shown = self.editor.status()["id"]

    def send(self):
        prompt = self.random.choice(["go on", "go on", f"question {self.random.random()}"])
        self.shown = self.editor.ask(prompt)
        self.turns[self.shown] = [*self.turns.pop(self.shown, []), prompt]
        self.providers.setdefault(self.shown, self.editor.status()["provider_session_id"])

    def open(self):
        if self.turns:
            self.shown = self.random.choice(list(self.turns))
            self.editor.call("open", self.shown)

    def refresh(self):
        self.editor.sessions(refresh=True)

    def rename(self):
        if self.shown in self.turns:
            self.titles[self.shown] = f"title {self.random.random()}"
            self.editor.command(f"Reprise rename {self.titles[self.shown]}")

    def delete(self):
        if self.turns.pop(self.shown, None):
            self.editor.command("Reprise delete")
            self.editor.choose("Delete from this history")
            self.editor.wait(lambda: self.editor.status().get("id") != self.shown)
            self.shown = self.editor.status().get("id")

    def restart(self):
        self.editor.quit()
        self.editor, self.shown = self.start(), None

    def check(self):
        if self.shown:
            self.editor.wait(lambda: self.editor.status()["state"] in ("idle", "stored", "draft"))
            prompts = enumerate(self.turns.get(self.shown, ()))
            lines = [(prompt, f"Answer {n + 1}. Earlier: {n}") for n, prompt in prompts]
            assert self.editor.said() == [line for pair in lines for line in pair]
        rows = [(r["id"], r["provider_session_id"], r["title"]) for r in self.editor.sessions()]
        assert rows == [
            (session, self.providers[session], self.titles.get(session, prompts[0]))
            for session, prompts in reversed(self.turns.items())
        ]


@pytest.mark.parametrize("seed", [1, 2])
def test_the_history_is_always_exactly_what_the_user_did(start, agent, seed):
    walk = Walk(start, agent, seed)
    weights = {"new": 4, "send": 9, "open": 5, "refresh": 3, "rename": 2, "delete": 1, "restart": 2}
    for action in walk.random.choices(list(weights), list(weights.values()), k=STEPS):
        getattr(walk, action)()
        walk.check()

    wire = json.dumps(agent.wire())
    assert walk.providers
    assert not [session for session in walk.providers if session in wire]
