-- What a lower layer needs of a higher one, which it must not require. init.lua wires these up.
-- They do nothing without it, as when build.lua installs Python.

---@class reprise.Hooks
---@field install_step fun(step?: string) Python's install has come to this step, or has ended.
---@field host_event fun(name: string, event?: table)
---@field status_changed fun()
---@field buffer_made fun(session: reprise.Session, buf: integer, scope: "transcript"|"prompt")
---@field prompt_drawn fun() It may need another height.
local M = vim.defaulttable(function()
  return function() end
end)

---What setup() is given while Neovim starts. Checking it would add 2 ms to the start, so that
---waits for the first use of the plugin, or until the first screen is up.
---@type { options: table? }[]
M.early_setups = {}

return M
