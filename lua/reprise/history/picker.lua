-- The history picker: what it shows, and what its keys do.
local Document = require("reprise.render.document")
local config = require("reprise.config")
local history = require("reprise.history")
local host = require("reprise.host")
local keys = require("reprise.ui.keys")
local list = require("reprise.history.list")
local text = require("reprise.text")
local windows = require("reprise.history.windows")
require("reprise.render.decorations")

local M = {}

local PAGE = 60

---@class reprise.Picker Kept in step with the store. The selection is a row's id, not a line.
---@field windows reprise.PickerWindows
---@field cwd string
---@field everywhere boolean
---@field agent? string
---@field agents? string[] Those that have rows.
---@field filter? "pinned"|"archived"
---@field limit integer
---@field rows reprise.Row[]
---@field shown_query string The query that `rows` answer.
---@field index integer
---@field marked table<string, reprise.Row>
---@field note? string About the agents' own lists.
---@field loading? boolean
---@field failure? string Why the last load failed.
---@field outdated? boolean Something changed while loading.
---@field restart? boolean The next rows answer another question, so the selection starts at the top.
---@field when_loaded? fun()
---@field previewed? string
---@field previewing? boolean
---@field preview reprise.Document
local Picker = {}
Picker.__index = Picker

---@return reprise.Picker
function Picker.new()
  local opened = windows.open()
  return setmetatable({
    windows = opened,
    preview = Document.new(vim.api.nvim_win_get_buf(opened.preview)),
    cwd = vim.fn.getcwd(),
    everywhere = false,
    limit = PAGE,
    rows = {},
    shown_query = "",
    index = 1,
    marked = {},
  }, Picker)
end

---@return boolean
function Picker:is_open()
  return vim.iter(vim.tbl_values(self.windows)):all(vim.api.nvim_win_is_valid)
end

---@return string
function Picker:query()
  local buf = vim.api.nvim_win_get_buf(self.windows.search)
  return table.concat(vim.api.nvim_buf_get_lines(buf, 0, -1, false), " ")
end

---@return reprise.Row?
function Picker:selected()
  return self.rows[self.index]
end

---@private
---@param preview { blocks: reprise.Block[], focus?: integer }
---@param row? reprise.Row
function Picker:show_preview(preview, row)
  local win, blocks = self.windows.preview, preview.blocks
  self.preview:apply({ { op = "reset" }, blocks[1] and { op = "insert", blocks = blocks } })
  local last = math.max(1, vim.api.nvim_buf_line_count(self.preview.buf) - 1)
  vim.api.nvim_win_set_cursor(win, { math.min(last, (preview.focus or last) + 1), 0 })
  vim.api.nvim_win_call(win, function()
    vim.cmd("noautocmd normal! " .. (preview.focus and "zz" or "zb"))
  end)
  windows.label(win, "title", row and vim.fn.fnamemodify(row.cwd, ":~") or "")
end

---One request at a time, so that holding a key down does not pile them up.
---@private
function Picker:load_preview()
  local row, query = self:selected(), self.shown_query
  local wanted = row and table.concat({ row.id, row.updated_at, tostring(row.stored), query }, " ")
  if self.previewing or wanted == self.previewed then
    return
  end
  self.previewed = wanted
  if not row then
    return self:show_preview({ blocks = {} })
  end
  local function done(preview)
    self.previewing = nil
    if self:is_open() then
      self:show_preview(preview, row)
      self:load_preview()
    end
  end
  self.previewing = true
  local width = vim.api.nvim_win_get_width(self.windows.preview)
  local arguments = { id = row.id, query = query, hit = row.hit, width = width }
  host.ask.preview(arguments, done, function(message)
    host.report(message)
    done({ blocks = {} })
  end)
end

