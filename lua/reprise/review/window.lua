-- The user's code window, while a review or a preview uses it.
local bar = require("reprise.review.bar")
local panel = require("reprise.panel")

---The panel makes way if it leaves the code fewer columns.
local LEAST_COLUMNS = 72
local WINBAR = "%{%get(w:, 'reprise_review_bar', '')%}"

---@class reprise.review.Window
---@field id integer
---@field private origin integer The window that had the focus.
---@field private from_panel? "transcript"|"prompt"
---@field private hid_panel? boolean
---@field private before? { buf: integer, view: vim.fn.winsaveview.ret } Nothing for a new window.
---@field private winbar? string The user's, while ours is there.
local Window = {}
Window.__index = Window

---@param win integer
---@param value string
local function set_winbar(win, value)
  vim.api.nvim_set_option_value("winbar", value, { win = win, scope = "local" })
end

---@return reprise.review.Window window It has the focus.
function Window.take()
  local self = setmetatable({ origin = vim.api.nvim_get_current_win() }, Window)
  self.from_panel = ({ reprise = "transcript", ["reprise-prompt"] = "prompt" })[vim.bo.filetype]
  local had_panel, win = panel.is_visible(), panel.code_window()
  vim.cmd.stopinsert()
  if win then
    vim.api.nvim_set_current_win(win)
    vim.cmd("normal! m'")
    self.before = { buf = vim.api.nvim_get_current_buf(), view = vim.fn.winsaveview() }
  else
    local blank = vim.api.nvim_create_buf(false, true)
    vim.bo[blank].bufhidden = "wipe"
    win = panel.show_file(blank, nil, true)
  end
  local covered = vim.api.nvim_win_is_valid(self.origin) and vim.fn.win_gettype(self.origin) ~= ""
  if had_panel and (covered or vim.api.nvim_win_get_width(win) < LEAST_COLUMNS) then
    panel.hide()
  end
  self.id, self.hid_panel = win, had_panel and not panel.is_visible()
  return self
end

---The buffer that leaves stays loaded, whatever its 'bufhidden' says: the user did not leave it.
---@param win integer
---@param buf integer
function Window.put(win, buf)
  local old = vim.api.nvim_win_get_buf(win)
  local bufhidden = vim.bo[old].buftype == "" and vim.bo[old].bufhidden
  if bufhidden then
    vim.bo[old].bufhidden = "hide"
  end
  local shown, problem = pcall(vim.api.nvim_win_call, win, function()
    vim.cmd("keepalt keepjumps hide buffer " .. buf)
  end)
  if bufhidden and vim.api.nvim_buf_is_valid(old) then
    vim.bo[old].bufhidden = bufhidden
  end
  assert(shown, problem)
end

---@param buf integer
function Window:show(buf)
  if vim.api.nvim_win_get_buf(self.id) ~= buf then
    self:remove_bar()
    Window.put(self.id, buf)
  end
end

---The option is set once for each buffer, so as not to fight a plugin that insists on its own.
---@param content reprise.review.Bar
function Window:draw_bar(content)
  vim.w[self.id].reprise_review_bar = bar.format(self.id, content)
  if not self.winbar then
    self.winbar = vim.api.nvim_get_option_value("winbar", { win = self.id, scope = "local" })
    self.winbar = self.winbar ~= WINBAR and self.winbar or ""
    vim.b[vim.api.nvim_win_get_buf(self.id)].reprise_own_winbar = self.winbar
    set_winbar(self.id, WINBAR)
  end
  vim.cmd("redrawstatus!")
end

function Window:remove_bar()
  if self.winbar and vim.api.nvim_win_is_valid(self.id) then
    vim.w[self.id].reprise_review_bar = nil
    if vim.wo[self.id].winbar == WINBAR then
      set_winbar(self.id, self.winbar)
    end
  end
  self.winbar = nil
end

---A file stays in the window, and keeps the focus. A buffer of ours makes way for the earlier one.
---@param go_back? boolean The focus returns to where it came from.
---@param file_too? boolean A file makes way as well.
function Window:give_back(go_back, file_too)
  self:remove_bar()
  local open = vim.api.nvim_win_is_valid(self.id)
  local here = not open
    or vim.api.nvim_win_get_tabpage(self.id) == vim.api.nvim_get_current_tabpage()
  local focused, before = vim.api.nvim_get_current_win(), self.before
  local ours = open and (file_too or vim.bo[vim.api.nvim_win_get_buf(self.id)].buftype == "nofile")
  if ours and before then
    self:show(vim.api.nvim_buf_is_valid(before.buf) and before.buf or vim.fn.bufadd(""))
    vim.api.nvim_win_call(self.id, function()
      vim.fn.winrestview(before.view)
    end)
  end
  if self.hid_panel and here and require("reprise.session.registry").current then
    require("reprise.session.switching").show()
  end
  if ours and not before and not pcall(vim.api.nvim_win_hide, self.id) then
    self:show(vim.fn.bufadd("")) -- It is the last window.
  end
  if go_back and focused == self.id then
    if self.from_panel and panel.is_visible() then
      panel.focus(self.from_panel)
    elseif vim.api.nvim_win_is_valid(self.origin) then
      vim.api.nvim_set_current_win(self.origin)
    end
  end
end

-- A split copies a window's options, and a buffer remembers them.
vim.api.nvim_create_autocmd({ "BufWinEnter", "WinEnter" }, {
  group = vim.api.nvim_create_augroup("reprise.review.window", {}),
  callback = function()
    if vim.wo.winbar == WINBAR and not vim.w.reprise_review_bar then
      set_winbar(0, vim.b.reprise_own_winbar or "")
    end
  end,
})

return Window
