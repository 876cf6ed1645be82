"""Three Neovims quit, hang up and are killed mid-turn, and others take their place."""

import time
from collections import Counter

from reprise_nvim.hosts.sockets import Sockets
from soak.rig import words
from support import processes

WAYS = ("quit", "kill", "hang up")
PROMPTS_PER_SESSION = 8
LINGER_LIMIT_SECONDS = 10


class Office:
    def __init__(self, rig, rng):
        self.rig, self.rng, self.sent, self.hosts = rig, rng, {}, set()
        self.editors = [rig.start(on_quit="continue") for _ in range(3)]
        self.in_use, self.mid_turn = [], 0

    def send(self, editor):
        """To one of two sessions, whichever host has it."""
        self.in_use = [each for each in self.in_use if len(self.sent[each]) < PROMPTS_PER_SESSION]
        if len(self.in_use) < 2:
            editor.call("new")
            self.in_use.append(session := editor.status()["id"])
            self.sent[session] = []
        else:
            editor.call("open", session := self.rng.choice(self.in_use))
        editor.sessions()  # its host is up
        sent = self.sent[session]
        sent.append(f"{session[:8]}-{len(sent)} {self.rng.randint(20, 150)}")
        editor.call("send", sent[-1])
        return session

    def leave_and_return(self, seat, session):
        editor, rng = self.editors[seat], self.rng
        time.sleep(rng.choice((0, rng.uniform(0, 0.05), rng.uniform(0, 0.8), rng.uniform(0, 0.8))))
        self.rig.check_no_errors(editor)
        self.mid_turn += editor.status().get("state") in ("running", "connecting")
        self.hosts.add(editor.leave(rng.choice(WAYS)))
        if rng.random() < 0.1:  # about when a host that was left alone ends
            time.sleep(rng.uniform(2.5, 4.5))
        editor = self.editors[seat] = self.rig.start(on_quit="continue")
        editor.wait(lambda: any(row["id"] == session for row in editor.sessions()))
        editor.call("open", session)
        editor.wait(lambda: self.shown(editor, session) or editor.status().get("queued"))
        self.check_panel(editor, session)

    def shown(self, editor, session):
        return [word for word in editor.text().split() if word.startswith(session[:8])]

    def check_panel(self, editor, session):
        """In the middle of a stream: no word twice, and none left out before another."""
        answers = [word for word in self.shown(editor, session) if "." in word]
        for prompt in self.sent[session]:
            own = [word for word in answers if word.startswith(f"{prompt.split()[0]}.")]
            first = words(prompt).index(own[0]) if own else 0  # the top is drawn last
            self.rig.check(own == words(prompt)[first:][: len(own)], f"on screen: {own}")

    def finish(self, session):
        rig, editor, sent = self.rig, self.rng.choice(self.editors), self.sent[session]

        def done():
            turns, queued = rig.stored(session)
            return not queued and all(turn.outcome for turn in turns) and turns

        editor.call("open", session)
        turns = editor.wait(done)
        rig.check(Counter(t.prompt for t in turns) == Counter(sent), f"{sent} became {turns}")
        for turn in turns:
            whole = (turn.outcome, turn.words) == ("end_turn", words(turn.prompt))
            rig.check(whole, f"not whole: {turn}")
        stored = [word for turn in turns for word in (turn.prompt.split()[0], *turn.words)]
        editor.wait(lambda: self.shown(editor, session) == stored)


def run(rig, rng, count):
    office = Office(rig, rng)
    for _ in range(count):
        seat = rng.randrange(3)
        session = office.send(office.editors[seat])
        office.leave_and_return(rng.choice((seat, seat, rng.randrange(3))), session)
    for session in office.sent:
        office.finish(session)
    heard = Counter(text for by, _, text, _ in rig.records("*.journal") if by == "user")
    rig.check(max(heard.values()) == 1, f"the agent was asked twice: {heard.most_common(3)}")
    rig.check_store(office.editors[0], list(office.sent))
    for editor in office.editors:
        rig.check_no_errors(editor)
        office.hosts.add(editor.leave("quit"))
    began = time.monotonic()
    rig.check_ended(lambda: processes.survivors(office.hosts) | rig.strays(), LINGER_LIMIT_SECONDS)
    took = time.monotonic() - began
    rig.check(not (left := Sockets(editor.data_dir).all()), f"sockets left: {left}")
    return (
        f"{count} quits, hang-ups and kills, {office.mid_turn} of them mid-turn; {len(heard)} "
        f"prompts in {len(office.sent)} sessions; every process gone {took:.1f} s after the last"
    )
