-- One session of a race: its status, its result as the host last told it, and their drawing.
local Document = require("reprise.render.document")
local bars = require("reprise.panel.bars")
local buffers = require("reprise.ui.buffers")
local host = require("reprise.host")
local keys = require("reprise.ui.keys")
local registry = require("reprise.session.registry")
local rows = require("reprise.history.live_rows")
local status = require("reprise.session.status")
local switching = require("reprise.session.switching")
local text = require("reprise.text")

local HEAD, RESULT = 1, 2 -- the keys of its blocks; view/result.py draws the second

---@class reprise.race.Column
---@field id string
---@field status reprise.LiveStatus The last that is known.
---@field document reprise.Document
---@field result? reprise.RaceResult
---@field win? integer
---@field version? reprise.race.Version Of the file that is being compared.
---@field private head? reprise.Chunk[]
---@field private asked_for? string What the result was last asked for.
---@field private asking? boolean
local Column = {}
Column.__index = Column

---@param id string
---@return reprise.race.Column
function Column.new(id)
  local self = setmetatable({ id = id, document = Document.new(buffers.create("result")) }, Column)
  self.status = status.of(self:session())
  -- A line that wraps goes on under its text, not under its mark.
  vim.bo[self.document.buf].formatlistpat = [=[^\s*\%([-*+?!●✗•◦▪]\|\d\+[.)]\) ]=]
  local blocks = {
    { key = HEAD, kind = "notice", lines = { "" } },
    { key = RESULT, kind = "answer", lines = { "" } },
  }
  self.document:apply({ { op = "insert", blocks = blocks } })
  return self
end

---@return reprise.Session session It is opened again if it has been dropped.
function Column:session()
  if not registry.all[self.id] then
    switching.load(switching.register(self.id), nil, true)
  end
  return registry.all[self.id]
end

---@return string
function Column:name()
  return self.status.agent
    .. (self.status.worktree and (" (%s)"):format(self.status.worktree) or "")
end

---@return boolean
function Column:has_worktree()
  return self.status.worktree ~= nil and not (self.result and self.result.discarded)
end

function Column:close()
  Document.all[self.document.buf] = nil
  buffers.wipe(self.document.buf)
end

function Column:outdate()
  self.asked_for = nil
end

---Asks for the result when the status suggests another, one request at a time.
---@param on_result fun()
function Column:refresh(on_result)
  local session = registry.all[self.id]
  self.status = session and status.of(session) or self.status
  local now = self.status
  local width = self.version and 80 or vim.api.nvim_win_get_width(assert(self.win)) - 1
  local wanted = vim.inspect({ now.state, now.added, now.removed, now.started_at, now.took, width })
  if self.asking or wanted == self.asked_for or not session or now.draft or session.sending > 0 then
    return
  end
  self.asking, self.asked_for = true, wanted
  host.ask.race_result({ id = self.id, width = width }, function(result)
    self.asking, self.result = nil, result
    if self.document:is_intact() then
      self.document:apply({ { op = "replace", block = result.block } })
      on_result()
    end
  end, function(message)
    self.asking = nil
    host.report(message)
  end)
end

---@private
---@return string word, string group
function Column:state()
  local word, look = rows.state(self.status)
  local result = self.result
  if not result or (word ~= "idle" and word ~= "finished") then
    return word, look.group
  elseif result.discarded then
    return "discarded", "RepriseMuted"
  elseif result.outcome == "" and self.asking then
    return "ending", "RepriseRunning"
  elseif result.outcome == "end_turn" then
    return "done", "RepriseSuccess"
  end
  return result.outcome == "" and "not sent" or result.outcome:gsub("_", " "), "RepriseWarning"
end

---@private
---@param width integer
function Column:draw_head(width)
  local now = self.status
  local head = { { now.worktree or "", "ReprisePath" } }
  local at_work = now.state == "running" or now.state == "connecting"
  if now.state == "waiting" then
    local key = keys.first("race", "live")
    head[2] = { text.cut("? " .. (now.activity or ""), 2 * width), "RepriseQuestion" }
    head[3] = key and { ("  %s to answer"):format(key), "RepriseMuted" }
  elseif at_work then
    head[2] =
      { text.cut("● " .. (now.activity or now.step or "Starting"), width), "RepriseRunning" }
  elseif (now.queued or 0) > 0 then
    head[2] = { "Its prompt is kept: :Reprise resume", "RepriseWarning" }
  end
  if self.document:is_intact() and not vim.deep_equal(head, self.head) then
    local block = { key = HEAD, kind = "notice", lines = {}, marks = {} }
    for index, chunk in ipairs(head) do
      block.lines[index], block.marks[index] = chunk[1], { index - 1, 0, #chunk[1], chunk[2] }
    end
    self.head = head
    self.document:apply({ { op = "replace", block = block } })
  end
end

---@param file? string The id of the file that is being compared.
function Column:draw(file)
  local win, added, removed, any = assert(self.win), 0, 0, false
  for _, each in ipairs(self.result and self.result.files or {}) do
    if each.id == (file or each.id) then
      added, removed, any = added + each.added, removed + each.removed, true
    end
  end
  local word, group = self:state()
  local instead = self.version and (self.version.remark or not any and "unchanged") or nil
  local counted = any and added + removed > 0
  if vim.fn.getcmdwintype() == "" then -- a rename removes a buffer
    buffers.name(
      vim.api.nvim_win_get_buf(win),
      vim.trim("Race " .. self:name()) .. (file and " ±" or "")
    )
  end
  self:draw_head(vim.api.nvim_win_get_width(win) - 1)
  bars.set(win, {
    { self.status.agent, "RepriseAgent", rank = 1, least = 6 },
    { file and self.status.worktree or nil, "ReprisePath", rank = 6 },
    { word, group, rank = file and 7 or 2 },
    { not file and rows.time(self.status) or nil, rank = 3, gap = " " },
    { instead, "RepriseMuted", rank = 2, right = true },
    { counted and "+" .. added or nil, "RepriseAdded", rank = 4, right = true },
    { counted and "-" .. removed or nil, "RepriseRemoved", rank = 5, right = true, gap = " " },
  }, true)
end

return Column
