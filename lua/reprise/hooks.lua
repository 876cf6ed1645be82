-- What a lower layer needs of a higher one, which it must not require. init.lua wires these up.
-- They do nothing without it, as when build.lua installs Python.

---@class reprise.Hooks
---@field early_setups fun(): { options: table? }[]? The setup() calls that wait to be checked.
---@field install_step fun(step?: string) Python's install has come to this step, or has ended.
---@field host_event fun(name: string, event?: table)
---@field status_changed fun()
---@field buffer_made fun(session: reprise.Session, buf: integer, scope: "transcript"|"prompt")
---@field prompt_drawn fun() It may need another height.
local M = vim.defaulttable(function()
  return function() end
end)

return M
