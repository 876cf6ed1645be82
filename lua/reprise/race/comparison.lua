-- A race as a tab page: its prompt, and below that each result, or each version of one file.
local Column = require("reprise.race.column")
local actions = require("reprise.race.actions")
local bars = require("reprise.panel.bars")
local buffers = require("reprise.ui.buffers")
local grid = require("reprise.race.grid")
local host = require("reprise.host")
local keys = require("reprise.ui.keys")
local panel = require("reprise.panel")
local registry = require("reprise.session.registry")
local status = require("reprise.session.status")
local text = require("reprise.text")
local ticker = require("reprise.history.ticker")
local versions = require("reprise.race.versions")
require("reprise.render.decorations")

local TOP_HEIGHT = 2
local LEAST_WIDTH = { results = 26, versions = 39 }
---Each is an action and its word, the most needed first.
local HINTS = {
  results = {
    { "compare", "compare" },
    { "merge", "merge" },
    { "next", "next" },
    { "open", "open" },
  },
  asking = { { "allow", "allow" }, { "reject", "reject" }, { "next", "next" } },
  at_work = { { "live", "watch" }, { "cancel", "cancel" }, { "next", "next" } },
  versions = { { "close", "back" }, { "merge", "merge" }, { "next_file", "next file" } },
}

---@class reprise.race.Comparison
---@field ids string[]
---@field columns reprise.race.Column[]
---@field column reprise.race.Column The one that keys and commands act on.
---@field file? reprise.RaceFile The one whose versions are shown.
---@field origin integer The window to go back to.
---@field top integer The window with the prompt.
---@field private top_buf integer
---@field private base? { win: integer, buf: integer, remark?: string } The file as all began with it.
---@field private across? integer
---@field private arranging? boolean
---@field private handlers reprise.Handlers
---@field redraw fun()
---@field private stop fun()
local Comparison = {}
Comparison.__index = Comparison

---@type reprise.race.Comparison?
local current

local group = vim.api.nvim_create_augroup("reprise.race", {})

---@return boolean
function Comparison:is_open()
  return current == self
    and vim.api.nvim_win_is_valid(self.top)
    and vim.iter(self.columns):all(function(column)
      return column.win ~= nil and vim.api.nvim_win_is_valid(column.win)
    end)
end

---@return boolean
function Comparison:is_in_sight()
  return self:is_open()
    and vim.api.nvim_win_get_tabpage(self.top) == vim.api.nvim_get_current_tabpage()
end

---@return reprise.RaceFile[] files Those that any has changed, by path.
function Comparison:files()
  local by_path = {}
  for _, column in ipairs(self.columns) do
    for _, file in ipairs(column.result and column.result.files or {}) do
      by_path[file.id] = file
    end
  end
  local files = vim.tbl_values(by_path)
  table.sort(files, function(a, b)
    return a.id < b.id
  end)
  return files
end

---@return integer? index Of the file that is shown.
function Comparison:file_index()
  return self.file
    and vim.iter(ipairs(self:files())):find(function(_, file)
      return file.id == self.file.id
    end)
end

---@private
---@return string[][] hints None while the cursor is where they would not work.
function Comparison:hints()
  local ours = { self.top, self.column.win, self.base and self.base.win }
  if not vim.list_contains(ours, vim.api.nvim_get_current_win()) then
    return {}
  elseif self.file then
    return HINTS.versions
  end
  local state = self.column.status.state
  return self.column.request and HINTS.asking
    or (state == "running" or state == "connecting") and HINTS.at_work
    or HINTS.results
end

