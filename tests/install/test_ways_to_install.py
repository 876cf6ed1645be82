"""However the plugin arrives, a user can chat, restart Neovim and get the conversation back."""

import json
import sys
from pathlib import Path

import pytest

from install.machine import UV

SESSIONS = """
Rows = nil
require("reprise").sessions({ scope = "all" }, function(rows) Rows = { rows = rows } end)
"""


def send(editor, text):
    editor.command(f"Reprise send {text}")
    editor.wait_for(lambda: text in editor.transcript() and editor.status()["state"] == "idle")


def sessions(editor):
    editor.lua(SESSIONS)
    return editor.wait_for(lambda: editor.lua("return Rows"))["rows"]


def do_the_main_job(machine, program="nvim"):
    editor = machine.start(program=program)
    editor.command("Reprise")
    send(editor, "Call me Ishmael")
    editor.command("Reprise new")
    editor.wait_for(lambda: "Ishmael" not in editor.transcript())
    editor.quit()

    editor = machine.start(program=program)
    editor.nvim.input(":Reprise history<CR>")
    editor.wait_for(lambda: "Call me Ishmael" in editor.text("reprise-history"))
    editor.nvim.input("<CR>")
    editor.wait_for(lambda: "Call me Ishmael" in editor.transcript())
    [row] = sessions(editor)
    quoted = editor.transcript().count("Ishmael")
    send(editor, "Who am I?")
    assert editor.transcript().count("Ishmael") > quoted, "the agent quotes what it remembers"
    assert [again["id"] for again in sessions(editor)] == [row["id"]]
    assert editor.nvim.vvars["errmsg"] == ""
    assert not [message for message in editor.messages() if "Traceback" in message]
    return editor


def assert_help_opens(editor):
    editor.command("help :Reprise")
    assert editor.nvim.current.buffer.name.endswith("doc/reprise.txt")


def install_launcher(machine, wheel):
    return machine.make_venv(machine.home / "Zoë's tools, mine", wheel).with_name("reprise-nvim")


def test_a_plain_clone_with_only_python_and_the_provider_off(machine, clone):
    machine.add_python()
    (machine.config / "init.lua").write_text("vim.g.loaded_python3_provider = 0")
    do_the_main_job(machine)
    assert len(machine.environments()) == 1


def test_vim_pack(machine, repository):
    if not machine.start("--clean").lua("return vim.pack ~= nil"):
        pytest.skip("vim.pack needs Neovim 0.12")
    machine.add_python()
    machine.add_uv()
    config = f"vim.pack.add({{ {json.dumps(repository.as_uri())} }}, {{ confirm = false }})"
    (machine.config / "init.lua").write_text(config)
    assert_help_opens(do_the_main_job(machine))


@pytest.mark.parametrize("has_all_we_need", [False, True])
def test_after_update_remote_plugins(machine, clone, has_all_we_need):
    machine.add_uv()
    packages = ["-r", clone / "requirements.txt"] if has_all_we_need else ["pynvim"]
    provider = machine.make_venv(machine.home / "provider", *packages)
    (machine.config / "init.lua").write_text(f"vim.g.python3_host_prog = [[{provider}]]")
    editor = machine.start()
    output = editor.nvim.funcs.execute("UpdateRemotePlugins")
    assert "generated rplugin manifest" in output
    assert "error" not in output.lower()
    editor.quit()

    editor = do_the_main_job(machine)
    assert editor.nvim.vars["python3_host_prog"] == str(provider)
    assert "reprise" not in (machine.data / "rplugin.vim").read_text()
    [host] = [channel for channel in editor.nvim.api.list_chans() if channel["stream"] == "job"]
    assert (host["argv"][0] == str(provider)) == has_all_we_need
    assert len(machine.environments()) == (0 if has_all_we_need else 1)


def test_the_wheel_with_pip(machine, wheel):
    python = machine.make_venv(machine.home / "tools")
    machine.run(sys.executable, "-m", "pip", "--python", python, "install", wheel)
    editor = do_the_main_job(machine, python.with_name("reprise-nvim"))
    assert_help_opens(editor)
    assert editor.python() == python
    assert machine.environments() == []


def test_a_git_url_with_pipx(machine, repository):
    machine.env["PIPX_BIN_DIR"] = str(machine.bin)
    machine.env["PIPX_HOME"] = str(machine.home.parent / "pipx")  # pipx refuses spaces.
    machine.run(sys.executable, "-m", "pipx", "install", f"git+{repository.as_uri()}")
    assert_help_opens(do_the_main_job(machine, "reprise-nvim"))
    assert machine.environments() == []


def test_the_wheel_from_an_existing_config(machine, wheel):
    python = machine.make_venv(machine.home / "tools", wheel)
    folder = machine.run(python.with_name("reprise-nvim"), "--runtimepath").stdout.strip()
    (machine.config / "init.lua").write_text(f"vim.opt.runtimepath:append([[{folder}]])")
    assert do_the_main_job(machine).python() == python


def test_the_launcher_passes_arguments_on_and_outlasts_a_runtimepath_reset(machine, wheel):
    launcher = install_launcher(machine, wheel)
    (machine.config / "init.lua").write_text("vim.o.runtimepath = vim.env.VIMRUNTIME")
    editor = machine.start(
        "notes 1.txt", "+let g:had_command = exists(':Reprise')", program=launcher
    )
    assert editor.nvim.funcs.argv() == ["notes 1.txt"]
    assert editor.nvim.vars["had_command"] == 2
    assert editor.python() == launcher.with_name("python")


def test_the_launcher_imports_none_of_our_dependencies(machine, wheel):
    python = machine.make_venv(machine.home / "tools", "--no-deps", wheel)
    assert machine.run(python.with_name("reprise-nvim"), "--version").stdout.startswith("NVIM")


def test_the_launcher_says_when_neovim_is_missing(machine, wheel):
    (machine.bin / "nvim").unlink()
    result = machine.run(install_launcher(machine, wheel), check=False)
    assert result.returncode == 1
    assert "Put Neovim 0.11 or newer on PATH" in result.stderr


def test_the_wheel_has_the_pins_and_the_tags_that_helptags_writes(machine, wheel, repository):
    launcher = machine.make_venv(machine.home / "tools", wheel).with_name("reprise-nvim")
    folder = Path(machine.run(launcher, "--runtimepath").stdout.strip())
    pins = (folder / "requirements.txt").read_text()
    assert pins == (repository / "requirements.txt").read_text()

    shipped = (folder / "doc/tags").read_text()
    (folder / "doc/tags").unlink()
    machine.start("--clean").lua("vim.cmd.helptags(vim.fn.fnameescape(...))", str(folder / "doc"))
    assert shipped == (folder / "doc/tags").read_text() != ""


def test_the_pins_satisfy_the_wheel(machine, wheel, repository):
    python = machine.make_venv(machine.home / "pinned", "-r", repository / "requirements.txt")
    machine.run(UV, "pip", "install", "--python", python, "--no-deps", wheel)
    machine.run(UV, "pip", "check", "--python", python)
