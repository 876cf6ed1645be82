-- Tells the host which files the user saves during a turn: those changes are not the agent's.
local host = require("reprise.host")
local views = require("reprise.views")

local M = {}

---@param view reprise.View
---@return boolean
local function is_busy(view)
  return vim.list_contains({ "connecting", "running", "waiting" }, views.state(view))
end

function M.watch()
  vim.api.nvim_create_autocmd({ "BufWritePost", "FileWritePost", "FileAppendPost" }, {
    group = vim.api.nvim_create_augroup("reprise.review.saves", {}),
    callback = function(event)
      local path = not vim.b[event.buf].reprise_agent_writes and vim.uv.fs_realpath(event.match)
      if path and vim.iter(vim.tbl_values(views.all)):any(is_busy) then
        host.request("file_saved", { path = vim.text.hexencode(path) })
      end
    end,
  })
end

return M
