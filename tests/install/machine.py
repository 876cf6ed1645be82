"""A user's machine in a temporary folder: a HOME, and a PATH with only what a test puts there."""

import os
import shlex
import shutil
import subprocess
import sys
import venv
from pathlib import Path

from install.neovim import Neovim
from support import scratch

ROOT = Path(__file__).resolve().parents[2]
NVIM = os.environ.get("REPRISE_TEST_NVIM") or ROOT / ".tools/bin/nvim"
UV = Path(sys.executable).with_name("uv")
# What git's own scripts and pip expect of any system.
SYSTEM_PROGRAMS = ["git", "sh", "sed", "basename", "uname"]


class Machine:
    def __init__(self, folder, wheelhouse):
        self.home = folder / "Zoë at home"
        self.bin = self.home / "bin"
        self.project = self.home / "my project"
        self.data = self.home / ".local/share/nvim"
        self.config = self.home / ".config/nvim"
        for path in (self.bin, self.project, self.config):
            path.mkdir(parents=True)
        self.env = {
            **scratch.VARIABLES,
            "HOME": str(self.home),
            "PATH": str(self.bin),
            "LANG": "C.UTF-8",
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": wheelhouse.as_uri(),
            "UV_NO_CONFIG": "1",
            "UV_OFFLINE": "1",
            "UV_FIND_LINKS": wheelhouse.as_uri(),
            "UV_PYTHON_DOWNLOADS": "never",
        }
        self.editors = []
        (self.bin / "nvim").symlink_to(NVIM)
        for name in SYSTEM_PROGRAMS:
            (self.bin / name).symlink_to(shutil.which(name))

    def add_program(self, name, script):
        path = self.bin / name
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        return path

    def add_python(self, name="python3", at_startup=None):
        """A Python with no packages. `at_startup` is a statement that makes it act the part."""
        python = self.make_venv(self.home / "pythons" / name)
        if at_startup:
            site_packages = next(python.parents[1].glob("lib/*/site-packages"))
            (site_packages / "act.pth").write_text(f"import sys; {at_startup}\n")
        return self.add_program(name, f'exec {shlex.quote(str(python))} "$@"')

    def add_uv(self, before_download=":"):
        """The real uv. `before_download` is shell code that runs ahead of `uv pip`."""
        script = f'if [ "$1" = pip ]; then {before_download}; fi\nexec {shlex.quote(str(UV))} "$@"'
        self.add_program("uv", script)

    def make_venv(self, folder, *packages):
        venv.create(folder, symlinks=True)
        python = folder / "bin/python"
        if packages:
            self.run(UV, "pip", "install", "--python", python, *packages)
        return python

    def environments(self):
        """The folders that the plugin has made for itself."""
        return sorted(self.data.glob("reprise-python/*"))

    def run(self, *command, check=True):
        result = subprocess.run(
            command, env=self.env, cwd=self.project, capture_output=True, text=True
        )
        assert result.returncode == 0 or not check, result.stdout + result.stderr
        return result

    def start(self, *arguments, program="nvim"):
        self.editors.append(Neovim([program, *arguments], self.env, self.project))
        return self.editors[-1]

    def close(self):
        for editor in self.editors:
            editor.kill()
