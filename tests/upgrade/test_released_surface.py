"""What configs and programs may use of version 0.1.0. Add to the plugin freely; never take a
name out of these lists."""

import re
import subprocess
import sys
from pathlib import Path

from support.editor import NVIM, ROOT
from support.protocol import select
from support.reviewing import wait_at
from support.scripts import ANSWERED, END_TURN, gate, permission, update

SUBCOMMANDS = """open toggle new next previous last history send steer cancel resume queue retry add
    drop allow reject answer mode model option follow logout review undo redo rename pin archive
    delete export import fork handoff release log install"""
PRESETS = "codex claude gemini opencode demo"
WORDS = {
    "add": "buffer selection diagnostics quickfix diff",
    "review": "session quickfix",
    "review session": "quickfix",
    "import": "cancel",
    "new": PRESETS,
    "handoff": PRESETS,
}
PLUGS = {
    "n": """open toggle new history last next previous cancel retry allow reject answer add mode
        model option review undo redo""",
    "x": "add",
}
FUNCTIONS = "setup open toggle new cancel history send sessions status statusline"

SERVERS = {
    "local_one": {"cmd": ["server", "--stdio"], "env": {"A": "b"}},
    "remote": {"url": "https://mcp.invalid/", "type": "http", "headers": {"A": "b"}},
    "streamed": {"url": "https://mcp.invalid/", "type": "sse"},
}
MINE = {
    "cmd": ["my-agent", "--acp"],
    "env": {"KEY": "value"},
    "options": {"mode": "read-only", "model": "large", "fast": True},
    "history": "codex",
    "install": "get my-agent",
    "mcp_servers": SERVERS,
    "additional_directories": ["~/notes"],
}
OPTIONS = [
    {"agents": {"mine": MINE, "codex": {"options": {"mode": "read-only"}}, "gemini": False}},
    {"agent": "mine"},
    {"mcp_servers": SERVERS},
    {"additional_directories": ["~/notes"]},
    {"data_dir": "~/history"},
    {"python": sys.executable},
    *({"panel": {"position": at}} for at in ("right", "left", "top", "bottom", "tab", "float")),
    {"panel": {"width": 0.3, "height": 0.3, "prompt_height": 5}},
    {"panel": {"width": 60, "height": 20}},
    {"follow": True},
    {"keys": {"prompt": {"send": ["<CR>", "i_<C-j>"]}, "panel": {"hide": False, "new": "N"}}},
    {"timeouts": {"start": 30, "request": 60, "cancel": 0.5, "idle": 900}},
    {"checkpoints": {"enabled": False, "keep_days": 30, "keep_mb": 2048}},
    {"checkpoints": {"max_files": 100000, "max_file_mb": 100, "max_folder_mb": 1024}},
]

KEYS = {
    "panel": {
        "cancel": "<C-c>",
        "allow": "ga",
        "reject": "gd",
        "new": "gN",
        "history": "gh",
        "next": "]r",
        "previous": "[r",
        "option": "go",
        "switch": "<Tab>",
        "hide": "q",
        "help": "g?",
    },
    "prompt": {
        "send": "<C-s> i_<C-s> <CR>",
        "steer": "gs i_<M-s>",
        "older": "<C-p> <Up> i_<Up>",
        "newer": "<C-n> <Down> i_<Down>",
        "drop": "gX",
    },
    "transcript": {
        "open": "<CR>",
        "jump": "gf",
        "remove": "dd",
        "next_turn": "]]",
        "previous_turn": "[[",
        "yank_code": "gy",
        "yank_answer": "gY",
        "review": "R",
        "undo": "U",
        "compose": "i a",
        "send": "<C-s>",
    },
    "history": {
        "open": "<CR> i_<CR>",
        "down": "<C-n> i_<C-n> <Down> i_<Down> j",
        "up": "<C-p> i_<C-p> <Up> i_<Up> k",
        "mark": "<Tab> i_<Tab>",
        "scope": "<C-a> i_<C-a>",
        "agent": "<C-g> i_<C-g>",
        "filter": "<C-f> i_<C-f>",
        "rename": "<C-e> i_<C-e>",
        "pin": "<C-t> i_<C-t>",
        "archive": "<C-y> i_<C-y>",
        "delete": "<C-x> i_<C-x>",
        "scroll_down": "<C-d> i_<C-d>",
        "scroll_up": "<C-u> i_<C-u>",
        "close": "<Esc> q <C-c> i_<C-c>",
        "help": "g? i_<C-/> i_<C-_>",
    },
    "review": {
        "next_hunk": "]c",
        "previous_hunk": "[c",
        "next_file": "]f",
        "previous_file": "[f",
        "keep": "dp",
        "revert": "do",
        "keep_file": "dP",
        "revert_file": "dO",
        "redo": "du",
        "quote": "dc",
        "quickfix": "dq",
        "close": "q",
        "help": "g?",
    },
    "review_list": {"open": "<CR>"},
    "help": {"close": "q <Esc> g?"},
    "log": {"close": "q"},
}
PLACES_BY_FILETYPE = {
    "reprise": ["panel", "transcript"],
    "reprise-prompt": ["panel", "prompt"],
    "reprise-search": ["history"],
    "reprise-history": ["history"],
    "reprise-preview": [],
    "reprise-review": ["review", "review_list"],
    "reprise-keys": ["help"],
    "reprise-log": ["log"],
}

