"""Create .venv/ and .tools/bin/nvim. Does only what is missing, so every make target runs it."""

import argparse
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
OLDEST_NEOVIM = (0, 11)
FALLBACK_NEOVIM = "nvim=0.12.2"
# The name of the first stamp is shared with lua/reprise/python/environment.lua.
STAMPS = {"requirements.txt": "reprise-pins.txt", "requirements-dev.txt": "reprise-dev-pins.txt"}


def run(*command: str | Path, failure: str) -> None:
    if subprocess.run(command, cwd=ROOT).returncode != 0:
        sys.exit(failure)


def ensure_venv(venv: Path) -> None:
    python = venv / "bin" / "python"
    stamps = {venv / stamp: (ROOT / pins).read_bytes() for pins, stamp in STAMPS.items()}
    if python.exists() and all(s.exists() and s.read_bytes() == p for s, p in stamps.items()):
        return
    print(f"Installing the pinned Python packages into {os.path.relpath(venv)}", flush=True)
    if not (python.exists() and (venv / "bin" / "pip").exists()):
        failure = f"Could not create {venv}. On Debian and Ubuntu: apt install python3-venv"
        run(sys.executable, "-m", "venv", "--clear", venv, failure=failure)
    pip_install = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    pin_files = [f"--requirement={pins}" for pins in STAMPS]
    run(python, *pip_install, *pin_files, failure="Could not install the Python packages.")
    for stamp, content in stamps.items():
        stamp.write_bytes(content)


def neovim_on_path(own_link: Path) -> Path | None:
    folders = [f for f in os.get_exec_path() if Path(f).resolve() != own_link.parent]
    found = shutil.which("nvim", path=os.pathsep.join(folders))
    if found is None:
        return None
    banner = subprocess.run([found, "--version"], capture_output=True, text=True).stdout
    version = re.match(r"NVIM v(\d+)\.(\d+)", banner)
    if version is None or (int(version[1]), int(version[2])) < OLDEST_NEOVIM:
        return None
    return Path(found).absolute()


def ensure_neovim(venv: Path) -> None:
    link = ROOT / ".tools" / "bin" / "nvim"
    chosen = neovim_on_path(link)
    if chosen is None:
        prefix = ROOT / ".tools" / "nvim"
        failure = "Put Neovim 0.11 or newer on PATH, and try again."
        installer = ROOT / "scripts" / "conda_install.py"
        run(venv / "bin" / "python", installer, prefix, FALLBACK_NEOVIM, failure=failure)
        chosen = prefix / "bin" / "nvim"
    if not (link.is_symlink() and link.readlink() == chosen):
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(chosen)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only-venv", type=Path, metavar="DIR", help="just make a venv, in DIR")
    only_venv = parser.parse_args().only_venv
    if only_venv:
        ensure_venv(only_venv.resolve())
    else:
        ensure_venv(ROOT / ".venv")
        ensure_neovim(ROOT / ".venv")


if __name__ == "__main__":
    main()
