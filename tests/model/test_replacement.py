import pytest

from reprise_nvim.model.replacement import Passage, UnsureError, joined, new_lines, request

METHOD = "    def f(self):\n        return 1"


def rewritten(old, answer, asked="improve", language="python"):
    around = ["import os", "", "class A:"], ["", "    def g(self):", "        return 9"]
    passage = Passage("a.py", language, 4, old.split("\n"), *around)
    return "\n".join(new_lines(answer, passage, asked))


def block(text, language=""):
    return f"```{language}\n{text}\n```"


@pytest.mark.parametrize(
    ("old", "given", "wanted"),
    [
        (METHOD, "def f(self):\n    return 2", "    def f(self):\n        return 2"),
        (METHOD, "def f(self):\n        return 2", "    def f(self):\n        return 2"),
        ("    a\n    b", "if x:\n    a\n\n    b", "    if x:\n        a\n\n        b"),
        ("    a\n    b", "c\n    d", "    c\n    d"),
        ("    a\n    b", "        a\n        b", "        a\n        b"),
        ("  if (a) {\n    b\n  }", "if (c) {\n    b\n  }", "  if (c) {\n    b\n  }"),
        ("        a\n    b", "    c\nd", "        c\n    d"),
        ("\tif a {\n\t\tb\n\t}", "if c {\n    b\n}", "\tif c {\n\t\tb\n\t}"),
        ('    s = """\nx\n"""', '    t = """\nx\n"""', '    t = """\nx\n"""'),
        ("\n    a\n", "b", "\n    b\n"),
        ("", "    x = 1", "    x = 1"),
        ("    x: int", "def h(self): ...", "    def h(self): ..."),
        (
            "    a",
            "import os\n\nclass A:\n    b\n\n    def g(self):\n        return 9",
            "    b",
        ),
    ],
)
def test_the_lines_are_fitted_in(old, given, wanted):
    assert rewritten(old, f"Sure:\n\n{block(given, 'python')}\n\nThat is `better`.") == wanted


def test_fences():
    assert rewritten("a", "1. So:\r\n   ~~~\r\n   b\r\n     c\r\n   ~~~") == "b\n  c"
    assert rewritten("a", f"{block('b')}\nAgain:\n{block('b')}") == "b"
    assert rewritten("a", f"````\n{block('b', 'sh')}\n````", language="markdown") == block(
        "b", "sh"
    )
    assert rewritten("    a", block("a"), "dedent this") == "a"
    assert request(Passage("a.md", "", 1, ["```"], [], [])).endswith("\n````\n```\n````")


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        ("I cannot do that.", "no code block"),
        (f"{block(METHOD)}\nbecomes\n{block('pass')}", "2 code blocks"),
        ("```python\ndef f(self):", "does not end"),
        (block(f"Run:\n{block('make', 'sh')}\nDone."), "does not end"),
        (block(" "), "empty"),
        (block("-a\n+b", "diff"), "a diff"),
        (block("@@ -1 +1 @@\n-a\n+b"), "a diff"),
        (block("pip install x", "bash"), "shell command"),
        (block("def f(self):\n    # ... existing code ..."), "leaves lines out"),
        (block("def f(self):\n    # rest of the method unchanged"), "leaves lines out"),
        (block("class A:\n    def f(self):\n        return 2"), "beyond the range"),
        (block("    def f(self): pass\n\n    def g(self):"), "beyond the range"),
        (block("import os\nimport re\nclass A:\n    def f(self): pass"), "beyond the range"),
    ],
)
def test_a_doubtful_answer_is_refused(answer, reason):
    with pytest.raises(UnsureError, match=reason):
        rewritten(METHOD, answer)


LOAD = """\
def load(path):
    with open(path) as f:
        data = f.read()
    check(data)
    log(data)
    return parse(data)"""
LOOP = "    counts = {}\n    for w in words:\n        if w not in counts:\n"
LOOP += "            counts[w] = 0\n        counts[w] += 1"


