"""The host with no editor, and with two."""

import asyncio

import pytest

from reprise_nvim.app import App
from reprise_nvim.editor.client import Client
from reprise_nvim.editor.intents import sessions as intents
from reprise_nvim.history import search
from reprise_nvim.model.prompts import Queued
from reprise_nvim.store.listing import Filter
from support.scripts import ANSWERED, ask, say
from support.waiting import PATIENCE


@pytest.fixture
def run(home, agent):
    options = {
        "data_dir": str(home),
        "agents": {"scripted": {**agent.config, "history": "scripted"}},
        "listed": [],
        "timeouts": dict.fromkeys(("start", "request", "cancel", "idle", "silence"), 60),
        "checkpoints": dict.fromkeys(
            ("enabled", "max_files", "max_file_mb", "max_folder_mb", "keep_days", "keep_mb"), 0
        ),
    }

    async def with_app(scenario):
        app = App(options)
        try:
            await asyncio.wait_for(scenario(app), PATIENCE)
        finally:
            app.shut_down([])

    return lambda scenario: asyncio.run(with_app(scenario))


async def until(condition):
    while not condition():
        await asyncio.sleep(0.005)


async def take_turn(app, session, text):
    await app.prompting.send(session, Queued(text))
    await until(lambda: not session.busy)


def test_a_turn_search_and_export_need_no_editor(run, agent, project):
    (project / "a.txt").write_text("on disk\n")
    read = ask("fs/read_text_file", path=str(project / "a.txt"))
    agent.on_prompt("why?", read, ANSWERED, say("Because of the tides."))

    async def converse(app):
        await take_turn(app, app.sessions.start_draft("s", "scripted", str(project)), "why?")

    async def look_back(app):
        [row] = await search.find(app.storage, Filter(query="tides"))
        assert (row.title, row.snippet) == ("why?", "Because of the tides.")
        await app.organiser.export(row.id, str(project / "out.md"), overwrite=False)

    run(converse)
    run(look_back)
    assert "Because of the tides." in (project / "out.md").read_text()
    assert agent.answers()[0]["result"] == {"content": "on disk\n"}


def test_each_editor_has_its_own_view_and_one_that_leaves_ends_nothing(run, agent, project):
    agent.on_prompt("one", say("First answer."))
    agent.on_prompt("two", say("Second answer."))

    async def scenario(app):
        early, late = [], []
        first, second = Client(app, early.extend), Client(app, late.extend)
        intents.new(first, "s", "scripted", str(project))
        await take_turn(app, app.sessions["s"], "one")
        await until(lambda: "First answer." in str(early))
        assert "First answer." not in str(late)

        await intents.open_(second, "s", None, None)
        await until(lambda: "First answer." in str(late))
        await until(lambda: intents.forget(first, "s"))
        await take_turn(app, app.sessions["s"], "two")
        await until(lambda: "Second answer." in str(late))
        assert "Second answer." not in str(early)

    run(scenario)
    assert len(agent.sent("session/new")) == 1 and not agent.sent("session/load")
