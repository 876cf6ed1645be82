-- What setup() is given while Neovim starts. Checking it would add 2 ms to the start, so that
-- waits for the first use of the plugin, or until the first screen is up.
local M = {}

---@type { options: table? }[]
M.calls = {}

---@param options? table
function M.keep(options)
  table.insert(M.calls, { options = options and vim.deepcopy(options) })
  vim.api.nvim_create_autocmd("SafeState", {
    once = true,
    callback = vim.schedule_wrap(function()
      require("reprise.config")
    end),
  })
end

return M