HIGHLIGHTS = """Added Agent Attachment Command Error Heading Key Match Muted Notice Output Path
    Question Removed Rule Running Selected Success Thought Tool User Warning"""


def missing(names, found):
    return set(names.split()) - set(found)


def picked(table, expected):
    return {name: table.get(name) for name in expected}


def test_subcommands_and_their_words(bare):
    def offered(line):
        return bare.nvim.funcs.getcompletion(line, "cmdline")

    assert missing(SUBCOMMANDS, offered("Reprise ")) == set()
    for line, words in WORDS.items():
        assert missing(words, offered(f"Reprise {line} ")) == set(), line
    command = bare.nvim.api.get_commands({})["Reprise"]
    assert command["bang"] and command["range"]


def test_plug_maps_functions_and_the_modules_that_configs_name(bare):
    for mode, names in PLUGS.items():
        for name in names.split():
            assert f"Reprise {name}<CR>" in bare.nvim.funcs.maparg(f"<Plug>(reprise-{name})", mode)

    bare.lua("package.loaded.telescope = { register_extension = function(spec) return spec end }")
    for function in (
        *(f"require('reprise').{name}" for name in FUNCTIONS.split()),
        "require('reprise.completion.blink').new().get_completions",
        "require('reprise.completion.cmp').new().complete",
        "require('reprise.pickers.snacks').pick",
        "require('telescope._extensions.reprise').exports.reprise",
        "require('reprise.health').check",
    ):
        assert bare.lua(f"return vim.is_callable({function})"), function


def test_every_option_is_accepted_without_a_word(bare):
    for options in OPTIONS:
        bare.call("setup", options)
        assert bare.notices() == [], options

    bare.call("setup", {"never_an_option": True})
    bare.wait_notice("never_an_option")


def visit_every_window(editor):
    """Yield each filetype while a window shows it. The session has a turn with changes."""
    yield from ("reprise", "reprise-prompt")
    editor.command("Reprise log")
    yield "reprise-log"
    editor.command("close | Reprise review")
    wait_at(editor, "made", "text")
    yield "reprise-review"
    editor.command("tabclose")
    editor.command("Reprise history")
    yield from ("reprise-search", "reprise-history", "reprise-preview")
    editor.keys("<C-\\><C-n>g?")
    yield "reprise-keys"


def description(editor, filetype, key):
    """Of the key's mapping in that buffer, or None."""
    mode, lhs = ("i", key[2:]) if key.startswith("i_") else ("n", key)
    code = """local buf, lhs, mode = ...
        return vim.api.nvim_buf_call(buf, function()
          local map = vim.fn.maparg(lhs, mode, false, true)
          return map.buffer == 1 and map.desc or nil
        end)"""
    buffer = editor.wait(lambda: editor.window(filetype)).buffer
    return editor.lua(code, buffer.number, lhs, mode)


def test_filetypes_highlights_and_each_keys_name_and_defaults(start, agent, project):
    """A name stands for its default keys if the key given to it gets their description."""
    given = {
        place: {name: [f"_{place}.{name}.", "g?"][: 1 + (name == "help")] for name in names}
        for place, names in KEYS.items()
    }
    (elsewhere := project.with_name("elsewhere")).mkdir()
    plain, changed = editors = start(), start(cwd=elsewhere, keys=given)
    agent.on_prompt("edit", ("shell", "echo text > made"), END_TURN)
    for editor in editors:
        editor.call("send", "edit")
    for editor in editors:
        editor.wait_state("idle")
    assert changed.notices() == []

    visited = []
    for filetype, _ in zip(*map(visit_every_window, editors), strict=True):
        visited.append(filetype)
        plain.wait(lambda filetype=filetype: plain.window(filetype))
        for place in PLACES_BY_FILETYPE[filetype]:
            for name, defaults in KEYS[place].items():
                named = description(changed, filetype, given[place][name][0])
                found = {description(plain, filetype, key) for key in defaults.split()}
                assert named and found == {named}, (filetype, place, name)
    assert sorted(visited) == sorted(PLACES_BY_FILETYPE)

    for name in HIGHLIGHTS.split():
        assert plain.nvim.api.get_hl(0, {"name": f"Reprise{name}"}).get("link"), name


