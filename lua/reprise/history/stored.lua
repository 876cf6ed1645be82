-- The picker's view of the store: its rows, their preview, and the keys that act on them.
local Document = require("reprise.render.document")
local config = require("reprise.config")
local history = require("reprise.history")
local host = require("reprise.host")
local list = require("reprise.history.list")
local windows = require("reprise.history.windows")
require("reprise.render.decorations")

local PAGE = 60
local HINTS = vim.tbl_map(function(name)
  return { "history", name, name }
end, { "help", "live", "scope", "rename", "pin", "delete" })

---@class reprise.Picker: reprise.PickerView Kept in step with the store. The selection is a row's id, not a line.
---@field cwd string
---@field everywhere boolean
---@field agent? string
---@field agents? string[] Those that have rows.
---@field filter? "pinned"|"archived"
---@field limit integer
---@field rows reprise.Row[]
---@field shown_query string The query that `rows` answer.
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

---@param opened reprise.PickerWindows
---@return reprise.Picker
function Picker.new(opened)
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

function Picker:release()
  Document.all[self.preview.buf] = nil
end

---@return integer
function Picker:row_height()
  return list.row_height(self)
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
  local held = row and require("reprise.host.elsewhere").get(row.id)
  if held and held.state == "waiting" and held.doing and not preview.focus then
    local line = "? " .. held.doing -- a request is not in the store
    local marks = { { 1, 0, #line, "RepriseQuestion" } }
    table.insert(blocks, { key = 0, kind = "footer", lines = { "", line }, marks = marks })
  end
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
  local row = self:selected()
  local query = row and row.partial or self.shown_query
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
    if windows.are_open(self.windows) then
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
  windows.point(self.windows.list, self.rows[1] and self.index, self:row_height())
  self:load_preview()
  if #self.rows >= self.limit and self.index > self.limit - PAGE / 3 then
    self.limit = self.limit * 2
    self:load()
  end
end

function Picker:draw()
  list.draw(self)
  local title = { "History", self.everywhere and "all projects" or "this project" }
  title[#title + 1] = self.agent
  title[#title + 1] = self.filter
  windows.label(self.windows.search, "title", table.concat(title, " · "))
  local partial = vim.tbl_get(self.rows, 1, "partial") and "partial matches, best first"
  local group = partial and "RepriseWarning" or "RepriseMuted"
  windows.label(self.windows.list, "title", partial or self.note or "", group)
  windows.hint(self.windows.list, HINTS)
  self:select(self.index)
end

---Asks the store again, after any request that is still out.
function Picker:load()
  if self.loading or not windows.are_open(self.windows) then
    self.outdated = true
    return
  end
  local query, restart = windows.query(self.windows), self.restart
  self.loading, self.outdated, self.restart = true, nil, nil
  local function done(rows, failure)
    self.loading, self.failure = nil, failure
    if not windows.are_open(self.windows) then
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
    local waiting = not self.restart
      and self.shown_query == windows.query(self.windows)
      and self.when_loaded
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
  if not windows.are_open(self.windows) then
    return
  end
  local typed_ahead = self.shown_query ~= windows.query(self.windows)
  if not typed_ahead and not (self.loading and (self.restart or #self.rows == 0)) then
    return action()
  end
  local earlier = self.when_loaded
  self.when_loaded = function()
    if earlier then
      earlier()
    end
    if windows.are_open(self.windows) then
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
    if windows.are_open(self.windows) then
      self:draw()
    end
  end
  host.ask.refresh({ cwd = self.cwd }, done, function(message)
    done({ message })
  end)
end

---@generic T
---@param values T[]
---@param value? T
---@return T? next After the last comes none.
local function cycle(values, value)
  return values[value and vim.fn.index(values, value) + 2 or 1]
end

---@param close fun()
---@return reprise.Handlers
function Picker:handlers(close)
  local function on_row(run)
    return function()
      self:once_loaded(function()
        if self:selected() then
          run(self:selected())
        end
      end)
    end
  end
  local function on_marked(run, argument)
    return on_row(function(selected)
      local rows = next(self.marked) and vim.tbl_values(self.marked) or { selected }
      self.marked = {}
      self:draw()
      run(rows, argument)
    end)
  end
  local function moving(step)
    return on_row(function()
      self:select(self.index + step)
    end)
  end
  local function setting(field, next_value)
    return function()
      self[field] = next_value(self[field])
      self:search()
    end
  end
  return {
    open = on_row(function(row)
      close()
      history.open(row, self.shown_query)
    end),
    down = moving(1),
    up = moving(-1),
    mark = on_row(function(row)
      self.marked[row.id] = not self.marked[row.id] and row or nil
      self.index = self.index + 1
      self:draw()
    end),
    scope = setting("everywhere", function(everywhere)
      return not everywhere
    end),
    agent = setting("agent", function(agent)
      return cycle(self.agents or config.agent_names(), agent)
    end),
    filter = setting("filter", function(filter)
      return cycle({ "pinned", "archived" }, filter)
    end),
    attach = on_marked(function(rows)
      close()
      history.attach(rows)
    end),
    rename = on_marked(history.rename),
    pin = on_marked(history.toggle, "pinned"),
    archive = on_marked(history.toggle, "archived"),
    delete = on_marked(history.delete),
  }
end

return Picker
