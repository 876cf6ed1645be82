-- Marks lines to be drawn again when only their decorations have changed.
local M = {}

---Neovim's one way to do this is private, so a later version may drop or change it.
---@param target { buf?: integer, win?: integer, range?: [integer, integer] }
function M.later(target)
  local options = vim.tbl_extend("error", target, { flush = false })
  if not target.range then
    options.valid = false
  end
  if not pcall(vim.api.nvim__redraw, options) then
    vim.schedule(function()
      vim.cmd("redraw!")
    end)
  end
end

return M
