"""The numbers above the prompts stay true when earlier turns arrive."""

import msgpack

from reprise_nvim.model.entries import Body, Prompt
from reprise_nvim.model.rows import Row
from reprise_nvim.model.transcript import Transcript
from reprise_nvim.view.block import Block
from reprise_nvim.view.patches import REDRAW_FROM, Patcher

ROW = Row(id="1", agent="demo", history="demo", cwd="/", updated_at=0)


def test_turns_are_numbered_once_the_start_is_read_and_again_after_an_insertion():
    patcher, whole, labels = Patcher(), Transcript(), {}

    def draw():
        while True:
            for op in patcher.patch(ROW, Block(), live=False):
                for block in op.get("blocks", [op["block"]] if "block" in op else []):
                    if block["kind"] == "prompt":
                        labels[block["lines"][-3]] = msgpack.unpackb(block["details"])["labels"][0]
            if not patcher.behind:
                return [labels[text][2] for text in sorted(labels)]

    whole.insert(0, [Prompt(body=Body(text)) for text in "abde"])
    patcher.show(Transcript(whole.entries[1:]))
    assert draw() == ["You"] * 3
    patcher.complete(whole)
    assert draw() == [f"You · turn {n}" for n in (1, 2, 3, 4)]
    whole.insert(2, [Prompt(body=Body("c"))])
    assert draw() == [f"You · turn {n}" for n in (1, 2, 3, 4, 5)]
    whole.insert(1, [Prompt(body=Body(f"a{n:03}")) for n in range(REDRAW_FROM + 1)])
    assert draw() == [f"You · turn {n}" for n in range(1, REDRAW_FROM + 7)]
