-- A long paste is in a real fold, so that its text stays in the buffer and `/` finds it.
local M = {}

M.OPTIONS = {
  foldenable = true,
  foldlevel = 0,
  foldtext = "v:lua.require'reprise.panel.pastes'.label()",
  fillchars = "eob: ,fold: ",
}

---@return reprise.Chunk[]
function M.label()
  return { { ("▸ %d more lines"):format(vim.v.foldend - vim.v.foldstart + 1), "RepriseMuted" } }
end

---Makes the folds that the window lacks.
---@param document reprise.Document
---@param win integer
---@param patch? table[] Only those of the blocks in this.
---@return boolean any
function M.fold(document, win, patch)
  local keys = patch and {} or document.pastes
  for _, op in ipairs(patch or {}) do
    for _, part in ipairs(op.blocks or { op.block or op }) do
      keys[part.key or 0] = document.pastes[part.key]
    end
  end
  if next(keys) == nil or vim.wo[win].foldmethod ~= "manual" then
    return false
  end
  vim.api.nvim_win_call(win, function()
    local view = vim.fn.winsaveview()
    for key in pairs(keys) do
      local block = document.by_key[key]
      local top, first, last = document:row_of(block) + 1, unpack(block.paste)
      if last < block.count and vim.fn.foldlevel(top + first) == 0 then
        vim.cmd.fold({ range = { top + first, top + last } })
      end
    end
    vim.fn.winrestview(view)
  end)
  return true
end

return M