---@private
function Comparison:draw_top()
  local asked = vim.iter(self.columns):find(function(column)
    return column.result ~= nil and column.result.prompt ~= ""
  end)
  local line = text.one_line(asked and asked.result.prompt or self.column.status.title)
  if vim.fn.getbufoneline(self.top_buf, 1) ~= line then
    buffers.fill(self.top_buf, { line })
  end
  local index = self:file_index()
  local parts = {
    { index and ("%d/%d"):format(index, #self:files()) or "Race", "RepriseHeading", rank = 0 },
    { self.file and self.file.path, "ReprisePath", rank = 1, gap = " " },
  }
  parts[2].short = self.file and text.cut(vim.fs.basename(self.file.path), 30)
  local hints = vim.list_slice(self:hints())
  table.insert(hints, hints[1] and { "help", "keys" })
  for place, hint in ipairs(hints) do
    local key, rank = keys.first("race", hint[1]), place < #hints and place + 2 or 2
    parts[#parts + 1] = key and { hint[2], key = key, rank = rank, right = true, gap = "  " }
  end
  bars.set(self.top, parts)
  if self.base and vim.api.nvim_win_is_valid(self.base.win) then
    local remark = { self.base.remark, "RepriseMuted", rank = 2, right = true }
    bars.set(self.base.win, { { "before the race", "RepriseHeading", rank = 1 }, remark }, true)
  end
end

---@package
---@return boolean timed Whether it shows a time that goes on.
function Comparison:draw()
  if self.arranging or not self:is_in_sight() then
    return false
  end
  local timed = false
  for _, column in ipairs(self.columns) do
    if registry.all[column.id] then
      registry.all[column.id].unseen = nil
    end
    column:refresh(self.redraw)
    column:draw(self.file and self.file.id, column == self.column)
    timed = timed or column.status.started_at ~= nil
  end
  self:draw_top()
  return timed
end

---The files may have changed without a word from any session.
function Comparison:look_again()
  vim.iter(self.columns):each(Column.outdate)
  self.redraw()
end

---@private
function Comparison:close_columns()
  buffers.wipe(self.base and self.base.buf)
  self.base = nil
  for _, column in ipairs(self.columns) do
    if column.win and vim.api.nvim_win_is_valid(column.win) then
      pcall(vim.api.nvim_win_hide, column.win) -- It may be the last one.
    end
    buffers.wipe(column.version and column.version.buf)
    column.win, column.version = nil, nil
  end
end

---New windows each time, so that nothing of diff mode stays behind.
---@param file? reprise.RaceFile Without one, the results are shown.
---@param found? reprise.RaceVersion[] Of that file, the base's first.
function Comparison:arrange(file, found)
  self.arranging = true
  vim.api.nvim_set_current_win(self.top)
  self:close_columns()
  local shown, bufs = file and found and versions.load(found) or {}, {}
  local base = table.remove(shown, 1)
  for index, column in ipairs(self.columns) do
    column.version, column.document.shown_at = shown[index], vim.uv.hrtime() / 1e6
    bufs[index] = column.version and column.version.buf or column.document.buf
  end
  if base and base.remark == "no such file" then
    base = buffers.wipe(base.buf) -- The file is new, and the room is needed.
  elseif base then
    table.insert(shown, 1, base)
    table.insert(bufs, 1, base.buf)
    buffers.name(base.buf, "Race base")
  end
  self.file, self.across = file, grid.across(#bufs, LEAST_WIDTH[file and "versions" or "results"])
  local windows = grid.open(self.top, bufs, self.across, TOP_HEIGHT, base ~= nil)
  for index, win in ipairs(windows) do
    if file then
      versions.dress(win, shown[index], file.path)
    else
      local options = { statusline = " Result%=%P ", foldcolumn = "1", scrolloff = 0 }
      buffers.dress(win, "reprise-race", options)
    end
    keys.map(bufs[index], "race", self.handlers) -- after the filetype's own
    vim.wo[win][0].winfixbuf = true
  end
  self.base = base and { win = table.remove(windows, 1), buf = base.buf, remark = base.remark }
  for index, column in ipairs(self.columns) do
    column.win = windows[index]
  end
  vim.api.nvim_set_current_win(self.column.win)
  self.arranging = nil
  self:follow_cursor()
  self.redraw()
end

---Shows each one's version of the file, in diff mode.
---@param file reprise.RaceFile
function Comparison:compare(file)
  host.ask.race_versions({ ids = self.ids, file = file.id }, function(found)
    if self:is_in_sight() and vim.fn.win_gettype() == "" then
      self:arrange(file, found)
      versions.go_to_first_difference()
    end
  end)
end

---Commands in this tab page act on the session of the column that the cursor is in, or last was.
---@private
function Comparison:follow_cursor()
  local entered = vim.iter(self.columns):find(function(column)
    return column.win == vim.api.nvim_get_current_win()
  end)
  if entered and not self.arranging then
    self.column = entered
    registry.lend(entered:session())
    panel.refresh()
    status.changed()
  end
end

function Comparison:close()
  if current ~= self then
    return
  end
  local was_here = vim.api.nvim_win_is_valid(self.top)
    and vim.api.nvim_win_get_tabpage(self.top) == vim.api.nvim_get_current_tabpage()
  current = nil
  for _, tab in ipairs(vim.api.nvim_list_tabpages()) do
    vim.t[tab].reprise_race = nil
  end
  vim.api.nvim_clear_autocmds({ group = group })
  self.stop()
  self:close_columns()
  vim.iter(self.columns):each(Column.close)
  buffers.wipe(self.top_buf)
  if was_here and vim.api.nvim_win_is_valid(self.origin) then
    vim.api.nvim_set_current_win(self.origin)
  end
end

---@private
function Comparison:watch()
  local function on(events, callback)
    vim.api.nvim_create_autocmd(events, { group = group, callback = callback })
  end
  local function refit()
    if not self:is_in_sight() then
      return
    end
    local across = grid.across(#self.columns, LEAST_WIDTH.results)
    if not self.file and across ~= self.across and vim.fn.win_gettype() == "" then
      self:arrange()
    end
    vim.api.nvim_win_set_height(self.top, TOP_HEIGHT)
    vim.cmd.wincmd("=")
    self:look_again()
  end
  on("WinEnter", function()
    self:follow_cursor()
    vim.schedule(self.redraw)
  end)
  on({ "TabEnter", "VimResized" }, vim.schedule_wrap(refit))
  on("WinResized", function()
    self.redraw()
  end)
  on(
    "WinClosed",
    vim.schedule_wrap(function()
      if not self:is_open() then
        self:close()
      end
    end)
  )
end

---@param ids string[]
---@return reprise.race.Comparison
function Comparison.open(ids)
  if current and current:is_open() and vim.deep_equal(current.ids, ids) then
    vim.api.nvim_set_current_win(current.column.win)
    current:look_again()
    return current
  elseif current then
    current:close()
  end
  local self = setmetatable({ ids = ids, origin = vim.api.nvim_get_current_win() }, Comparison)
  self.columns, self.top_buf = vim.tbl_map(Column.new, ids), buffers.create("race")
  self.column = vim.iter(self.columns):find(function(column)
    return registry.current ~= nil and column.id == registry.current.id
  end) or self.columns[1]
  self.handlers = actions.handlers(self)
  buffers.stop_insert()
  buffers.name(self.top_buf, "Race")
  vim.cmd("tab split")
  vim.wo[0][0].winfixbuf = false
  vim.api.nvim_win_set_buf(0, self.top_buf)
  self.top, current = vim.api.nvim_get_current_win(), self
  vim.t.reprise_race = ids
  keys.map(self.top_buf, "race", self.handlers)
  local options = { winfixheight = true, winfixbuf = true, statusline = " Prompt" }
  buffers.dress(self.top, "reprise-race-prompt", options)
  self.redraw, self.stop = ticker.start(function()
    return self:draw()
  end)
  self:arrange()
  self:watch()
  return self
end

return Comparison
