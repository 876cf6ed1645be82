import base64

import pytest

from reprise_nvim.model.prompts import Attachment


class Context:
    """Each method returns its result, or the message that refuses it."""

    def __init__(self, editor):
        self.editor = editor

    def gather(self, what, **origin):
        self.editor.lua(
            """local what, origin = ...
               _G.result = nil
               origin.buf = origin.buf or vim.api.nvim_get_current_buf()
               require("reprise.context").gather(what, origin, function(attachment, message)
                 _G.result = attachment or message
               end)""",
            what,
            {"cwd": str(self.editor.cwd), **origin},
        )
        return self.editor.wait(lambda: self.editor.lua("return result"))

    def resolve(self, *attachments, text=""):
        code = "local items, why = require('reprise.context').resolve(...); return items or why"
        items = self.editor.lua(code, attachments, text, str(self.editor.cwd))
        return items if isinstance(items, str) else [Attachment(**item) for item in items]

    def item(self, what, **origin):
        (item,) = self.resolve(self.gather(what, **origin))
        return item


@pytest.fixture
def context(bare):
    return Context(bare)


@pytest.fixture
def path(project):
    (path := project / "my notes%.txt").write_bytes(b"\xef\xbb\xbfone\r\ntwo\r\nthree\r\n")
    return path


def test_a_buffer_is_sent_as_it_is_at_send_time(context, edit, path, launch):
    buffer = edit(path)
    attachment = context.gather("buffer")
    buffer[0] = "edited"
    assert context.resolve(attachment, text=f"see @{path.name}") == [
        Attachment(f"{path.name} (unsaved)", path.as_uri(), "edited\ntwo\nthree\n")
    ]
    restarted = Context(launch())
    assert restarted.resolve(attachment)[0].text == "one\ntwo\nthree\n"
    path.unlink()
    assert "no such file" in restarted.resolve(attachment)


def test_a_buffer_without_a_file_survives_a_restart(bare, context, launch):
    bare.nvim.current.buffer[0] = "first"
    attachment = context.gather("buffer")
    bare.nvim.current.buffer[0] = "second"
    assert context.resolve(attachment)[0].text == "second\n"
    assert Context(launch()).resolve(attachment)[0].text == "first\n"


def test_selection_diagnostics_and_quickfix(bare, context, edit, path):
    edit(path)
    assert "Nothing is selected" in context.gather("selection")
    assert "no diagnostics" in context.gather("diagnostics")
    assert "is empty" in context.gather("quickfix")
    assert context.item("selection", line1=2, line2=3) == Attachment(
        f"{path.name}:2-3", path.as_uri() + "#L2:3", "two\nthree\n"
    )
    bare.lua("""
        local problem = { lnum = 1, col = 0, message = "odd", source = "lint", code = 7 }
        vim.diagnostic.set(vim.api.nvim_create_namespace("lint"), 0, { problem })
        vim.fn.setqflist({ { bufnr = vim.fn.bufnr(), lnum = 3, col = 2, text = "here" } })""")
    assert f"{path.name}:2:1: error: odd [lint 7]" in context.item("diagnostics").text
    assert f"{path.name}:3:2: here" in context.item("quickfix").text


def test_the_diff_holds_everything_uncommitted(context, git, project):
    assert "no uncommitted changes" in context.gather("diff")
    (project / "a").write_text("staged 語😀\n")
    git("add", "a")
    assert "+staged 語😀" in context.item("diff").text
    git("commit", "--quiet", "-m", "First")
    (project / "a").write_bytes(b"caf\xe9 au lait\n")
    (project / "fresh").touch()
    text = context.item("diff").text
    assert "+caf\ufffd au lait" in text
    assert text.endswith("Untracked files:\nfresh\n")
    (project / "a").write_text("long\n" * 500_000)
    assert "limit of 1 MB" in context.gather("diff")
    assert "not a git repository" in context.gather("diff", cwd=str(project.parent))


def test_paths_become_images_text_or_links(bare, context, project):
    image = b"\x89PNG\r\n\x1a\n\0\xff"
    for name, data in {"a.PNG": image, "binary": image, "big": b"x" * 200_000}.items():
        (project / name).write_bytes(data)
    (project / "src").mkdir()
    item = context.item("a.PNG")
    assert (base64.b64decode(item.data), item.mime) == (image, "image/png")
    (project / "shot.png").write_bytes(b"\xff\xd8\xff\xe0\0\x10JFIF")
    assert context.resolve(text="@shot.png")[0].mime == "image/jpeg"
    (project / "none.png").write_bytes(b"\0no image")
    for name in ("none.png", "binary", "big", "src/"):
        assert context.item(name) == Attachment(name, (project / name).as_uri())
    assert "no such file" in context.gather("missing")
    (project / "a.PNG").write_bytes(bytes(5 * 2**20 + 1))
    assert "limit of 5 MB" in context.gather("a.PNG")
    bare.nvim.current.buffer[0] = "x" * 2**20
    assert "limit of 1 MB" in context.gather("buffer")
    large = {"label": "large", "ready": {"label": "large", "uri": "", "text": "x" * 11 * 2**20}}
    assert "limit of 20 MB" in context.resolve(large, large)


def test_mentions_name_only_what_exists(context, project, path, edit):
    (project / "src").mkdir()
    for name in ("my", "src/a.c", "資料.md"):
        (project / name).touch()
    edit(project / "new.c")[0] = "unsaved"
    for text, labels in {
        "fix @my notes%.txt, then @my thing": [path.name, "my"],
        '@"my notes%.txt" @my\\ notes%.txt': [path.name],
        "(@src/a.c:1:5) and @src. @my:2nd": ["src/a.c:1", "src/", "my"],
        "この@資料.mdを見て": ["資料.md"],
        "@new.c": ["new.c (unsaved)"],
        "me@src @nobody @src.old @ src @. @/ @*": [],
        "why does `curl -d @my $URL` fail?": [],
        "``a ` @my`` and `b\n@my` but ` @src": ["src/"],
        "a ` b\n\n@my `": ["my"],
        "~~~\n```\n@src\n~~~\n@my": ["my"],
        '@"my notes%.txt":3-2 @new.c:1-9': [f"{path.name}:2-3", "new.c:1-9"],
        "```\n@src\n```\n@my": ["my"],
    }.items():
        assert [item.label for item in context.resolve(text=text)] == labels, text
    assert context.resolve(text=f"@{path.name}:2-3")[0].text == "two\nthree\n"
    assert context.resolve(text=f"@{path.name}:2, why?")[0].text == "two\n"
    assert "from 1 to 3" in context.resolve(text=f"@{path.name}:4-5")
