import shutil

import pytest

from support.protocol import answer, methods, options_set, select
from support.scripts import CAPABILITIES, error, gate, say, update

OPTIONS = [
    select("mode", "write", "read-only", "write", "plan"),
    select("llm", "small", "small", "large", category="model"),
    {"id": "fast", "name": "Fast", "type": "boolean", "currentValue": False},
]


def completions(editor, line):
    return editor.nvim.funcs.getcompletion(line, "cmdline")


def choose_mode(editor, label):
    editor.command("Reprise mode")
    editor.choose(label)
    editor.wait(lambda: editor.status().get("mode") == label)


def test_options_are_picked_and_completed_before_the_first_prompt(start, agent):
    agent.configure(settings={"configOptions": OPTIONS})
    agent.on("session/new", gate("open"))
    editor = start(agents={"scripted": {**agent.config, "options": {"model": "Large"}}})
    editor.command("Reprise")
    editor.command("Reprise mode")
    agent.open_gate("open")

    assert editor.menu()["labels"] == ["  Read-Only", "● Write", "  Plan"]
    editor.choose("Read-Only")
    editor.keys("go")
    assert editor.menu()["labels"][1:] == ["Llm: Large", "Fast: off"]
    editor.choose("Fast")
    editor.choose("on")
    editor.command("Reprise mode bogus")
    editor.wait_notice("There are: read-only, write, plan")
    assert completions(editor, "Reprise mode r") == ["read-only"]
    assert completions(editor, "Reprise model ") == ["small", "large"]
    assert completions(editor, "Reprise option ") == ["mode", "llm", "fast"]
    assert completions(editor, "Reprise option fast ") == ["on", "off"]
    agent.on_prompt("go", say("ok"), update("current_mode_update", currentModeId="plan"))
    editor.ask("go")

    assert options_set(agent) == [("llm", "large"), ("mode", "read-only"), ("fast", True)]
    assert agent.sent("session/set_config_option")[-1]["type"] == "boolean"
    assert methods(agent)[-1] == "session/prompt"
    assert "Plan · Large" in editor.screen()


@pytest.mark.parametrize("loaded", [{"configOptions": OPTIONS}, {}], ids=["given", "omitted"])
def test_options_come_back_after_a_restore_with_no_throwaway_session(editor, start, agent, loaded):
    agent.configure(settings={"configOptions": OPTIONS})
    session = editor.ask("first")
    editor.command("Reprise model large")
    editor.wait(lambda: editor.status()["model"] == "Large")
    editor.quit()
    agent.configure(settings=loaded)
    before = len(options_set(agent))

    later = start(agents={"scripted": {**agent.config, "options": {"model": "small"}}})
    later.call("open", session)
    choose_mode(later, "Plan")

    assert {("llm", "large"), ("mode", "plan")} <= set(options_set(agent)[before:])
    assert later.status()["model"] == "Large"
    assert len(agent.sent("session/new")) == 1


def test_the_older_modes_and_models_are_set_by_their_own_methods(editor, agent):
    modes = {"currentModeId": "ask", "availableModes": [{"id": "ask"}, {"id": "yolo"}]}
    models = {"currentModelId": "a", "availableModels": [{"modelId": "b", "name": "Flash"}]}
    agent.configure(settings={"modes": modes, "models": models})
    agent.on("session/set_mode", say("[MODE_UPDATE] yolo"))
    agent.on("session/new", gate("open"))
    agent.on_prompt("go", say("working"), gate("end"))
    editor.call("send", "go")
    editor.command("Reprise model")
    agent.open_gate("open")

    editor.choose("Flash")
    editor.wait_text("working")
    choose_mode(editor, "yolo")
    editor.wait(lambda: editor.status()["model"] == "Flash")

    assert [params["modelId"] for params in agent.sent("session/set_model")] == ["b"]
    assert [params["modeId"] for params in agent.sent("session/set_mode")] == ["yolo"]
    assert editor.said() == ["go", "working"]


def test_a_read_only_session_never_comes_back_able_to_write_unasked(editor, start, agent):
    agent.configure(settings={"configOptions": OPTIONS})
    session = editor.ask("first")
    choose_mode(editor, "Read-Only")
    editor.quit()
    agent.on("session/set_config_option", error("Modes are broken"))

    later = start()
    later.call("open", session)
    later.command("Reprise mode plan")
    answer(later, "mode could not be restored", "reject")
    later.wait_state("failed")
    assert later.status()["mode"] == "Read-Only"
    later.call("send", "second")
    later.wait_text("1. Continue in “Write”")
    assert agent.prompts() == ["first"]
    later.command("Reprise allow")
    later.wait_text("Answer 2")

    assert later.status()["mode"] == "Write"


def test_a_prompt_for_a_folder_that_is_gone_waits_for_the_users_word(
    start, agent, project, tmp_path
):
    (gone := tmp_path / "gone").mkdir()
    editor = start(cwd=gone)
    session = editor.ask("first")
    editor.quit()
    shutil.rmtree(gone)

    later = start()
    later.call("open", session)
    later.call("send", "second")
    answer(later, "folder no longer exists", "reject")
    later.wait_state("failed")
    assert not agent.sent("session/load")
    later.command("Reprise resume")
    answer(later, f"Continue in {project}", "allow")
    later.wait_text("Answer 2")

    assert [params["cwd"] for params in agent.sent("session/load")] == [str(project)]


def test_servers_and_directories_go_with_new_load_and_resume(start, agent, tmp_path):
    sessions = {"resume": {}, "additionalDirectories": {}}
    able = {**CAPABILITIES, "mcpCapabilities": {"http": True}, "sessionCapabilities": sessions}
    servers = {
        "local": {"cmd": ["cat", "-u"], "env": {"KEY": "value"}},
        "web": {"url": "https://mcp.invalid", "headers": {"Name": "value"}},
        "old": {"url": "https://mcp.invalid/sse", "type": "sse"},
    }
    editor = start(mcp_servers=servers, additional_directories=[str(tmp_path)])
    for capabilities in (able, able, {**able, "loadSession": False}):
        agent.configure(initialize={"agentCapabilities": capabilities})
        editor.ask("hello")
        editor.command("Reprise release")
        editor.wait_state("stored")

    cat, env = shutil.which("cat", path="/usr/bin:/bin"), [{"name": "KEY", "value": "value"}]
    headers = [{"name": "Name", "value": "value"}]
    for method in ("session/new", "session/load", "session/resume"):
        [params] = agent.sent(method)
        assert params["additionalDirectories"] == [str(tmp_path)]
        assert params["mcpServers"] == [
            {"name": "local", "command": cat, "args": ["-u"], "env": env},
            {"name": "web", "type": "http", "url": "https://mcp.invalid", "headers": headers},
        ]
    editor.command("Reprise log")
    editor.wait_text("does not support it: the MCP server old", "reprise-log")
