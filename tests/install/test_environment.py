"""The environment that the plugin builds for itself."""

import shutil

import pytest
from packaging.requirements import Requirement

from install.neovim import wait_for
from support.processes import is_running


@pytest.fixture(autouse=True)
def plugin_and_python(machine, clone):
    machine.add_python()


def assert_works(machine, python):
    machine.run(python, "-I", "-c", "import acp, msgpack, pynvim")


def hold_downloads(machine):
    """Makes each install wait half-way, until the returned file exists."""
    sleep = shutil.which("sleep")
    machine.add_uv(f': > "$HOME/held-$$"; until [ -e "$HOME/go" ]; do {sleep} 0.05; done')
    return machine.home / "go"


def held_downloads(machine, count):
    wait_for(lambda: len(list(machine.home.glob("held-*"))) == count)
    return [int(path.name.removeprefix("held-")) for path in machine.home.glob("held-*")]


@pytest.mark.parametrize("tool", ["uv", "pip"])
def test_first_use_installs_the_pinned_versions_with_progress(machine, clone, tool):
    if tool == "uv":
        machine.add_uv()
    editor = machine.start()
    python = editor.python()

    assert machine.environments() == [python.parents[1]]
    assert ("uv = " in (python.parents[1] / "pyvenv.cfg").read_text()) == (tool == "uv")
    listing = "import importlib.metadata as m; print(*(d.version for d in m.distributions()))"
    installed = set(machine.run(python, "-c", listing).stdout.split())
    lines = (clone / "requirements.txt").read_text().splitlines()
    pins = [Requirement(line) for line in lines if "==" in line]
    ours = [pin for pin in pins if not pin.marker or pin.marker.evaluate()]
    assert {str(pin.specifier).removeprefix("==") for pin in ours} <= installed
    _, downloading, _, ready = editor.messages()
    assert "2/3: downloading" in downloading
    assert ready == "reprise: Python is ready"


def test_the_first_command_shows_progress_without_a_prompt_and_carries_on(machine):
    go = hold_downloads(machine)
    editor = machine.start()
    editor.lua("vim.notify = Notify")
    editor.nvim.ui_attach(60, 20)
    editor.nvim.input(":Reprise<CR>i")
    held_downloads(machine, 1)
    assert editor.nvim.api.get_mode() == {"mode": "i", "blocking": False}
    assert "Python 2/3" in editor.lua("return require('reprise').statusline()")

    editor.nvim.input("Sent too early<C-s><Esc>")
    go.touch()
    editor.wait_for(lambda: editor.status()["state"] == "idle")
    assert "Sent too early" in editor.transcript()
    assert "progress" not in editor.status()


def test_the_editor_stays_free_and_callers_share_one_install(machine):
    go = hold_downloads(machine)
    editor = machine.start()
    editor.ask("find")
    editor.ask("find")
    held_downloads(machine, 1)
    assert editor.ask("install") == 0
    go.touch()

    [environment] = machine.environments()
    assert editor.answers(3) == [{"python": str(environment / "bin/python")}] * 3
    held_downloads(machine, 1)


def test_later_starts_are_answered_at_once(machine):
    machine.add_uv()
    python = machine.start().python()
    editor = machine.start()
    assert editor.ask() == 1
    assert editor.answers() == [{"python": str(python)}]


def test_new_pins_renew_it_and_spare_the_one_that_may_be_in_use(machine, clone):
    machine.add_uv()
    pythons = []
    for release in range(3):
        with (clone / "requirements.txt").open("a") as pins:
            pins.write(f"# release {release}\n")
        pythons.append(machine.start().python())

    assert machine.environments() == [python.parents[1] for python in pythons[1:]]
    assert_works(machine, pythons[1])


def test_it_is_renewed_when_its_python_is_uninstalled(machine):
    machine.add_uv()
    old = machine.start().python()
    old.unlink()
    old.symlink_to(machine.home / "uninstalled")
    assert_works(machine, machine.start().python())


def test_install_keeps_a_sound_one_and_replaces_a_damaged_one(machine):
    machine.add_uv()
    editor = machine.start()
    first = editor.python("install")
    assert editor.python("install") == first

    shutil.rmtree(next(first.parents[1].glob("lib/*/site-packages/pydantic")))
    second = editor.python("install")
    assert_works(machine, second)
    assert machine.start().python() == second


def test_two_neovims_install_at_once(machine):
    go = hold_downloads(machine)
    editors = [machine.start(), machine.start()]
    for editor in editors:
        editor.ask()
    held_downloads(machine, 2)
    go.touch()

    for python in [editor.answers()[0]["python"] for editor in editors]:
        assert_works(machine, python)


def test_a_killed_install_is_never_used_and_is_cleared_away(machine):
    go = hold_downloads(machine)
    editor = machine.start()
    editor.ask()
    held_downloads(machine, 1)
    editor.kill()
    [half_made] = machine.environments()
    go.touch()

    assert_works(machine, machine.start().python())
    assert not half_made.exists()


def test_quitting_stops_the_install(machine):
    hold_downloads(machine)
    editor = machine.start()
    editor.ask()
    [pid] = held_downloads(machine, 1)
    editor.quit()
    wait_for(lambda: not is_running(pid), seconds=10)


@pytest.mark.parametrize("tool", ["uv", "pip"])
def test_an_active_project_virtualenv_is_neither_changed_nor_relied_on(machine, tool):
    if tool == "uv":
        machine.add_uv()
    project_venv = machine.make_venv(machine.project / ".venv", "pynvim").parents[1]
    machine.env["VIRTUAL_ENV"] = str(project_venv)
    machine.env["PATH"] = f"{project_venv}/bin:{machine.env['PATH']}"
    machine.env["PYTHONPATH"] = str(machine.project)
    for module in ("pip", "venv", "json", "acp"):
        (machine.project / f"{module}.py").write_text("raise SystemExit('a project file ran')")
    before = sorted(project_venv.glob("lib/*/site-packages/*"))

    python = machine.start().python()

    assert sorted(project_venv.glob("lib/*/site-packages/*")) == before
    shutil.rmtree(project_venv)
    assert_works(machine, python)


def test_the_build_script_installs_ahead_of_time(machine, clone):
    machine.add_uv()
    machine.run("nvim", "-l", clone / "build.lua")
    editor = machine.start()
    assert editor.ask() == 1
    assert_works(machine, editor.answers()[0]["python"])


# As lazy.nvim does it: in a coroutine, with the plugin not loaded.
BUILD_IN_COROUTINE = """
local thread, progress = coroutine.create(assert(loadfile(...))), {}
while coroutine.status(thread) ~= "dead" do
  local ok, message = coroutine.resume(thread)
  if not ok then
    return { failure = message }
  end
  progress[#progress + 1] = message
  vim.wait(10)
end
return { progress = table.concat(progress, "\\n") }
"""


def test_the_build_script_reports_to_a_plugin_manager(machine, clone):
    editor = machine.start("--clean")
    machine.add_uv("echo 'no route to host' >&2; exit 1")
    assert "no route to host" in editor.lua(BUILD_IN_COROUTINE, str(clone / "build.lua"))["failure"]

    machine.add_uv()
    progress = editor.lua(BUILD_IN_COROUTINE, str(clone / "build.lua"))["progress"]
    assert "reprise: setting up Python 2/3: downloading packages" in progress.splitlines()
    assert machine.start().ask() == 1
