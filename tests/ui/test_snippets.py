"""The snippets in the README, the docs and the help work as printed."""

import re
import textwrap

from support.editor import ROOT

HELP = (ROOT / "doc/reprise.txt").read_text()
PAGES = "".join(page.read_text() for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")))


def in_help(language):
    blocks = re.findall(rf">{language}\n(.*?)^<", HELP, re.DOTALL | re.MULTILINE)
    return [textwrap.dedent(block) for block in blocks]


LUA = [*re.findall(r"```lua\n(.*?)```", PAGES, re.DOTALL), *in_help("lua")]


def test_each_is_lua_and_its_options_are_accepted(bare):
    options = bare.lua("return vim.tbl_keys(require('reprise.config.schema').options.fields)")
    for snippet in LUA:
        is_spec = snippet.startswith("{")
        assert bare.lua("return (loadstring(...)) ~= nil", "return " * is_spec + snippet), snippet
        if is_spec:  # the <Plug> mappings, the help and the health check need the plugin loaded
            assert bare.lua("return " + snippet).get("lazy") is False, snippet
        elif snippet.startswith('require("reprise").setup'):
            bare.lua(snippet)
        elif snippet.split()[0] in options:
            bare.lua(f"require('reprise').setup({{ {snippet} }})")
        assert bare.notices() == [], snippet


def test_the_mappings_work_before_a_plugin_manager_has_loaded_the_plugin(editor):
    editor.lua("""
        vim.cmd("mapclear | unlet g:loaded_reprise")
        vim.api.nvim_create_user_command("Reprise", function(command)
          vim.cmd.runtime("plugin/reprise.lua")
          vim.cmd.Reprise(command.args)
        end, { nargs = "*" })""")
    [mappings] = [snippet for snippet in LUA if '"<Leader>a"' in snippet]
    [statusline] = [snippet for snippet in in_help("vim") if "statusline" in snippet]
    editor.lua(mappings)
    editor.command(statusline)
    editor.command("edit notes.txt | call setline(1, 'one')")
    editor.keys("\\a")
    assert editor.window("reprise")
    editor.keys("<C-w>hV\\a")
    editor.wait(lambda: "+ notes.txt:1" in editor.screen())
    editor.wait(lambda: re.search(r"notes.txt\[\+\] +scripted draft", editor.screen()))
