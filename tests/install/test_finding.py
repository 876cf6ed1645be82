"""Which interpreter is chosen, and what the user is told when there is none."""

import shutil
import socketserver
import threading

import pytest

pytestmark = pytest.mark.usefixtures("clone")


def test_the_option_wins_over_the_launcher_which_wins_over_the_checkout(machine, clone):
    in_checkout = machine.make_venv(clone / ".venv")
    editor = machine.start()
    assert editor.lua("return require('reprise.python').known()") is None
    shutil.copy(clone / "requirements.txt", clone / ".venv/reprise-pins.txt")
    assert editor.python() == in_checkout

    editor.nvim.vars["reprise_python"] = str(machine.add_python("launcher"))
    assert editor.python() == machine.bin / "launcher"

    machine.add_python("mine")
    editor.lua("require('reprise').setup({ python = '~/bin/mine' })")
    assert editor.python() == editor.python("install") == machine.bin / "mine"
    assert editor.messages() == ["reprise: nothing to install: using ~/bin/mine"]


def test_a_wrong_python_option_is_named(machine):
    machine.add_python()
    editor = machine.start()
    editor.lua("require('reprise').setup({ python = '~/nowhere' })")
    assert "the `python` option names ~/nowhere" in editor.answer()["failure"]


def test_an_interpreter_that_has_our_dependencies_saves_an_install(machine, clone):
    machine.add_python()
    python = machine.make_venv(machine.home / "provider", "-r", clone / "requirements.txt")
    editor = machine.start()
    editor.nvim.vars["python3_host_prog"] = str(python)
    assert editor.python() == python
    assert machine.environments() == []


def test_one_that_has_other_versions_of_them_is_passed_over(machine, clone):
    machine.add_uv()
    python = machine.make_venv(machine.home / "provider", "-r", clone / "requirements.txt")
    metadata = next(machine.home.glob("provider/lib/*/*/agent_client_protocol-*/METADATA"))
    older = metadata.read_text().replace("\nVersion: ", "\nVersion: 0.")
    metadata.unlink()  # It may be a hard link into uv's cache.
    metadata.write_text(older)
    editor = machine.start()
    editor.nvim.vars["python3_host_prog"] = str(python)
    assert [editor.python().parents[1]] == machine.environments()


def test_a_good_python_is_found_behind_an_old_one_and_a_broken_one(machine):
    machine.add_uv()
    machine.add_python("python3", at_startup="sys.version_info = (3, 9, 6)")
    machine.add_program("python", "echo 'pyenv: python: command not found' >&2; exit 127")
    machine.add_python("python3.12")
    assert [machine.start().python().parents[1]] == machine.environments()


def test_no_python_says_what_to_install_and_the_next_try_works(machine):
    editor = machine.start()
    assert editor.answer()["failure"] == (
        "no Python was found on PATH. Install Python 3.10 to 3.15 or uv, then run :Reprise install."
    )
    machine.add_python()
    machine.add_uv()
    assert editor.python().exists()


def test_an_old_python_is_named_with_its_version(machine):
    python = machine.add_python(at_startup="sys.version_info = (3, 9, 6)")
    failure = machine.start().answer()["failure"]
    assert failure.startswith(f"{python} is Python 3.9. Install Python 3.10")


def test_a_missing_venv_module_names_the_package(machine):
    machine.add_python(at_startup="sys.modules['ensurepip'] = None")
    failure = machine.start().answer()["failure"]
    assert "has no venv module" in failure
    assert "apt install python3." in failure


def test_a_data_folder_that_cannot_be_written_is_named(machine):
    machine.add_python()
    (machine.data / "reprise-python").touch()
    failure = machine.start().answer()["failure"]
    assert failure.startswith(f"cannot write to {machine.data}/reprise-python")


@pytest.fixture
def dead_index():
    """A package index that hangs up on everyone."""
    with socketserver.TCPServer(("127.0.0.1", 0), socketserver.BaseRequestHandler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_address[1]}/simple"
        server.shutdown()


@pytest.mark.parametrize("tool", ["uv", "pip"])
def test_no_network_says_so_and_leaves_nothing_behind(machine, dead_index, tool):
    machine.add_python()
    if tool == "uv":
        machine.add_uv()
    for name in ("PIP_NO_INDEX", "PIP_FIND_LINKS", "UV_OFFLINE", "UV_FIND_LINKS"):
        del machine.env[name]
    machine.env |= {"PIP_INDEX_URL": dead_index, "UV_DEFAULT_INDEX": dead_index}
    machine.env["UV_HTTP_RETRIES"] = "0"

    advice, complaint = machine.start().answer()["failure"].split("\n", 1)

    assert "Check the network" in advice
    assert ":Reprise install" in advice
    assert "error" in complaint.lower()
    assert machine.environments() == []


def test_after_a_failure_typing_tries_no_install_and_the_next_command_carries_on(machine):
    editor = machine.start()
    editor.lua("vim.cmd.Reprise(); vim.cmd('Reprise send Keep this')")
    editor.wait_for(lambda: editor.text("reprise-prompt") == "Keep this")
    editor.nvim.input("A too<Esc>")
    editor.lua("vim.defer_fn(function() Paused = true end, 1500)")  # Past the saving of the text.
    editor.wait_for(lambda: editor.lua("return Paused"))
    [failure] = editor.messages()
    assert "no Python was found" in failure

    machine.add_python()
    machine.add_uv()
    editor.command("Reprise send")
    editor.wait_for(lambda: editor.status()["state"] == "idle")
    assert "Keep this too" in editor.transcript()
