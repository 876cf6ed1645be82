"""Start-up, options and the command line. No host runs here."""

import subprocess

import pytest

from support.editor import NVIM, ROOT


def test_start_up_loads_no_module_and_maps_no_key(bare):
    loaded = bare.lua("return vim.tbl_keys(package.loaded)")
    assert [name for name in loaded if name.startswith("reprise")] == []
    maps = [
        each["lhs"] for each in bare.nvim.api.get_keymap("") if "Reprise" in each.get("rhs", "")
    ]
    assert maps
    assert all(lhs.startswith("<Plug>(reprise-") for lhs in maps)
    assert (bare.call("statusline"), bare.status().get("id")) == ("", None)
    assert bare.lua("return package.loaded['reprise.host']") is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"agnet": "codex"}, "there is no option `agnet`"),
        ({"agent": "nobody"}, "option `agent`: no agent is named nobody"),
        ({"panel": {"position": "up"}}, "option `panel.position` must be one of right, left"),
        ({"agents": {"mine": {"cmd": "x --acp"}}}, "option `agents.mine.cmd` must be a list"),
        ({"agents": {"mine": {"env": {"A": "b"}}}}, "option `agents.mine.cmd` is missing"),
        ({"agents": {"codex": {"env": {"A": 1}}}}, "option `agents.codex.env.A` must be a string"),
        ({"keys": {"panel": {"quit": "Q"}}}, "there is no option `keys.panel.quit`"),
        ("codex", "the argument of setup() must be a table"),
    ],
)
def test_a_wrong_option_is_named(bare, options, message):
    bare.call("setup", options)
    [notice] = bare.notices()
    assert message in notice


def test_setup_calls_add_up_and_keep_what_is_right(bare):
    bare.call("setup", {"agents": {"mine": {"cmd": ["a", "b"]}}, "follow": "yes"})
    bare.call("setup", {"agent": "mine", "agents": {"mine": {"cmd": ["c"]}, "gemini": False}})

    assert bare.lua("return require('reprise.config').agents().mine") == {"cmd": ["c"]}
    names = bare.nvim.call("getcompletion", "Reprise new ", "cmdline")
    assert sorted(names) == [
        "claude",
        "codex",
        "copilot",
        "demo",
        "kimi",
        "mine",
        "opencode",
        "qwen",
    ]


def test_installed_agents_are_completed_first_and_the_newer_presets_chosen_last(bare, tmp_path):
    def install(program):
        (tmp_path / program).touch(0o755)
        return bare.lua("return require('reprise.config').default_agent()")

    bare.lua("vim.env.PATH = ...", str(tmp_path))
    assert [install(name) for name in ("copilot", "qwen", "opencode")] == [
        "copilot",
        "qwen",
        "opencode",
    ]
    names = bare.nvim.call("getcompletion", "Reprise new ", "cmdline")
    assert names == ["copilot", "demo", "opencode", "qwen", "claude", "codex", "gemini", "kimi"]


def test_the_command_completes_and_explains_mistakes(bare):
    assert bare.nvim.call("getcompletion", "Reprise h", "cmdline") == ["handoff", "history"]
    for line, message in (
        ("Reprise frobnicate", "there is no subcommand `frobnicate`"),
        ("Reprise cancel now", "takes no argument"),
        ("Reprise new nobody", "no agent is named nobody"),
        ("Reprise export", "no session is open"),
    ):
        bare.command(line)
        assert message in bare.notices()[-1]
    bare.keys("q::Reprise history<CR>:quit<CR>")
    assert "close the command-line window" in bare.notices()[-1]


@pytest.mark.parametrize(
    ("then", "printed"),
    [
        ("io.write(require('reprise.config').options.panel.position) vim.cmd.quit()", "left"),
        ("vim.notify = function(text) io.write(text) vim.cmd.quit() end", "no option `agnet`"),
    ],
)
def test_options_from_an_init_file_count_at_once_and_are_checked_after_the_start(
    home, then, printed
):
    init = home / "init.lua"
    init.write_text(f"""
        vim.opt.runtimepath:prepend([[{ROOT}]])
        require("reprise").setup({{ panel = {{ position = "left" }}, agnet = "x" }})
        assert(not package.loaded["reprise.config"])
        {then}""")
    command = [NVIM, "--clean", "--headless", "-u", init]
    done = subprocess.run(command, env={"HOME": home}, capture_output=True, text=True, timeout=30)
    assert printed in done.stdout


def test_a_misspelt_default_agent_is_left_out(launch):
    editor = launch({"agent": "codx"})
    editor.command("Reprise")
    assert editor.status()["agent"] == "demo"
