"""What the load agent says. The same size always gives the same text."""

import itertools
import os
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Json = dict[str, Any]

END_OF_ANSWER, END_OF_REPLAY, END_OF_OUTPUT = "END-ANSWER", "END-REPLAY", "END-OUTPUT"
EDITED = "edited_by_the_agent"
FIRST_TAG = 0x100000
"""A tag is one private-use character, which wrapping cannot split. Icons use the lower ones."""

NOUNS = ("cache", "parser", "queue", "socket", "index", "worker", "router", "buffer", "lexer")
SENTENCES = (
    "The `{a}` module holds its lock while it calls into the {b}, so one slow reader blocks all.",
    "I checked how the {a} is built and it **does not** validate the {b} first.",
    "This matters because a retry reaches the {a} twice and the {b} sees a stale value.",
    "A smaller change is to let `{a}.flush()` return early when the {b} is *already* empty.",
    "See [the {a} notes](docs/{a}.md) for why the {b} keeps its own copy.",
    "The existing tests cover the {a}, but none of them closes the {b} halfway through.",
)
BULLETS = (
    "Move the `{a}` check ahead of the {b}",
    "**Keep** the {a} interface unchanged for the {b}",
    "Add a test where the {a} outlives the {b}",
    "Log the {a} size once, not for each {b}",
)
CJK = (
    "缓存失效时，请求会重新进入队列，因此 `{a}` 必须是幂等的。",
    "この変更により、`{a}` は再試行の後でも同じ結果を返します。",
    "이 변경으로 `{a}` 는 재시도 후에도 같은 결과를 반환합니다.",
)
CODE = """\
local function drain_{a}({b}, limit)
  local out = {{}}
  for i, item in ipairs({b}.items) do
    if i > limit then
      break -- the rest waits for the next tick
    end
    out[#out + 1] = item.value
  end
  return out
end
"""


class Prose:
    """Markdown that depends only on the seed."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)

    def noun(self) -> str:
        return self.random.choice(NOUNS)

    def fill(self, *templates: str) -> str:
        return self.random.choice(templates).format(a=self.noun(), b=self.noun())

    def paragraph(self) -> str:
        return " ".join(self.fill(*SENTENCES) for _ in range(3)) + "\n\n"

    def plan(self) -> str:
        bullets = "".join(f"- {self.fill(*BULLETS)}\n" for _ in range(5))
        return f"### Plan for the {self.noun()}\n\n{self.paragraph()}{bullets}\n"

    def code(self) -> str:
        return f"{self.paragraph()}```lua\n{self.fill(CODE)}```\n\n"

    def summary(self) -> str:
        steps = "".join(f"{n}. {self.fill(*BULLETS)}\n" for n in range(1, 5))
        return f"{self.fill(*CJK)}\n\n{steps}\n{self.paragraph()}"


def title(turns: int) -> str:
    return f"Chat of {turns} turns"


def pieces(text: str) -> Iterator[str]:
    """Chunks of 4-6 characters, as models stream them."""
    at, sizes = 0, itertools.cycle((4, 6, 5))
    while at < len(text):
        size = next(sizes)
        yield text[at : at + size]
        at += size


def answer_chunks(count: int) -> list[str]:
    prose = Prose(count)
    chunks: list[str] = []
    while len(chunks) < count - 1:
        chunks += pieces(prose.plan() + prose.code() + prose.summary())
    del chunks[count - 1 :]
    in_fence = "".join(chunks).count("```") % 2
    return [*chunks, ("\n```" if in_fence else "") + f"\n\n{END_OF_ANSWER}\n"]


def code_chunks(lines: int) -> list[str]:
    prose = Prose(lines)
    code = "".join(prose.fill(CODE) for _ in range(lines // CODE.count("\n")))
    return ["```lua\n", *pieces(code), f"```\n\n{END_OF_ANSWER}\n"]


def long_line(size: int) -> str:
    item = '{"id":12345,"name":"widget","ok":true},'
    return (item * (size // len(item) + 1))[:size]


def build_log(lines: int) -> str:
    return "\n".join(f"[{n:7}] compiling src/{NOUNS[n % 9]}_{n:07}.c" for n in range(lines))


def edit_files(root: Path, count: int) -> None:
    for path in itertools.islice(root.glob("src/*/*/*.py"), count):
        path.write_text(f"{EDITED} = True\n{path.read_text()}")


def said(text: str, by: str = "agent") -> Json:
    return {"sessionUpdate": f"{by}_message_chunk", "content": {"type": "text", "text": text}}


def printed(text: str) -> Json:
    return {"type": "content", "content": {"type": "text", "text": text}}


def tool(call_id: str, kind: str, path: str, content: Json) -> Iterator[Json]:
    yield {
        "sessionUpdate": "tool_call",
        "toolCallId": call_id,
        "title": f"{kind.title()} {os.path.basename(path)}",
        "kind": kind,
        "status": "in_progress",
        "locations": [{"path": path}],
    }
    yield {
        "sessionUpdate": "tool_call_update",
        "toolCallId": call_id,
        "status": "completed",
        "content": [content],
    }


def command(output: str) -> Iterator[Json]:
    yield said("Running it.\n\n")
    path = os.path.abspath("build.sh")
    yield from tool("call", "execute", path, printed(f"{output}\n{END_OF_OUTPUT}\n"))
    yield said(f"{END_OF_ANSWER}\n")


def history(turns: int) -> Iterator[Json]:
    """Each turn has about 40 lines, a read, and an edit with a diff."""
    cwd = os.getcwd()
    for n in range(1, turns + 1):
        prose = Prose(n)
        path, old = os.path.join(cwd, "src", f"{prose.noun()}_mod.lua"), prose.fill(CODE)
        new = old.replace("i > limit", "limit and i > limit").replace("item.value", "item:get()")
        diff = {"type": "diff", "path": path, "oldText": old, "newText": new}
        ending = END_OF_REPLAY if n == turns else f"That completes step {n}."
        yield said(f"Question {n}: why is the {NOUNS[n % len(NOUNS)]} slow?", by="user")
        yield said(prose.plan())
        yield from tool(f"read-{n}", "read", path, printed(old))
        yield said(prose.code())
        yield from tool(f"edit-{n}", "edit", path, diff)
        yield said(f"{prose.summary()}{ending}\n")
