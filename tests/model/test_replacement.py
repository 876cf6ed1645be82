import pytest

from reprise_nvim.model.replacement import Passage, UnsureError, new_lines, request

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
