"""An agent never hears a prompt that the stored transcript lacks."""

import contextlib
import sqlite3


def test_a_prompt_is_not_sent_while_the_transcript_cannot_take_it(editor, agent):
    editor.ask("first")
    with contextlib.closing(sqlite3.connect(editor.data_dir / "history.db", timeout=30)) as db:
        # The queue still takes the prompt. Only its move to the transcript fails.
        db.execute("""CREATE TRIGGER refuse BEFORE INSERT ON entries
                      WHEN instr(new.data, CAST('second' AS BLOB))
                      BEGIN SELECT raise(ABORT, 'no room'); END""")
        editor.call("send", "second")
        editor.wait(lambda: "Kept, not sent" in editor.text() or "second" in agent.prompts())
        assert agent.prompts() == ["first"]
        editor.wait_text("no room")
        db.execute("DROP TRIGGER refuse")

    editor.command("Reprise resume")
    editor.wait_text("Answer 2")
    assert agent.prompts() == ["first", "second"]
    assert editor.said().count("second") == 1
