import pytest


@pytest.fixture
def edit(bare):
    """Open a file in the current window, whatever its name. Return its buffer."""

    def edit(path):
        bare.lua("vim.cmd.edit({ ..., magic = { file = false, bar = false } })", str(path))
        return bare.nvim.current.buffer

    return edit
