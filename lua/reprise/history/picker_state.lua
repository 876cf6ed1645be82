-- The picker's state, kept in step with the store. The selection is a row's id, not a line.
local Document = require("reprise.render.document")
local host = require("reprise.host")
local keys = require("reprise.ui.keys")
local list = require("reprise.history.list")
local windows = require("reprise.history.windows")
require("reprise.render.decorations")

local PAGE = 60

---@class reprise.Picker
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
  return windows.are_open(self.windows)
end

function Picker:close()
  Document.all[self.preview.buf] = nil
  windows.close(self.windows)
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
  host.request("preview", { id = row.id, query = query, hit = row.hit }, done, function(message)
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

---@private
---@param rows reprise.Row[]
---@param query string
---@param keep? reprise.Row
function Picker:adopt(rows, query, keep)
  self.rows, self.shown_query = rows, query
  local found = keep
      and vim.fn.index(
        vim.tbl_map(function(row)
          return row.id
        end, rows),
        keep.id
      )
    or 0
  self.index = found >= 0 and found + 1 or self.index
end

---Asks the store again, after any request that is still out.
function Picker:load()
  if self.loading then
    self.outdated = true
    return
  end
  local query, restart = self:query(), self.restart
  self.loading, self.outdated, self.restart = true, nil, nil
  local function done(rows)
    self.loading = nil
    if not self:is_open() then
      return
    end
    self:adopt(rows, query, not restart and self:selected() or nil)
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
  host.request(
    "find",
    { wanted = wanted, keep = selected and selected.id or nil },
    done,
    function(message)
      host.report(message)
      done(self.rows)
    end
  )
end

---The query or a filter has changed.
function Picker:search()
  self.limit, self.restart = PAGE, true
  self:load()
end

---Keys that were typed ahead of the search act on its result, not on the rows before it.
---@param action fun()
function Picker:once_loaded(action)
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
  host.request("refresh", { cwd = self.cwd }, done, function(message)
    done({ message })
  end)
end

return Picker
