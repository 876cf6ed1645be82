-- The live view's preview. It borrows a session's own transcript buffer, so it follows the stream
-- at no cost, and shows a request exactly as the panel does.
local requests = require("reprise.panel.requests")
local sight = require("reprise.panel.sight")
local transcript = require("reprise.panel.transcript")
local windows = require("reprise.history.windows")

---@class reprise.Stream
---@field windows reprise.PickerWindows
---@field blank integer The buffer that it shows for no session.
---@field session? reprise.Session
---@field buf? integer That session's transcript.
---@field give_back? fun()
---@field aimed_at? table The request and the size that the view was last set for.
local Stream = {}
Stream.__index = Stream

---Neovim carries a window's options along with its buffer, from the panel and back to it.
local OPTIONS = { winbar = "", statusline = "", winhighlight = windows.PLAIN }

---The buffer has the panel's keys, so `<C-w>w` passes its window by.
---@param win integer
local function keep_out_of(win)
  vim.api.nvim_win_set_config(win, { focusable = false, mouse = true })
  vim.t.reprise_front_window = win
end

---@param opened reprise.PickerWindows
---@return reprise.Stream
function Stream.new(opened)
  local blank = vim.api.nvim_win_get_buf(opened.preview)
  vim.bo[blank].bufhidden = "hide"
  keep_out_of(opened.preview)
  return setmetatable({ windows = opened, blank = blank }, Stream)
end

---@param win integer
local function go_to_end(win)
  vim.api.nvim_win_call(win, function()
    vim.cmd("noautocmd keepjumps normal! Gzb")
  end)
end

---@param session reprise.Session
---@param win integer
---@return fun() give_back Leaves the buffer as the panel will expect it.
local function borrow(session, win)
  local buf = transcript.of(session).document.buf
  local is_new, found = vim.bo[buf].filetype == "", {}
  vim.api.nvim_win_set_buf(win, buf)
  transcript.shown_in(session, win)
  local place = not session.transcript.follows and vim.api.nvim_win_call(win, vim.fn.winsaveview)
  for name, value in pairs(OPTIONS) do
    found[name] = vim.api.nvim_get_option_value(name, { win = win, scope = "local" })
    vim.api.nvim_set_option_value(name, value, { win = win, scope = "local" })
  end
  go_to_end(win)
  return function()
    for name, value in pairs(found) do
      vim.api.nvim_set_option_value(name, value, { win = win, scope = "local" })
    end
    go_to_end(win)
    vim.api.nvim_win_call(win, function()
      vim.fn.winrestview(place or vim.empty_dict())
    end)
    if is_new then
      vim.bo[buf].filetype = "" -- the panel dresses it for a split
    end
  end
end

---@private
function Stream:let_go()
  local win = self.windows.preview
  if vim.api.nvim_win_is_valid(win) then
    -- A buffer comes and goes with the panel's winbar, which is an error in a single row.
    vim.api.nvim_win_set_config(win, { height = math.max(2, vim.api.nvim_win_get_height(win)) })
    if vim.api.nvim_win_get_buf(win) == self.buf then
      self.give_back()
    end
  end
  self.session, self.buf, self.aimed_at = nil, nil, nil
end

---The window goes with the buffer of a session that is deleted.
function Stream:mend()
  local lost = self.buf and not vim.api.nvim_buf_is_loaded(self.buf)
  if lost and not vim.api.nvim_win_is_valid(self.windows.preview) then
    windows.reopen_preview(self.windows, self.blank)
    keep_out_of(self.windows.preview)
  end
end

---The end of a request that does not fit is only its options, so the view begins at its start.
---@private
function Stream:aim()
  local win, session = self.windows.preview, self.session
  if not session then
    return
  end
  local document = transcript.of(session).document
  local request = table.remove(sight.requests(document))
  local aim = request and { request.id, vim.fn.winwidth(win), vim.fn.winheight(win) }
  if vim.deep_equal(aim, self.aimed_at) then
    return
  end
  self.aimed_at = aim
  go_to_end(win)
  if request and vim.fn.line("w0", win) >= request.first then
    sight.scroll_to(win, request)
  end
  requests.note_shown(document)
end

---@param session? reprise.Session
function Stream:show(session)
  local win = self.windows.preview
  if session == self.session and vim.api.nvim_win_get_buf(win) == (self.buf or self.blank) then
    return self:aim()
  end
  local height = vim.api.nvim_win_get_height(win)
  self:let_go()
  if session then
    self.session, self.give_back = session, borrow(session, win)
    self.buf = vim.api.nvim_win_get_buf(win)
  else
    vim.api.nvim_win_set_buf(win, self.blank)
  end
  vim.api.nvim_win_set_config(win, { height = height })
  self:aim()
end

function Stream:release()
  self:let_go()
  for _, tab in ipairs(vim.api.nvim_list_tabpages()) do
    vim.t[tab].reprise_front_window = nil
  end
  require("reprise.ui.buffers").wipe(self.blank)
end

return Stream
