-- Where the user is in their code, also while they are in the panel.
local M = {}

---@type integer? For a panel with a tab page of its own.
local last_anywhere

---@param win? integer
---@return boolean
local function shows_code(win)
  return win ~= nil
    and vim.api.nvim_win_is_valid(win)
    and vim.fn.win_gettype(win) == ""
    and vim.bo[vim.api.nvim_win_get_buf(win)].buftype == ""
end

---@return integer? win The current one unless it is ours, else the code window last used.
function M.window()
  if not vim.b.reprise then
    return vim.api.nvim_get_current_win()
  elseif shows_code(vim.t.reprise_code_window) then
    return vim.t.reprise_code_window
  end
  return vim.iter(vim.api.nvim_tabpage_list_wins(0)):find(shows_code)
    or shows_code(last_anywhere) and last_anywhere
    or nil
end

---@param cwd string
---@return reprise.context.Origin
function M.get(cwd)
  local win = M.window()
  local origin = { buf = win and vim.api.nvim_win_get_buf(win), cwd = cwd }
  if win == vim.api.nvim_get_current_win() and vim.fn.mode():find("^[vV\22]") then
    local one, other = vim.fn.line("v"), vim.fn.line(".") -- the marks are set only afterwards
    origin.line1, origin.line2 = math.min(one, other), math.max(one, other)
  end
  return origin
end

vim.api.nvim_create_autocmd("WinLeave", {
  group = vim.api.nvim_create_augroup("reprise.origin", {}),
  callback = function()
    local win = vim.api.nvim_get_current_win()
    if shows_code(win) then
      vim.t.reprise_code_window, last_anywhere = win, win
    end
  end,
})

return M
