-- Opens and closes the picker, on the store or on the live sessions, and has the keys that both share.
local Stored = require("reprise.history.stored")
local buffers = require("reprise.ui.buffers")
local host = require("reprise.host")
local keys = require("reprise.ui.keys")
local text = require("reprise.text")
local windows = require("reprise.history.windows")

local M = {}

---@class reprise.PickerView What fills the picker's windows.
---@field windows reprise.PickerWindows
---@field index integer Of the selected row.
---@field search fun(self) The query has changed.
---@field draw fun(self)
---@field select fun(self, index: integer)
---@field row_height fun(self): integer
---@field handlers fun(self, close: fun()): reprise.Handlers
---@field release fun(self) Its windows are about to close.

---@type { view: reprise.PickerView, origin: integer, stored?: reprise.Picker }?
local current

local group = vim.api.nvim_create_augroup("reprise.history", {})

---@param go_back? boolean To the window that it was opened from.
local function remove(go_back)
  local open = current
  current = nil
  vim.api.nvim_clear_autocmds({ group = group })
  if not open then
    return
  end
  open.view:release()
  for _, win in pairs(open.view.windows) do
    if vim.api.nvim_win_is_valid(win) then
      vim.api.nvim_win_close(win, true)
    end
  end
  if go_back and vim.api.nvim_win_is_valid(open.origin) then
    vim.api.nvim_set_current_win(open.origin)
  end
end

---@param go_back? boolean
local function close(go_back)
  if current then
    buffers.stop_insert()
    remove(go_back)
  end
end

---@param view reprise.PickerView
local function watch(view)
  local function close_if_still_open()
    if current and current.view == view then
      close()
    end
  end
  local function on(event, options, callback)
    options.group = group
    options.callback = function()
      if windows.are_open(view.windows) then
        callback()
      else
        vim.schedule(close_if_still_open)
      end
    end
    vim.api.nvim_create_autocmd(event, options)
  end
  local searched = windows.query(view.windows)
  vim.api.nvim_buf_attach(vim.api.nvim_win_get_buf(view.windows.search), false, {
    on_lines = vim.schedule_wrap(function()
      if windows.are_open(view.windows) and windows.query(view.windows) ~= searched then
        searched = windows.query(view.windows)
        view:search()
      end
    end),
  })
  local in_list = ("<buffer=%d>"):format(vim.api.nvim_win_get_buf(view.windows.list))
  on("CursorMoved", { pattern = in_list }, function()
    local index = math.ceil(vim.fn.line(".") / view:row_height())
    if index ~= view.index then
      view:select(index)
    end
  end)
  on("VimResized", {}, function()
    windows.resize(view.windows)
    view:draw()
  end)
  on("User", { pattern = "RepriseSessionChanged" }, function()
    view:draw()
  end)
  on("User", { pattern = "RepriseTurnEnd" }, M.reload)
  -- Another float may be a dialog of ours, so only going to a split or the panel closes the picker.
  on("WinEnter", {}, function()
    local win = vim.api.nvim_get_current_win()
    if vim.fn.win_gettype(win) == "" or require("reprise.panel").owns(win) then
      vim.schedule(close_if_still_open)
    end
  end)
end

---@param view reprise.PickerView
---@param switch fun(query: string) Opens the other view.
---@return reprise.Handlers
local function handlers(view, switch)
  local function scrolling(key)
    return function()
      vim.api.nvim_win_call(view.windows.preview, function()
        vim.cmd("normal! " .. vim.keycode(key))
      end)
    end
  end
  local function leave()
    close(true)
  end
  local all = vim.tbl_extend("error", view:handlers(leave), {
    live = function()
      switch(windows.query(view.windows))
    end,
    scroll_down = scrolling("<C-d>"),
    scroll_up = scrolling("<C-u>"),
    close = leave,
  })
  function all.help()
    keys.show_help_of(all, "live", "history")
  end
  return all
end

---@generic V: reprise.PickerView
---@param make fun(opened: reprise.PickerWindows): V
---@param query? string
---@param switch fun(query: string)
---@return V
local function open(make, query, switch)
  remove(true)
  local origin, opened = vim.api.nvim_get_current_win(), windows.open()
  local view = make(opened) --[[@as reprise.PickerView]]
  current = { view = view, origin = origin }
  local search = vim.api.nvim_win_get_buf(opened.search)
  vim.api.nvim_buf_set_lines(search, 0, -1, false, { text.one_line(query or "") })
  local actions = handlers(view, switch)
  for _, win in pairs(opened) do
    keys.map(vim.api.nvim_win_get_buf(win), "live", actions)
    keys.map(vim.api.nvim_win_get_buf(win), "history", actions)
  end
  vim.api.nvim_set_current_win(opened.search)
  windows.dress(opened)
  watch(view)
  view:search()
  view:draw()
  vim.cmd.startinsert({ bang = true })
  return view
end

---The question takes the picker's place for a moment, unless the user has begun to type.
---@param picker reprise.Picker
local function offer_moved_sessions(picker)
  local moving, query = require("reprise.history.moving"), windows.query(picker.windows)
  moving.candidates(picker.cwd, function(gone)
    if
      #gone > 0
      and windows.are_open(picker.windows)
      and windows.query(picker.windows) == query
    then
      close(true)
      moving.ask(gone, picker.cwd, function()
        M.open(query)
      end)
    end
  end)
end

---@param query? string
function M.open(query)
  local picker = open(Stored.new, query, M.open_live)
  assert(current).stored = picker
  picker:once_loaded(function()
    picker:refresh()
    host.ask.agents_with_rows(nil, function(agents)
      picker.agents = agents
    end)
    if #picker.rows == 0 then
      offer_moved_sessions(picker)
    end
  end)
end

---@param query? string
---@param id? string The session to select.
function M.open_live(query, id)
  open(function(opened)
    return require("reprise.history.live").new(opened, id)
  end, query, M.open)
end

---The store has changed.
function M.reload()
  if current and current.stored then
    current.stored:load()
  end
end

return M
