"""Sign-in and elicitation."""

from support.protocol import answer, methods, results
from support.scripts import ANSWERED, CAPABILITIES, ask, error, gate, notify

SIGNED_OUT = error("Authentication required", -32000)
RECORD_PAGES = "_G.pages = {}; vim.ui.open = function(url) table.insert(pages, url) end"


def page(url, **more):
    return ask(
        "elicitation/create", mode="url", elicitationId="e", message="Code 12", url=url, **more
    )


def form(required, **properties):
    schema = {"type": "object", "required": required, "properties": properties}
    return ask("elicitation/create", mode="form", message="Deploy?", requestedSchema=schema)


def test_signing_in_through_the_agent_sends_the_kept_prompt_and_logout_ends_it(editor, agent):
    offered = [{"id": "key", "name": "API key"}, {"id": "web", "name": "Browser"}]
    capabilities = {**CAPABILITIES, "auth": {"logout": {}}}
    agent.configure(initialize={"agentCapabilities": capabilities, "authMethods": offered})
    agent.on("session/new", SIGNED_OUT)
    agent.on("authenticate", error("No key is set"))
    editor.lua(RECORD_PAGES)
    editor.call("send", "hello")
    answer(editor, "Sign in to scripted", "answer 1")
    editor.wait_text("No key is set")

    agent.on("session/new")
    agent.on("authenticate", page("https://login.invalid/", requestId=3), ANSWERED)
    answer(editor, "2. Browser", "answer 2")
    answer(editor, "Host: login.invalid", "allow")
    editor.wait_text("Answer 1")
    assert [params["methodId"] for params in agent.sent("authenticate")] == ["key", "web"]
    assert agent.prompts() == ["hello"]

    editor.command("Reprise logout")
    editor.wait_notice("Signed out of scripted")
    agent.on_prompt("again", SIGNED_OUT)
    agent.on("authenticate", gate("never"))
    editor.call("send", "again")
    answer(editor, "Sign in to scripted", "answer 2")
    editor.wait(lambda: len(agent.sent("authenticate")) == 3)
    editor.command("Reprise cancel")
    editor.wait_state("stored")
    assert editor.said()[-3:] == [
        "Kept, not sent",
        "  again",
        "  :Reprise resume sends what is kept.",
    ]
    assert len(agent.pids()) == 2


def test_a_terminal_sign_in_runs_in_neovim_and_restarts_the_agent(start, agent, project):
    login = 'if [ "$1" = --login ]; then echo "$WHO?"; read word; [ "$word" = right ]; exit; fi'
    cmd = ["sh", "-c", f"{login}; exec {' '.join(agent.config['cmd'])}", "agent"]
    method = {"id": "t", "name": "Log in", "type": "terminal", "args": ["--login"]}
    offered = [{**method, "env": {"WHO": "Password"}}]
    agent.configure(initialize={"agentCapabilities": CAPABILITIES, "authMethods": offered})
    agent.on_prompt("hello", SIGNED_OUT)
    editor = start(agents={"scripted": {"cmd": cmd}})
    editor.command("Reprise")
    editor.call("send", "hello")

    answer(editor, "1. Log in", "allow")
    editor.wait(lambda: "Password?" in editor.screen())
    editor.keys("wrong<CR>")
    editor.wait_text("The sign-in ended with code 1.")
    editor.keys("<CR>")
    editor.wait(lambda: "Password?" not in editor.screen())
    agent.configure(prompts={})
    editor.command("Reprise")
    answer(editor, "1. Log in", "allow")
    editor.wait(lambda: "Password?" in editor.screen())
    editor.keys("right<CR>")
    editor.wait_text("Answer")

    assert editor.said().count("hello") == 1
    assert editor.nvim.current.window == editor.window("reprise-prompt")
    assert "authenticate" not in methods(agent)
    assert len(agent.pids()) == 2


def test_a_form_is_checked_and_reviewed_before_it_is_sent(editor, agent):
    places = [{"const": "dev", "title": "Development"}, {"const": "prod", "title": "Production"}]
    deploy = form(
        ["where", "copies"],
        where={"type": "string", "oneOf": places, "default": "dev"},
        copies={"type": "integer", "minimum": 1},
        tags={"type": "array", "items": {"enum": ["a", "b", "c"]}, "default": ["c"]},
        dry={"type": "boolean"},
        future={"type": "_colour"},
    )
    unfit = form(["future"], future={"type": "_colour"})
    agent.on_prompt("go", deploy, ANSWERED, unfit, form([]), ANSWERED)
    editor.call("send", "go")
    editor.wait_text("? scripted asks: Deploy?")
    assert editor.lua("return #menus") == 0

    editor.command("Reprise allow")
    editor.menu()
    editor.lua("table.remove(menus, 1).choose()")
    answer(editor, "1. Answer", "allow")
    assert editor.menu()["labels"] == ["● Development", "  Production"]
    editor.choose("Production")
    for wrong, problem in (("many", "a whole number"), ("0", "at least 1"), ("", "required")):
        editor.enter(wrong)
        assert problem in editor.menu()["prompt"]
    editor.enter("3")
    for label in ("] a", "Done", "No"):
        editor.choose(label)
    editor.wait_text("where: Production\n    copies: 3\n    tags: a, c\n    dry: No")
    assert agent.answers() == []

    editor.command("Reprise answer 2")
    editor.choose("● Production")
    editor.enter("4")
    for label in ("[x] c", "Done", "No"):
        editor.choose(label)
    answer(editor, "copies: 4", "allow")
    answer(editor, "2. Decline", "reject")
    editor.wait_state("idle")

    sent, refused, declined = results(agent)
    content = {"where": "prod", "copies": 4, "tags": ["a"], "dry": False}
    assert (sent, declined) == ({"action": "accept", "content": content}, {"action": "decline"})
    assert "required field future" in refused


def test_a_page_opens_only_on_the_users_word(editor, agent):
    agent.on_prompt(
        "go",
        *(page("file:///notes"), page("https://a.invalid\\@b.invalid/"), ANSWERED),
        *(page("https://good.invalid@xn--e1a.invalid/"), ANSWERED),
        *(page("https://done.invalid/"), gate("done")),
        *(notify("elicitation/complete", elicitationId="e"), ANSWERED),
        *(page("https://wanted.invalid/?a=1"), ANSWERED),
    )
    editor.lua(RECORD_PAGES)
    editor.call("send", "go")

    answer(editor, "Host: xn--e1a.invalid (an international name", "reject")
    editor.wait_text("done.invalid")
    agent.open_gate("done")
    answer(editor, "https://wanted.invalid/?a=1", "allow")
    editor.wait_state("idle")

    assert editor.lua("return pages") == ["https://wanted.invalid/?a=1"]
    assert all("Only well-formed http" in message for message in results(agent)[:2])
    assert [each["action"] for each in results(agent)[2:]] == ["decline", "cancel", "accept"]
    assert editor.said()[1:] == ["· scripted asks: Code 12", "  https://wanted.invalid/?a=1"]
