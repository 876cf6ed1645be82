"""Typing a secret, and looking for it afterwards."""


def type_at(editor, prompt, keys):
    editor.wait(lambda: prompt in editor.nvim.funcs.getcmdprompt())
    editor.nvim.input(keys)


def log_text(editor):
    editor.lua("_G.log = nil; require('reprise.host').ask.log({}, function(t) _G.log = t end)")
    return editor.wait(lambda: editor.lua("return _G.log"))


def places_that_hold(editor, secret):
    """Of all that Neovim and the plugin keep. The ShaDa file has the registers and histories."""
    editor.command(f"wshada! {editor.home}/shada")
    texts = {
        str(p): p.read_bytes().decode("latin-1") for p in editor.home.rglob("*") if p.is_file()
    }
    texts |= {f"buffer {each.name}": "\n".join(each[:]) for each in editor.nvim.buffers}
    texts |= {"log": log_text(editor), "screen": editor.describe()}
    texts |= {name: editor.nvim.command_output(name) for name in ("registers", "history all")}
    texts["environment"] = str(editor.nvim.funcs.environ())
    return [place for place, text in texts.items() if secret in text]