def between(text, answer, asked="improve", language="python"):
    """The range is between « and »."""
    before, old, after = text.replace("»", "«").split("«")
    around = before.split("\n")[:-1], after.split("\n")[1:]
    return "\n".join(new_lines(answer, Passage("a", language, 1, old.split("\n"), *around), asked))


@pytest.mark.parametrize(
    ("old", "prose", "given", "reason"),
    [
        ("    return np.x", "This can't be done within these lines. Add:", "x = 1", "cannot be"),
        ("    return np.x", "First add at the top:", "X = load()", "drops most"),
        ("    return np.x", "Es fehlt:", "import numpy as np", "drops most"),
        (LOAD, "Only the last line changes:", "return json.loads(data)", "drops most"),
        ("a = 1\nb = a", "Only the last line changes:", "b = a + 1", "drops most"),
        ("a = 1\nb = a", "The rest stays as it is.", "b = a + 1", "drops most"),
        (METHOD, "", "        return 2", "drops most"),
        (LOAD, "", "def load(path: str):", "drops most"),
        (LOAD, "", "def load(path: str):\n    ...\n    return parse(data)", "leaves lines out"),
        (LOAD, "", "def load(path: str): ...", "leaves lines out"),
        (METHOD, "", "def f(self) -> int:\n    ...", "leaves lines out"),
        (METHOD, "", "def f(self) -> int:\n    # (body unchanged)", "leaves lines out"),
        (METHOD, "", "def f(self):\n    go()\n    # existing code here", "leaves lines out"),
        ("<p>\n  Hi\n</p>", "", "<p id=a>\n  {/* ... */}\n</p>", "leaves lines out"),
        ("one\ntwo", "", "One\n... the rest as before", "leaves lines out"),
        ("def a():", "", "-def a():\n+def a(x):", "a diff"),
        ("    a()", "", "- a()\n+ a(x)", "a diff"),
        ("a()\nb()", "", " a()\n+c()\n b()", "a diff"),
        ("a()\nb()", "", " a()\n-b()", "a diff"),
        ("        a()\n    b()", "", "a(1)\nb(1)", "indent is unclear"),
        ("        a()", "", "    a(1)", "indent is unclear"),
    ],
)
def test_a_part_is_not_taken_for_the_whole(old, prose, given, reason):
    with pytest.raises(UnsureError, match=reason):
        rewritten(old, f"{prose}\n{block(given)}")


@pytest.mark.parametrize(
    ("old", "asked", "prose", "given"),
    [
        ("  const x = p.x;", "", "", "  const { x, ...rest } = p;"),
        ("  return x;", "", "", "  return { ...previous, x };"),
        ("  return x;", "", "", "  return [...existing, x];"),
        ("  f(a, b);", "", "", "  f({\n    ...rest,\n  });"),
        ("def g(t, o):", "", "", "def g(t: tuple[int, ...], other: int):"),
        ("    pass", "", "", '    print("Loading... the rest")'),
        ("    pass", "", "", "    ..."),
        (METHOD, "make it abstract", "", "    def f(self):\n        ..."),
        (METHOD, "comment", "", "    def f(self):\n        # Always the same\n        return 1"),
        ("a\nb", "make a list", "", "- a\n- b"),
        ("a()\nb()", "comment out", "", "--a()\n--b()"),
        (LOOP, "use Counter", "Add `import Counter` at the top.", "    counts = Counter(words)"),
        (LOOP, "kürzer", "", "    counts = {w: words.count(w) for w in words}"),
        (LOAD, "", "Only the last line changes:", LOAD.replace("parse", "json.loads")),
        (LOAD, "", "It cannot be None now. The rest is the same.", LOAD + " or {}"),
        ("a()\nprint(1)", "remove the print", "The rest is unchanged.", "a()"),
        ("x = f(a, b)", "make it 0", "Replace this line with:", "x = 0"),
        ("import a", "", "", "from b import c"),
        ("\tif a:\n\t\tb()", "convert tabs to spaces", "", "    if a:\n        b()"),
        ("    a()", "indent with tabs", "", "\ta()"),
        ("        total += x", "move this out of the loop", "", "    total += x"),
        ("    print(x)", "move the print out of the loop", "", "print(x)"),
        (METHOD, "make it a top-level function", "", "def f():\n    return 1"),
    ],
)
def test_a_good_answer_is_taken_as_it_is(old, asked, prose, given):
    assert rewritten(old, f"{prose}\n{block(given)}", asked) == given


