"""`kill -9` at random moments of a conversation."""

import os
import signal
import time
from collections import Counter

from soak.rig import words
from support import processes

VICTIMS = ("Neovim", "host", "agent", "Neovim and host")
MOMENTS = ("sending", "starting", "streaming", "streaming")
KILLS_PER_SESSION = 5
LOSS_LIMIT_SECONDS = 0.25


class Conversation:
    def __init__(self, rig, rng, editor):
        self.rig, self.rng, self.editor, self.sent = rig, rng, editor, []
        editor.call("new")
        self.id = editor.status()["id"]

    def send(self, count):
        self.sent.append(f"{self.id[:8]}-{len(self.sent)} {count}")
        self.editor.call("send", self.sent[-1])

    def journal(self, by):
        records = self.rig.records("*.journal")
        return [(text, at) for who, _, text, at in records if who == by and self.id[:8] in text]

    def agent_pid(self):
        running = self.rig.strays()
        pids = [pid for role, pid, _ in self.rig.records("processes") if role == "agent"]
        return pids and pids[-1] in running and pids[-1]

    def kill(self, victim, moment):
        """Return how many seconds of streamed text were lost, or None if nothing streamed."""
        editor, rng, began = self.editor, self.rng, time.monotonic()
        family = processes.descendants(editor.process.pid)
        if editor.status().get("queued"):
            editor.command("Reprise resume")
        for _ in range(rng.choice((1, 1, 2))):
            self.send(rng.randint(30, 70))
        host = editor.host_pid()
        if moment == "streaming":
            editor.wait(lambda: any(at > began for _, at in self.journal("agent")))
        time.sleep(rng.uniform(0, 0.005 if moment == "sending" else 0.6))
        if victim == "agent":
            targets = [editor.wait(self.agent_pid)]
            family = processes.descendants(targets[0])
        else:
            pids = {"Neovim": editor.process.pid, "host": host}
            targets = [pid for name, pid in pids.items() if name in victim]
            family |= set() if moment == "sending" else processes.descendants(editor.process.pid)
            family.add(host)
        for pid in targets:
            os.kill(pid, signal.SIGKILL)
        killed_at = time.monotonic()
        self.rig.check_ended(lambda: processes.survivors(family))
        self.recover(victim, host)
        return self.loss(began, killed_at)

    def recover(self, victim, host):
        if "Neovim" in victim:
            self.editor.process.wait()
            self.editor.nvim.close()
            self.editor.socket.unlink(missing_ok=True)
            self.editor = self.rig.start()
        elif victim == "host":
            self.editor.wait(lambda: self.editor.host_pid() != host)
        self.editor.call("open", self.id)
        self.editor.sessions()  # the host has dealt with all that came before
        self.rig.check_no_errors(self.editor)

    def loss(self, began, killed_at):
        """Read before the agent is attached again, or its replay would fill the gap."""
        stored = {word for turn in self.check()[0] for word in turn.words}
        said = [(text.strip(), at) for text, at in self.journal("agent") if began < at < killed_at]
        missing = (killed_at - at for word, at in said if word not in stored)
        return max(missing, default=0) if said else None

    def check(self):
        check, (turns, queued) = self.rig.check, self.rig.stored(self.id)
        kept = Counter([*(turn.prompt for turn in turns), *queued])
        check(not (lost := Counter(self.sent) - kept), f"prompts lost: {[*lost]}")
        check(not (extra := kept - Counter(self.sent)), f"prompts doubled: {[*extra]}")
        heard = Counter(text for text, _ in self.journal("user"))
        check(max(heard.values(), default=1) == 1, f"the agent was asked twice: {heard}")
        for turn in turns:
            length = None if turn.outcome == "end_turn" else len(turn.words)
            check(turn.words == words(turn.prompt)[:length], f"a wrong answer: {turn}")
        return turns, queued

    def finish(self):
        """The conversation goes on, and the panel shows what the store has."""
        editor, check = self.editor, self.rig.check
        editor.command("Reprise resume")
        self.send(3)
        editor.wait_text(words(self.sent[-1])[-1])
        editor.wait_state("idle")
        turns, queued = self.check()
        check(not queued, f"never sent: {queued}")
        for turn in turns:
            marked = (turn.outcome, turn.cut_off_marks) in (("end_turn", 0), ("interrupted", 1))
            check(marked, f"neither ended nor marked as cut off: {turn}")
        shown = [word for word in editor.text().split() if word.startswith(self.id[:8])]
        stored = [word for turn in turns for word in (turn.prompt.split()[0], *turn.words)]
        check(shown == stored, f"the panel differs from the store:\n{editor.text()}")


def run(rig, rng, count):
    plan = [(VICTIMS[n % 4], MOMENTS[(n + n // 4) % 4]) for n in range(count)]
    rng.shuffle(plan)
    editor, sessions, sent, losses = rig.start(), [], 0, []
    for first in range(0, count, KILLS_PER_SESSION):
        conversation = Conversation(rig, rng, editor)
        for victim, moment in plan[first : first + KILLS_PER_SESSION]:
            if (loss := conversation.kill(victim, moment)) is not None:
                losses.append(loss)
                problem = f"{loss * 1000:.0f} ms of text lost with {victim}"
                rig.check(loss <= LOSS_LIMIT_SECONDS, problem)
        conversation.finish()
        editor, sent = conversation.editor, sent + len(conversation.sent)
        sessions.append(conversation.id)
        rig.check_store(editor, sessions)
    rig.check(losses, "no kill came while text was streaming")
    return (
        f"{count} kills, {len(losses)} of them after text had streamed; {sent} prompts in "
        f"{len(sessions)} sessions; at most {max(losses, default=0) * 1000:.0f} ms of text lost"
    )