def test_events_and_the_fields_of_status_and_sessions(editor, agent, project):
    editor.lua("""
        _G.events = {}
        vim.api.nvim_create_autocmd("User", { pattern = "Reprise*", callback = function(event)
          events[event.match] = event.data
        end })""")
    options = [select("mode", "write", "write"), select("model", "small", "small")]
    agent.configure(settings={"configOptions": options})
    usage = update("usage_update", used=50, size=200, cost={"amount": 0.5, "currency": "USD"})
    agent.on_prompt("walrus", usage, permission("t", title="Build"), ANSWERED, END_TURN)
    parent = editor.ask("first")
    editor.command("Reprise handoff")
    editor.call("send", "walrus")
    editor.wait(lambda: editor.status().get("requests") == 1)
    editor.command("Reprise allow")
    editor.wait(lambda: editor.lua("return events.RepriseTurnEnd.id") != parent)
    editor.wait_state("idle")

    session = {"id": editor.status()["id"], "agent": "scripted"}
    shared = {
        **session,
        "title": "walrus",
        "cwd": str(project),
        "provider_session_id": agent.sent("session/prompt")[-1]["sessionId"],
        "pinned": False,
        "archived": False,
    }
    status = {**shared, "state": "idle", "draft": False, "queued": 0, "requests": 0}
    status |= {"mode": "Write", "model": "Small"}
    nested = {
        "usage": {"used": 50, "size": 200, "cost": 0.5, "currency": "USD"},
        "background": {"running": 0, "waiting": 0, "finished": 0},
    }
    events = editor.lua("return events")
    for found in (editor.status(), events["RepriseSessionChanged"]):
        assert picked(found, status) == status
        assert {name: picked(found[name], nested[name]) for name in nested} == nested
    for name, data in {
        "RepriseTurnStart": session,
        "RepriseTurnEnd": {**session, "outcome": "end_turn"},
        "ReprisePermission": {**session, "title": "Build"},
    }.items():
        assert picked(events[name], data) == data
    assert editor.call("statusline") == "scripted idle"

    filters = {"scope": "project", "agent": "scripted", "archived": False, "limit": 1}
    [row] = editor.sessions(query="walrus", **filters)
    fields = {**shared, "stored": True, "changed_outside": False, "parent": parent}
    assert picked(row, fields) == fields
    assert "walrus" in row["snippet"]
    assert 1e9 < row["updated_at"] < 1e11  # seconds
    assert editor.sessions(pinned=True) == editor.sessions(agent="codex") == []

    agent.outside_turn("theirs", "asked elsewhere", "answered elsewhere", project)
    agent.on("session/load", gate("never"))
    editor.command("Reprise import")
    assert isinstance(editor.wait(lambda: editor.status().get("progress")), str)


def test_global_variables(bare):
    assert bare.nvim.vars["loaded_reprise"]
    bare.command("delcommand Reprise | runtime plugin/reprise.lua")
    assert not bare.nvim.funcs.exists(":Reprise")

    bare.nvim.vars["reprise_python"] = "/no/such/python"
    bare.call("open")
    assert "/no/such/python" in bare.wait_notice("g:reprise_python")


def test_the_launcher_prints_its_runtime_path_or_passes_its_arguments_to_neovim(home):
    declared = re.search(
        r'^reprise-nvim = "(.+):(.+)"', (ROOT / "pyproject.toml").read_text(), re.M
    )
    program = "from {} import {} as main; main()".format(*declared.groups())
    (home / "nvim").symlink_to(Path(NVIM).resolve())
    env = {"HOME": home, "PATH": f"{home}:/usr/bin:/bin", "PYTHONPATH": ROOT / "rplugin/python3"}

    def launcher(*arguments):
        command = [sys.executable, "-c", program, *arguments]
        return subprocess.check_output(command, env=env, text=True, timeout=30).strip()

    assert launcher("--runtimepath") == str(ROOT)
    report = "lua io.write(vim.fn.exists(':Reprise'), ' ', vim.g.reprise_python)"
    assert launcher("--clean", "--headless", "-c", report, "-c", "quit") == f"2 {sys.executable}"
