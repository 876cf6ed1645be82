"""`:help reprise` covers all that the code offers."""

import re
import shutil

from support.editor import ROOT

HELP = (ROOT / "doc/reprise.txt").read_text()
TAGS = set(re.findall(r"\*([^*\s]+)\*(?=\s)", HELP))


def section(tag):
    """From the tag to the next heading or tag of its kind."""
    kind = tag.rpartition("-")[0]
    return re.split(rf"\*{kind}-\w+\*|^===", HELP.split(f"*{tag}*")[1], flags=re.MULTILINE)[0]


def test_every_command_function_map_highlight_and_event_has_a_tag(bare):
    def names(table):
        return bare.lua(f"return vim.tbl_keys({table})")

    source = "".join(file.read_text() for file in (ROOT / "lua").rglob("*.lua"))
    python = "".join(file.read_text() for file in (ROOT / "rplugin").rglob("*.py"))
    events = {f"Reprise{name}" for name in re.findall(r'announce\("(\w+)"', source)}
    groups = set(names("require('reprise.ui.highlights').links"))
    wanted = {
        *(f":Reprise-{name}" for name in names("require('reprise.commands').subcommands")),
        *(f"reprise.{name}()" for name in names("require('reprise')")),
        *(m["lhs"] for m in bare.nvim.api.get_keymap("") if "(reprise-" in m["lhs"]),
        *(f"hl-{group}" for group in groups),
        *events,
    }
    assert events
    assert wanted - TAGS == set()
    assert set(re.findall(r'"(Reprise[A-Z]\w+)"', source + python)) - groups - events == set()


def test_every_option_and_its_fields_are_described(bare):
    fields = bare.lua("""
        local schema = require("reprise.config.schema")
        return vim.tbl_map(function(rule)
          return vim.tbl_keys(rule.fields or rule.each == schema.agent and rule.each.fields or {})
        end, schema.options.fields)""")
    fields["keys"] = []
    for option, names in fields.items():
        text = section(f"reprise-option-{option}")
        assert [name for name in names if f"`{name}`" not in text] == []


def test_every_key_is_listed_with_its_name(bare):
    for place, actions in bare.lua("return require('reprise.config.keys')").items():
        text = " ".join(section(f"reprise-keys-{place}").split())
        for action in actions:
            assert f"`{action['name']}` {' '.join(action['keys'])} " in text


def test_the_help_has_no_duplicate_tag_and_no_dead_link(bare, tmp_path):
    shutil.copytree(ROOT / "doc", tmp_path / "doc")
    bare.command(f"helptags {tmp_path}/doc")
    links = set(re.findall(r"\|([^|\s]+)\|", HELP))
    assert {link for link in links if "eprise" in link} - TAGS == set()