@pytest.mark.parametrize(
    ("old", "given"),
    [
        (METHOD, "def f(self):  # noqa\n    return 2"),
        ("    x = 1", "for a in b:  # note\n    c()"),
        ("    x = f(1)", "x = f(\n    1,\n    2)"),
        ("    call(a, b)", "call(a,\n     b)"),
        ("  a: 1", "a: |\n  text"),
        ("  - a", "- name: a\n  x: 1"),
        ("  foo.a().b();", "foo\n  .a()\n  .b();"),
        ("  go()", "if ready\n  go()"),
    ],
)
def test_all_lines_move_in_together(old, given):
    margin = old.removesuffix(old.lstrip())
    wanted = margin + given.replace("\n", "\n" + margin)
    assert rewritten(old, block(given), "fix the out of range error") == wanted


def test_spaces_become_tabs_by_level():
    given = block("    if a:\n        b(1,\n          2)\n    c()")
    assert rewritten("\tif a:\n\t\tb()\n\tc()", given) == "\tif a:\n\t\tb(1,\n\t\t  2)\n\tc()"
    assert rewritten("\t\ta()", block("        b()")) == "\t\tb()"


def test_a_line_that_leaves_a_loop_does_not_leave_its_function():
    text = "def f():\n    for x in y:\n«        a()»"
    with pytest.raises(UnsureError, match="indent is unclear"):
        between(text, block("a()"), "move this out of the loop")
    text = "def f():\n«    for x in y:\n        a = 1»"
    moved = between(text, block("a = 1\nfor x in y:\n    pass"), "move a out of the loop")
    assert moved == "    a = 1\n    for x in y:\n        pass"


@pytest.mark.parametrize(
    ("text", "given", "wanted"),
    [
        ("func a() {\n«\treturn 2»\n}", "\treturn 1\n}", "\treturn 1"),
        ("function a()\n«  return 2»\nend", "  return 1\nend", "  return 1"),
        ("f(() => {\n  if (a) {\n«    b;»\n  }\n});", "    c;\n  }\n});", "    c;"),
        ("int a()\n{\n«  b;»\n}", "{\n  c;\n}", "  c;"),
        ("func a() {\n«\tb()»\n}", "if c {\n\tb()\n}", "\tif c {\n\t\tb()\n\t}"),
        ("func a() {\n«\tb()»\n}", "\tif c {\n\t\tb()\n\t}\n}", "\tif c {\n\t\tb()\n\t}"),
        ("do\n«  b()»\nend", "  if c then\n    b()\n  end", "  if c then\n    b()\n  end"),
    ],
)
def test_what_encloses_the_range_is_not_doubled(text, given, wanted):
    assert between(text, block(given)) == wanted


def test_a_closer_that_may_be_a_repeat_is_a_doubt():
    with pytest.raises(UnsureError, match="beyond the range"):
        between("func a() {\n«\treturn 2»\n}", block("return 1\n}"))


def test_code_in_markdown_has_one_fence():
    make = block("make", "sh")
    assert between("# T\n«run make»", f"Run it:\n{make}", language="markdown") == make
    assert between(f"«{block('mk', 'sh')}»", make, language="markdown") == make
    assert between("```sh\n«mk»\n```", make, language="markdown") == "make"
    assert between("«teh»", block("the", "markdown"), language="markdown") == "the"


def test_the_pieces_of_an_answer_are_joined():
    pieces = ["Let me see.", "``", "`py\ntotal = pri", "ce * 2\n```", "Done."]
    assert joined(pieces) == "Let me see.\n```py\ntotal = price * 2\n```\nDone."
