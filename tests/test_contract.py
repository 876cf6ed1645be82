"""Lua and the host name the same messages. `make lint` holds Lua to their fields and types."""

import inspect
import re

from reprise_nvim import contract
from reprise_nvim.editor.dispatcher import INTENTS
from support.editor import ROOT

PACKAGE = ROOT / "rplugin/python3/reprise_nvim"


def declared(protocol):
    members = inspect.getmembers(protocol, inspect.isfunction)
    return {name for name, _ in members if not name.startswith("_")}


def named_in(paths, pattern):
    return {name for path in paths for name in re.findall(pattern, path.read_text())}


def test_lua_handles_each_event_and_procedure_and_no_other(bare):
    def handled(module):
        return set(bare.lua("return vim.tbl_keys(require(...).on)", module))

    assert handled("reprise.host.events") == declared(contract.Events)
    assert handled("reprise.host.procedures") == declared(contract.Procedures)


def test_the_host_sends_each_event():
    assert named_in(PACKAGE.rglob("*.py"), r"\b_?tell\.(\w+)\(") == declared(contract.Events)


def test_lua_asks_for_each_intent_and_no_other():
    sources = list((ROOT / "lua").rglob("*.lua"))
    assert named_in(sources, r"\b(?:ask|intents)\.(\w+)") == set(INTENTS)
    assert named_in(sources, r'host\.request\("(\w+)"') == {"reply"}, "the rest is typed"


def test_only_the_agent_layer_spells_the_names_of_the_wire():
    """The model folds updates as they come, so it knows their kinds, but no method."""
    methods = r"""["'](?:_?session|fs|terminal|elicitation)/\w+"""
    fields = r"""["'](?:sessionId|sessionUpdate|toolCallId|stopReason|optionId|_meta)["']"""
    for path in PACKAGE.rglob("*.py"):
        layer = path.relative_to(PACKAGE).parts[0]
        if layer not in ("agent", "demo"):
            assert not named_in([path], methods if layer == "model" else f"{methods}|{fields}"), (
                path
            )
