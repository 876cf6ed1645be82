-- A worktree's copy of a file looks just like the main folder's, so its window says which it is.
local paths = require("reprise.worktrees.paths")
local text = require("reprise.text")

local M = {}

---The bar goes when the window shows another buffer. A winbar of the user's follows the name.
---@param win integer
function M.mark(win)
  local name = paths.name_at(vim.api.nvim_buf_get_name(vim.api.nvim_win_get_buf(win)))
  if not name then
    return
  end
  local mark, own =
    ("%%#ReprisePath# worktree %s %%* "):format(text.literal(name)), vim.wo[win].winbar
  if not (vim.startswith(own, mark) or vim.w[win].reprise_review_bar) then
    vim.wo[win][0].winbar = mark .. ((own == "" or vim.startswith(own, "%!")) and "%t" or own)
  end
end

return M
