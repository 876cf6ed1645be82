-- The picker's view of the live sessions. Its rows are statuses.
local Stream = require("reprise.history.stream")
local Visitors = require("reprise.history.visitors")
local answering = require("reprise.session.answering")
local buffers = require("reprise.ui.buffers")
local host = require("reprise.host")
local keys = require("reprise.ui.keys")
local notify = require("reprise.notify")
local redraw = require("reprise.ui.redraw")
local registry = require("reprise.session.registry")
local rows = require("reprise.history.live_rows")
local status = require("reprise.session.status")
local switching = require("reprise.session.switching")
local ticker = require("reprise.history.ticker")
local windows = require("reprise.history.windows")

---@class reprise.Live: reprise.PickerView The selection is a session's id, not a line.
---@field cwd string
---@field rows reprise.LiveStatus[]
---@field id? string
---@field shown_query? string The query that `rows` answer.
---@field lines? reprise.Chunk[][] As last drawn.
---@field stream reprise.Stream
---@field visitors reprise.Visitors
---@field redraw fun()
---@field stop fun()
local Live = {}
Live.__index = Live

local group = vim.api.nvim_create_augroup("reprise.live", {})

---@param opened reprise.PickerWindows
---@param id? string The session to select.
---@return reprise.Live
function Live.new(opened, id)
  local self = { windows = opened, stream = Stream.new(opened), rows = {}, index = 1, id = id }
  self.cwd, self.visitors = vim.fn.getcwd(), Visitors.new()
  host.start() -- which tells of the other hosts' sessions
  setmetatable(self, Live)
  self.redraw, self.stop = ticker.start(function()
    return self:update()
  end)
  -- The hints name the keys of the present mode.
  vim.api.nvim_create_autocmd("ModeChanged", {
    group = group,
    callback = function()
      if windows.are_open(opened) then
        self.redraw()
        redraw.later({ win = opened.preview })
      end
    end,
  })
  return self
end

function Live:release()
  vim.api.nvim_clear_autocmds({ group = group })
  self.stop()
  self.stream:release()
  self.visitors:dismiss()
end

---@return integer
function Live:row_height()
  return rows.HEIGHT
end

---@private
---@return string
function Live:why_empty()
  local key = keys.first("history", "live", true)
  local reason = self.shown_query:find("%S") and "No live session matches." or "No session is live."
  return reason .. (key and (" %s shows the history."):format(key) or "")
end

---@private
---@return boolean timed Whether a row shows a time that goes on.
function Live:update()
  if vim.fn.getcmdwintype() ~= "" then
    return false -- no window can change, and leaving it changes the mode
  end
  self.stream:mend()
  if not windows.are_open(self.windows) then
    return false
  end
  self.visitors:invite()
  local query, list = windows.query(self.windows), self.windows.list
  if query ~= (self.shown_query or query) then
    self.id, self.index = nil, 1
  end
  self.rows, self.shown_query = rows.choose(status.all(), query, self.id), query
  local lines = rows.lines(self.rows, vim.api.nvim_win_get_width(list), self.cwd)
  lines[1] = lines[1] or { { "   " .. self:why_empty(), "RepriseMuted" } }
  if not vim.deep_equal(lines, self.lines) then
    self.lines = lines
    buffers.draw(vim.api.nvim_win_get_buf(list), lines)
  end
  windows.label(self.windows.search, "title", "Live sessions")
  windows.label(list, "title", rows.summary(self.rows), "RepriseMuted")
  self:select(vim.iter(ipairs(self.rows)):find(function(_, row)
    return row.id == self.id
  end) or self.index)
  return vim.iter(self.rows):any(function(row)
    return row.started_at ~= nil
  end)
end

function Live:draw()
  self.redraw()
end

Live.search = Live.draw

---@param row? reprise.LiveStatus
---@param first? reprise.LiveStatus
---@return string[][]
local function hints_for(row, first)
  local hints = { { "history", "help", "help" }, { "history", "live", "history" } }
  if row and (row.state == "running" or row.state == "waiting") then
    table.insert(hints, 1, { "live", "cancel", "cancel" })
  end
  if row and (row.requests or 0) > 0 then
    table.insert(hints, 1, { "live", "reject", "reject" })
    table.insert(hints, 1, { "live", "allow", "allow" })
  elseif first and first ~= row and first.state == "waiting" then
    table.insert(hints, 1, { "live", "waiting", "waiting" })
  end
  return hints
end

---@param index integer
function Live:select(index)
  self.index = math.max(1, math.min(index, #self.rows))
  local row = self.rows[self.index]
  self.id = row and row.id
  windows.point(self.windows.list, row and self.index, rows.HEIGHT)
  self.stream:show(row and registry.all[row.id])
  windows.label(self.windows.preview, "title", row and vim.fn.fnamemodify(row.cwd, ":~") or "")
  windows.hint(self.windows.list, hints_for(row, self.rows[1]), keys.mode() == "n")
end

---Keys that were typed ahead may have changed the query, or moved the cursor in the list.
---@private
---@return reprise.Session?
function Live:selected()
  if vim.api.nvim_get_current_win() == self.windows.list then
    self:select(math.ceil(vim.fn.line(".") / rows.HEIGHT))
  end
  self:draw()
  return self.stream.session
end

---@param close fun()
---@return reprise.Handlers
function Live:handlers(close)
  local function on_session(run, ...)
    local arguments = { ... }
    return function()
      local session = self:selected()
      if session then
        run(session, unpack(arguments))
      end
    end
  end
  local function moving(step)
    return on_session(function()
      self:select(self.index + step)
    end)
  end
  local answers = answering.handlers(on_session, function()
    return self:selected()
  end)
  return vim.tbl_extend("error", answers, {
    open = on_session(function(session)
      close()
      switching.open(session.id)
      switching.show({ focus = true })
      require("reprise.panel.transcript").follow(session)
    end),
    down = moving(1),
    up = moving(-1),
    waiting = on_session(function()
      for step = 1, #self.rows do
        local index = (self.index + step - 1) % #self.rows + 1
        if self.rows[index].state == "waiting" then
          return self:select(index)
        end
      end
      notify.info("no session is waiting for you")
    end),
    cancel = on_session(function(session)
      if session.work == "none" and session.sending == 0 then
        return notify.info("this session is not at work")
      end
      host.ask.cancel({ id = session.id })
    end),
  })
end

return Live
