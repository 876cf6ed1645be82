import base64

from support.scripts import CAPABILITIES, UNTIL_CANCELLED, error, gate, say


def attached(agent):
    return agent.sent("session/prompt")[-1]["prompt"][1:]


def test_attachments_are_removable_and_sent_as_seen_in_a_form_that_the_agent_takes(
    start, agent, project
):
    editor = start(agents={"plain": agent.config})
    (project / "a.py").write_text("one\ntwo\nthree\n")
    (project / "b.txt").write_text("unwanted\n")
    (project / "shot.png").write_bytes(b"\x89PNG")
    uri = (project / "a.py").as_uri()
    editor.command("edit a.py")
    editor.keys("jVj:Reprise add<CR>")
    for what in ("b.txt", "shot.png", "buffer"):
        editor.command(f"Reprise add {what}")
    editor.keys("ggcwunsaved<Esc>")
    assert all(f"+ {name}" in editor.screen() for name in ("a.py:2-3", "b.txt", "shot.png"))

    editor.command("Reprise drop")
    editor.choose("b.txt")
    assert "b.txt" not in editor.screen()
    editor.ask("look")

    selection, image, buffer = attached(agent)
    assert selection["resource"]["uri"].startswith(f"{uri}#")
    assert selection["resource"]["text"].split() == ["two", "three"]
    assert (image["mimeType"], base64.b64decode(image["data"])) == ("image/png", b"\x89PNG")
    assert buffer["resource"] == {"uri": uri, "text": "unsaved\ntwo\nthree\n"}
    assert "+ a.py (unsaved)" in editor.said()

    editor.keys("ggV:Reprise send explain this<CR>")
    editor.wait_text("Answer 2")
    assert agent.prompts()[-1] == "explain this"
    assert [block["resource"]["text"].strip() for block in attached(agent)] == ["unsaved"]

    agent.configure(initialize={"agentCapabilities": {}})
    editor.command("Reprise new plain")
    editor.ask("compare @a.py with @shot.png")

    text, link = attached(agent)
    assert text["type"] == "text"
    assert f'<context ref="{uri}">\nunsaved\n' in text["text"]
    uri = (project / "shot.png").as_uri()
    assert link == {"type": "resource_link", "uri": uri, "name": "shot.png"}


def test_the_queue_is_editable_pauses_on_cancel_and_waits_after_a_restart(
    editor, start, agent, project
):
    (project / "a.txt").write_text("attached\n")
    agent.on_prompt("slow", say("working"), UNTIL_CANCELLED)
    editor.call("send", "slow")
    editor.wait_text("working")
    for text in ("kept", "dropped"):
        editor.call("send", text)
    editor.command("Reprise add a.txt")
    editor.call("send", "tpyo")
    editor.wait(lambda: editor.status()["queued"] == 3)

    editor.go_to("dropped")
    editor.keys("dd")
    editor.wait(lambda: "dropped" not in editor.text())
    editor.go_to("tpyo")
    editor.keys("<CR>")
    editor.wait_text("tpyo", "reprise-prompt")
    editor.keys("cctypo<Esc><CR>")
    editor.wait_text("typo")
    editor.command("Reprise cancel")
    editor.wait_text("Cancelled.")
    editor.wait_state("waiting")
    assert "allow" not in editor.screen()
    session = editor.status()["id"]
    editor.quit()

    later = start()
    later.call("open", session)
    later.wait_state("stored")
    assert later.text().count("Kept, not sent") == 2
    later.keys("ityping attaches<Esc>")
    later.wait_state("waiting")
    assert agent.prompts() == ["slow"]
    later.command("Reprise resume")
    later.wait_state("idle")
    assert agent.prompts() == ["slow", "kept", "typo"]
    assert attached(agent)[0]["resource"]["text"] == "attached\n"


def test_retry_puts_back_the_last_prompt_whether_or_not_it_was_sent(editor, agent, project):
    (project / "a.txt").write_text("attached\n")
    agent.on("session/new", error("Out of order"))
    editor.command("Reprise add a.txt")
    editor.call("send", "try this")
    editor.wait(lambda: "Kept, not sent" in editor.text() and editor.status()["state"] == "failed")

    agent.on("session/new")
    editor.command("Reprise retry")
    editor.wait_text("try this", "reprise-prompt")
    editor.keys("<CR>")
    editor.wait_text("Answer 1")
    editor.command("Reprise retry")
    editor.wait_text("try this", "reprise-prompt")
    editor.keys("A again<Esc><CR>")
    editor.wait_text("Answer 2")

    assert agent.prompts() == ["try this", "try this again"]
    assert [block["resource"]["text"] for block in attached(agent)] == ["attached\n"]


def test_steering_joins_the_running_turn_where_offered_and_else_queues(start, agent):
    editor = start(agents={"steerable": agent.config})
    agent.on_prompt("plain", say("working"), gate("plain"))
    editor.call("send", "plain")
    editor.wait_text("working")
    editor.command("Reprise steer turn left")
    editor.wait_notice("cannot be steered")
    agent.open_gate("plain")
    editor.wait_text("Answer 2")

    agent.configure(initialize={"agentCapabilities": CAPABILITIES, "_meta": {"steering": {}}})
    agent.on_prompt("steered", say("working"), gate("steered"), say("turned"))
    editor.command("Reprise new steerable")
    editor.call("send", "steered")
    editor.wait_text("working")
    editor.keys("iturn right<M-s>")
    [steer] = editor.wait(lambda: agent.sent("_session/steering"))
    agent.open_gate("steered")
    editor.wait_state("idle")

    assert steer["prompt"] == [{"type": "text", "text": "turn right"}]
    assert agent.prompts() == ["plain", "turn left", "steered"]
    assert editor.said() == ["steered", "working", "turn right", "turned"]


def test_retry_names_a_lost_attachment_though_the_text_holds_its_name(editor, start, project):
    for name in ("added.txt", "mentioned.txt"):
        (project / name).write_text("text\n")
    editor.command("edit mentioned.txt | normal iunsaved")
    editor.command("Reprise add added.txt")
    session = editor.ask("compare added.txt with @mentioned.txt")
    editor.quit()

    later = start()
    later.call("open", session)
    later.command("Reprise retry")
    assert later.wait_notice("no longer attached").endswith("attached: added.txt")
