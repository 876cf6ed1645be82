"""The lint that refuses a circle of requires."""

import subprocess
import sys

import pytest

from support.editor import ROOT


@pytest.fixture
def lint(tmp_path):
    """Lint three modules: p requires p.a, which requires p.b, whose source is given."""

    def lint(source):
        (tmp_path / "p").mkdir()
        (tmp_path / "p/init.lua").write_text('require("p.a")')
        (tmp_path / "p/a.lua").write_text('local b = require("p.b")')
        (tmp_path / "p/b.lua").write_text(f"local M = {{}}\n{source}")
        command = [sys.executable, ROOT / "scripts/lua_requires.py", tmp_path]
        return subprocess.run(command, capture_output=True, text=True)

    return lint


@pytest.mark.parametrize(
    "source",
    [
        'local p = require("p")',
        "function M.later() return require 'p' end",
        'local ok, p = pcall(require, "p")',
        'local p = package.loaded["p"]',
        "vim.cmd([[lua require('p/init').run()]])",
        'local dashes = "--"; require(\n  "p"\n)',
    ],
)
def test_a_circle_is_refused_and_printed(lint, source):
    done = lint(source)
    assert done.returncode == 1
    assert "p.a -> p.b" in done.stderr
    assert "p/b.lua:2: requires p\n" in done.stderr


@pytest.mark.parametrize(
    "source",
    ["require(name)", 'require("p." .. name)', "local load = require", "x = package.loaded.p"],
)
def test_a_require_that_cannot_be_read_is_refused(lint, source):
    done = lint(source)
    assert done.returncode == 1
    assert "p/b.lua:2: name the module" in done.stderr


def test_comments_prose_and_other_plugins_make_no_circle(lint):
    done = lint('-- require("p")\n--[[\nrequire(p) ]] print("we require it") require("snacks")')
    assert (done.returncode, done.stderr) == (0, "")
