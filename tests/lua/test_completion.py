import pytest

COMMANDS = [
    {"name": "review", "description": "Review\nthe changes", "hint": "branch"},
    {"name": "compact", "description": "Shorten"},
]


@pytest.fixture
def prompt(bare, project):
    for name in ("src/main.c", "src/my notes.md", "build/main.o", "README"):
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).touch()
    bare.call("setup", {"prompts": dict.fromkeys(("explain", "fix", "test", "commit"), False)})
    bare.lua(
        """local session, buf = ..., vim.api.nvim_get_current_buf()
           require("reprise.completion").attach(buf, function() return session end)""",
        {"cwd": str(project), "commands": COMMANDS},
    )
    return bare


def popup(editor):
    info = editor.nvim.funcs.complete_info()
    return {item["word"] for item in info["items"]} if info["pum_visible"] else set()


def offers(editor, keys, *words):
    editor.keys(keys)
    editor.wait(lambda: popup(editor) == set(words))


def lines(editor):
    return editor.nvim.current.buffer[:]


def test_files_are_matched_fuzzily_without_ignored_or_deleted_ones(prompt, git, project):
    (project / ".gitignore").write_text("build\n.gitignore\n")
    git("add", "README")
    (project / "README").unlink()
    named = ("@buffer", "@diagnostics", "@diff", "@quickfix", "@selection")
    offers(prompt, "ié @", *named, "@src/", "@src/main.c", "@src/my notes.md")
    offers(prompt, "smnc", "@src/main.c")
    offers(prompt, "<BS><BS>ynot", "@src/my notes.md")
    offers(prompt, "<C-n><C-y>")
    assert lines(prompt) == ["é @src/my notes.md"]


def test_enter_stays_a_new_line(prompt):
    options = prompt.nvim.eval("&g:completeopt")
    offers(prompt, "i@mai", "@src/main.c", "@build/main.o")
    offers(prompt, "n", "@src/main.c", "@build/main.o")
    offers(prompt, "<CR>")
    offers(prompt, "@REA", "@README")
    prompt.keys("D<CR>")
    assert lines(prompt) == ["@main", "@READ", ""]
    assert prompt.nvim.eval("&g:completeopt") == options


def test_commands_complete_only_at_the_start(prompt):
    offers(prompt, "i/", "/review", "/compact")
    offers(prompt, "rv", "/review")
    (item,) = prompt.nvim.funcs.complete_info()["items"]
    assert (item["abbr"], item["menu"]) == ("/review branch", "Review the changes")
    for keys in (" /", "<CR>/", " me@"):
        prompt.keys(keys)
        assert popup(prompt) == set()


def test_a_dismissed_popup_returns_on_request(prompt):
    offers(prompt, "i/", "/review", "/compact")
    prompt.keys("<C-n>")
    prompt.keys("<C-e>")
    assert (popup(prompt), lines(prompt)) == (set(), ["/"])
    offers(prompt, "<C-x><C-o>", "/review", "/compact")


def test_folders_can_be_browsed(prompt):
    offers(prompt, "i@../proj", "@../project/")
    offers(prompt, "<C-n><C-y>", "@../project/src/", "@../project/build/", "@../project/README")


BLINK = {"bufnr": 1, "cursor": [1, 7], "line": "é @REA"}
CMP = {"context": {"bufnr": 1, "cursor": {"row": 1}, "cursor_before_line": "é @REA"}}


@pytest.mark.parametrize(
    "calls",
    [("blink", "enabled", "get_completions", BLINK), ("cmp", "is_available", "complete", CMP)],
)
def test_a_completion_plugin_gets_the_items_and_the_popup(prompt, calls):
    prompt.lua(
        """local plugin, applies, complete, request = ...
           local source = require("reprise.completion." .. plugin).new()
           assert(source[applies](source))
           source[complete](source, request, function(response) _G.response = response end)""",
        *calls,
    )
    (item,) = prompt.wait(lambda: prompt.lua("return response"))["items"]
    edit = item["textEdit"]
    assert (edit["newText"], edit["range"]["start"]["character"]) == ("@README", 3)
    prompt.keys("i/")
    assert popup(prompt) == set()


PLUGINS = """
  _G.joined = {}
  _G.blink_sources = { providers = {}, per_filetype = {} }
  package.loaded["blink.cmp.config"] = { sources = blink_sources }
  package.loaded["blink.cmp"] = {
    add_source_provider = function(id, provider) joined[id] = provider.module end,
    add_filetype_source = function(filetype, id) joined[filetype] = id end,
  }
  package.loaded["cmp.config"] = { filetypes = {} }
  package.loaded.cmp = {
    core = { sources = {} },
    register_source = function(name) joined.cmp = name end,
    setup = { filetype = function(_, config) joined.cmp_sources = config.sources end },
  }"""


@pytest.mark.parametrize("set_up", [False, True])
def test_completion_plugins_get_the_source_once(bare, set_up):
    bare.lua(PLUGINS)
    if set_up:
        bare.lua("""
            blink_sources.providers.mine = { module = "reprise.completion.blink" }
            package.loaded.cmp.core.sources[1] = { name = "reprise" }
            local own = { sources = { { name = "reprise" } } }
            require("cmp.config").filetypes["reprise-prompt"] = own""")
    bare.lua("require('reprise.completion.plugins').join()")
    unaided = {
        "reprise": "reprise.completion.blink",
        "reprise-prompt": "reprise",
        "cmp": "reprise",
        "cmp_sources": [{"name": "reprise"}],
    }
    assert bare.lua("return joined") == ({"reprise-prompt": "mine"} if set_up else unaided)
