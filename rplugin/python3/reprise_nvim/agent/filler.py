"""What real agents put in a replay that nobody said. docs/replays.md lists it by agent."""

import re

from reprise_nvim.model.replay import Filler


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.DOTALL)


FILLER = Filler(
    user=_any_of(
        # Gemini
        r"<session_context>.*</session_context>",
        r"(?:\[Function Response: [^\]\n]+\]\s*)+",
        # Claude
        r"\[Request interrupted by user[^\]\n]*\]",
        r"This session is being continued from a previous conversation that ran out of context\..*",
    ),
    agent=_any_of(
        # Gemini
        r"\[The previous response was interrupted[^\]\n]*\]",
        # Claude
        r"No response requested\.",
    ),
    whole_without_id=_any_of(
        # Codex
        r"Entered review mode: .*",
        r"Exited review mode\.\s*",
        r"Warning: This session was recorded with model .*",
    ),
    agent_without_id=_any_of(
        # Gemini
        r"\[Function Call: [^\]\n]{1,200}\]",
        r"\[Thought: true\]",
    ),
    attachment=_any_of(
        # Codex and Claude
        r"\[@[^\n]*?\]\(\w+:",
        # Claude, and our own form for agents that take no embedded resources
        r"\n+<context[ >]",
        # OpenCode
        r"\[/[^\]\n]+\]\n",
    ),
    # Codex
    inline_media=re.compile(r"\[@image\]\(data:(?P<mime>[\w/+.-]+);base64,[\w+/=]*\)"),
)
