-- reprise.nvim and nothing else, for `make run` and for reproducing a bug:
--
--   nvim --clean -u path/to/reprise.nvim/scripts/minimal.lua
--
-- Its history is kept apart from yours, in the plugin's .tools/run/. It sets no environment
-- variable, so agents find their own config and logins as usual.
local root = vim.fn.fnamemodify(debug.getinfo(1, "S").source:sub(2), ":p:h:h")
local run_dir = root .. "/.tools/run"

vim.opt.runtimepath:prepend(root)
vim.o.directory = run_dir .. "/swap//"
vim.cmd.helptags(vim.fn.fnameescape(root .. "/doc"))

require("reprise").setup({
  data_dir = run_dir .. "/data",
  -- Add the options that your report needs here.
})
