"""Shapes of ACP for the tests of tests/protocol/."""

import time

KEY_PAUSE = 0.8


def select(option_id, current, *values, category=None):
    choices = [{"value": value, "name": value.title()} for value in values]
    named = {"id": option_id, "name": option_id.title(), "category": category or option_id}
    return {**named, "type": "select", "currentValue": current, "options": choices}


def diff(path, old, new):
    return [{"type": "diff", "path": str(path), "oldText": old, "newText": new}]


def terminal(terminal_id):
    return [{"type": "terminal", "terminalId": terminal_id}]


def results(agent):
    """Each answer's result, or its error's message."""
    return [
        each["result"] if "result" in each else each["error"]["message"] for each in agent.answers()
    ]


def outcomes(agent):
    """The option chosen for each permission request, or "cancelled"."""
    chosen = (result["outcome"] for result in results(agent) if "outcome" in result)
    return [each.get("optionId", each["outcome"]) for each in chosen]


def options_set(agent):
    return [(p["configId"], p["value"]) for p in agent.sent("session/set_config_option")]


def methods(agent):
    return [record["msg"]["method"] for record in agent.wire() if "method" in record["msg"]]


def press_after_reading(editor, keys):
    """Keys that answer a request count only after a pause."""
    time.sleep(KEY_PAUSE)
    editor.keys(keys)


def answer(editor, shown, command):
    """Wait for a request that shows this text, answer it by command, and wait until it has gone."""
    editor.wait(lambda: editor.status()["state"] == "waiting" and shown in editor.text())
    before = _drawn_requests(editor)
    editor.command(f"Reprise {command}")
    editor.wait(lambda: _drawn_requests(editor) != before)


def _drawn_requests(editor):
    """By id: one with the same text can take a request's place without changing the buffer."""
    code = """local id = require('reprise').status().id
        local session = require('reprise.session.registry').all[id]
        local document = require('reprise.panel.transcript').of(session).document
        return require('reprise.panel.sight').requests(document)"""
    return [request["id"] for request in editor.lua(code)]