---@param index integer
function Picker:select(index)
  self.index = math.max(1, math.min(index, #self.rows))
  local height, win = list.row_height(self), self.windows.list
  if self.rows[1] then
    vim.api.nvim_win_set_cursor(win, { self.index * height, 0 }) -- scrolls the snippet into view
    vim.api.nvim_win_set_cursor(win, { (self.index - 1) * height + 1, 0 })
  end
  self:load_preview()
  if #self.rows >= self.limit and self.index > self.limit - PAGE / 3 then
    self.limit = self.limit * 2
    self:load()
  end
end

---@private
---@return string
function Picker:hints()
  local hints = {}
  for _, name in ipairs({ "help", "scope", "rename", "pin", "delete" }) do
    local key = keys.first("history", name, true)
    hints[#hints + 1] = key and key .. " " .. name
  end
  return table.concat(hints, "  ")
end

function Picker:draw()
  list.draw(self)
  local title = { "History", self.everywhere and "all projects" or "this project" }
  title[#title + 1] = self.agent
  title[#title + 1] = self.filter
  windows.label(self.windows.search, "title", table.concat(title, " · "))
  windows.label(self.windows.list, "title", self.note or "", "RepriseMuted")
  windows.label(self.windows.list, "footer", self:hints(), "RepriseMuted")
  vim.api.nvim_set_option_value("cursorline", #self.rows > 0, {
    win = self.windows.list,
    scope = "local",
  })
  self:select(self.index)
end

---Asks the store again, after any request that is still out.
function Picker:load()
  if self.loading or not self:is_open() then
    self.outdated = true
    return
  end
  local query, restart = self:query(), self.restart
  self.loading, self.outdated, self.restart = true, nil, nil
  local function done(rows, failure)
    self.loading, self.failure = nil, failure
    if not self:is_open() then
      return
    end
    local kept = not restart and self:selected()
    local newest = 1
    if not (failure or query:find("%S")) then
      rows, newest = list.in_families(rows)
    end
    self.rows, self.shown_query, self.index = rows, query, kept and self.index or newest
    for index, row in ipairs(rows) do
      self.index = kept and row.id == kept.id and index or self.index
    end
    self:draw()
    if self.outdated then
      self:load()
    end
    local waiting = not self.restart and self.shown_query == self:query() and self.when_loaded
    if waiting then
      self.when_loaded = nil
      waiting()
    end
  end
  local selected = not restart and self:selected()
  local wanted = {
    query = query,
    cwd = not self.everywhere and self.cwd or nil,
    agent = self.agent,
    pinned = self.filter == "pinned",
    archived = self.filter == "archived",
    pinned_first = true,
    limit = self.limit,
  }
  if self.filter ~= "archived" and query:find("%S") then
    wanted.archived = nil -- a search looks everywhere
  end
  local arguments = { wanted = wanted, keep = selected and selected.id or nil }
  host.ask.find(arguments, done, function(message)
    host.report(message)
    done(self.rows, message)
  end)
end

---The query or a filter has changed.
function Picker:search()
  self.limit, self.restart = PAGE, true
  self:load()
end

---Keys that were typed ahead of the search act on its result, not on the rows before it.
---@param action fun()
function Picker:once_loaded(action)
  if not self:is_open() then
    return
  end
  local typed_ahead = self.shown_query ~= self:query()
  if not typed_ahead and not (self.loading and (self.restart or #self.rows == 0)) then
    return action()
  end
  local earlier = self.when_loaded
  self.when_loaded = function()
    if earlier then
      earlier()
    end
    if self:is_open() then
      action()
    end
  end
  if typed_ahead then
    self:search()
  end
end

---Merges the agents' own lists. Each page that changes something brings a reload.
function Picker:refresh()
  self.note = "asking the agents…"
  local function done(problems)
    self.note = problems[1]
    if self:is_open() then
      self:draw()
    end
  end
  host.ask.refresh({ cwd = self.cwd }, done, function(message)
    done({ message })
  end)
end

---@type reprise.Picker?
local current

local group = vim.api.nvim_create_augroup("reprise.history", {})

---@param origin? integer The window to go back to.
local function close(origin)
  local picker = current
  current = nil
  vim.api.nvim_clear_autocmds({ group = group })
  if picker then
    require("reprise.ui.buffers").stop_insert()
    Document.all[picker.preview.buf] = nil
    for _, win in pairs(picker.windows) do
      if vim.api.nvim_win_is_valid(win) then
        vim.api.nvim_win_close(win, true)
      end
    end
  end
  if origin and vim.api.nvim_win_is_valid(origin) then
    vim.api.nvim_set_current_win(origin)
  end
end

---@generic T
---@param values T[]
---@param value? T
---@return T? next After the last comes none.
local function cycle(values, value)
  return values[value and vim.fn.index(values, value) + 2 or 1]
end

---@param picker reprise.Picker
---@param origin integer
---@return reprise.Handlers
local function handlers(picker, origin)
  local function on_row(run)
    return function()
      picker:once_loaded(function()
        if picker:selected() then
          run(picker:selected())
        end
      end)
    end
  end
  local function on_marked(run, argument)
    return on_row(function(selected)
      local rows = next(picker.marked) and vim.tbl_values(picker.marked) or { selected }
      picker.marked = {}
      picker:draw()
      run(rows, argument)
    end)
  end
  local function moving(step)
    return on_row(function()
      picker:select(picker.index + step)
    end)
  end
  local function setting(field, next_value)
    return function()
      picker[field] = next_value(picker[field])
      picker:search()
    end
  end
  local function scrolling(key)
    return function()
      vim.api.nvim_win_call(picker.windows.preview, function()
        vim.cmd("normal! " .. vim.keycode(key))
      end)
    end
  end
  return {
    open = on_row(function(row)
      close(origin)
      history.open(row, picker.shown_query)
    end),
    down = moving(1),
    up = moving(-1),
    mark = on_row(function(row)
      picker.marked[row.id] = not picker.marked[row.id] and row or nil
      picker.index = picker.index + 1
      picker:draw()
    end),
    scope = setting("everywhere", function(everywhere)
      return not everywhere
    end),
    agent = setting("agent", function(agent)
      return cycle(picker.agents or config.agent_names(), agent)
    end),
    filter = setting("filter", function(filter)
      return cycle({ "pinned", "archived" }, filter)
    end),
    rename = on_marked(history.rename),
    pin = on_marked(history.toggle, "pinned"),
    archive = on_marked(history.toggle, "archived"),
    delete = on_marked(history.delete),
    scroll_down = scrolling("<C-d>"),
    scroll_up = scrolling("<C-u>"),
    close = function()
      close(origin)
    end,
    help = function()
      keys.show_help("history")
    end,
  }
end

---@param picker reprise.Picker
local function watch(picker)
  local function on(event, options, callback)
    options.group = group
    options.callback = function()
      if picker:is_open() then
        callback()
      else
        vim.schedule(close)
      end
    end
    vim.api.nvim_create_autocmd(event, options)
  end
  local search = vim.api.nvim_win_get_buf(picker.windows.search)
  local searched = picker:query()
  vim.api.nvim_buf_attach(search, false, {
    on_lines = vim.schedule_wrap(function()
      if picker:is_open() and picker:query() ~= searched then
        searched = picker:query()
        picker:search()
      end
    end),
  })
  on("CursorMoved", { buffer = vim.api.nvim_win_get_buf(picker.windows.list) }, function()
    local index = math.ceil(vim.fn.line(".") / list.row_height(picker))
    if index ~= picker.index then
      picker:select(index)
    end
  end)
  on("VimResized", {}, function()
    windows.resize(picker.windows)
    picker:draw()
  end)
  on("User", { pattern = "RepriseSessionChanged" }, function()
    picker:draw()
  end)
  on("User", { pattern = "RepriseTurnEnd" }, M.reload)
  -- Another float may be a dialog of ours, so only going to a split or the panel closes the picker.
  on("WinEnter", {}, function()
    local win = vim.api.nvim_get_current_win()
    if vim.fn.win_gettype(win) == "" or require("reprise.panel").owns(win) then
      vim.schedule(function()
        if current == picker then
          close()
        end
      end)
    end
  end)
end

---The question takes the picker's place for a moment, unless the user has begun to type.
---@param picker reprise.Picker
---@param origin integer
local function offer_moved_sessions(picker, origin)
  local moving, query = require("reprise.history.moving"), picker:query()
  moving.candidates(picker.cwd, function(gone)
    if #gone > 0 and picker:is_open() and picker:query() == query then
      close(origin)
      moving.ask(gone, picker.cwd, function()
        M.open(query)
      end)
    end
  end)
end

---@param query? string
function M.open(query)
  close()
  local origin, picker = vim.api.nvim_get_current_win(), Picker.new()
  current = picker
  local search = vim.api.nvim_win_get_buf(picker.windows.search)
  vim.api.nvim_buf_set_lines(search, 0, -1, false, { text.one_line(query or "") })
  picker:search()
  local actions = handlers(picker, origin)
  for _, win in pairs(picker.windows) do
    keys.map(vim.api.nvim_win_get_buf(win), "history", actions)
  end
  vim.api.nvim_set_current_win(picker.windows.search)
  windows.dress(picker.windows)
  watch(picker)
  picker:once_loaded(function()
    picker:refresh()
    host.ask.agents_with_rows(nil, function(agents)
      picker.agents = agents
    end)
    if #picker.rows == 0 then
      offer_moved_sessions(picker, origin)
    end
  end)
  picker:draw()
  vim.cmd.startinsert({ bang = true })
end

function M.reload()
  if current and current:is_open() then
    current:load()
  end
end

return M
