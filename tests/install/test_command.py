"""However the plugin arrives, the `reprise` command is at a path that stays."""

import json
import shutil

from cli.command import serving
from store.history import History


def test_a_clone_gets_a_command_that_outlasts_updates(machine, clone):
    machine.add_python()
    machine.add_uv()
    with History(machine.home / "my history") as history:
        history.save("old", "heron", cwd=str(machine.project))
    command = machine.data / "reprise-bin/reprise"
    machine.run("nvim", "-l", clone / "build.lua")
    assert "holds no history" in machine.run(command, "search", check=False).stderr

    setup = f"require('reprise').setup({{ data_dir = [[{history.folder}]] }})"
    (machine.config / "init.lua").write_text(setup)
    machine.start().python()
    [first] = machine.environments()
    with (clone / "requirements.txt").open("a") as pins:
        pins.write("# an update\n")
    shutil.rmtree(first)
    lost = machine.run(command, "search", check=False)
    assert lost.returncode == 2 and ":Reprise install" in lost.stderr

    machine.run("nvim", "--clean", "-l", clone / "build.lua")
    assert json.loads(machine.run(command, "search", "--json", "heron").stdout)[0]["id"] == "old"
    with serving([command, "mcp"], machine.project) as server:
        assert "Session old" in server.call("search_history", query="heron")


def test_the_wheel_installs_it(machine, wheel):
    python = machine.make_venv(machine.home / "tools", wheel)
    with History(machine.data / "reprise") as history:
        history.save("old", "heron", cwd=str(machine.project))
    assert machine.run(python, "-m", "reprise_nvim", "search", "heron").stdout.startswith("old")
    with serving([python.with_name("reprise"), "mcp"], machine.project, machine.env) as server:
        assert "Session old" in server.call("search_history", query="heron")

    editor = machine.start(program=python.with_name("reprise-nvim"))
    path = editor.lua("return require('reprise.python.command').path()")
    assert path == str(python.with_name("reprise"))
