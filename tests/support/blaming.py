"""Asks an Editor who wrote a line."""


def origin(editor, path, line):
    editor.lua(
        "_G.found = nil; require('reprise').blame(..., function(o) _G.found = { o or false } end)",
        {"path": str(path), "line": line},
    )
    return editor.wait(lambda: editor.lua("return _G.found"))[0] or None


def prompts(editor, path, count):
    return [(origin(editor, path, line + 1) or {}).get("prompt") for line in range(count)]
