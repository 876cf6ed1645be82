-- One session of a race: its status, its result as the host last told it, and their drawing.
local Document = require("reprise.render.document")
local bars = require("reprise.panel.bars")
local buffers = require("reprise.ui.buffers")
local host = require("reprise.host")
local keys = require("reprise.ui.keys")
local registry = require("reprise.session.registry")
local requests = require("reprise.panel.requests")
local rows = require("reprise.history.live_rows")
local sight = require("reprise.panel.sight")
local status = require("reprise.session.status")
local switching = require("reprise.session.switching")
local text = require("reprise.text")
local transcript = require("reprise.panel.transcript")

local HEAD, RESULT, REQUEST = 1, 2, 0 -- the keys of its blocks; view/result.py draws the second

---@class reprise.race.Column: reprise.Mirror
---@field status reprise.LiveStatus The last that is known.
---@field result? reprise.RaceResult
---@field win? integer
---@field version? reprise.race.Version Of the file that is being compared.
---@field request? reprise.DrawnRequest The one that it shows, in place of the result.
---@field private drawn table<integer, table> Each block as it was last applied.
---@field private asked_for? string What the result was last asked for.
---@field private asking? boolean
---@field private result_of? reprise.LiveStatus The status when the result was asked for.
local Column = {}
Column.__index = Column

---@param id string
---@return reprise.race.Column
function Column.new(id)
  local self = setmetatable({ id = id, document = Document.new(buffers.create("result")) }, Column)
  self.status, self.drawn = status.of(self:session()), {}
  requests.mirrors[self.document.buf] = self
  -- A line that wraps goes on under its text, not under its mark.
  vim.bo[self.document.buf].formatlistpat = [=[^\s*\%([-*+?!$●✗•◦▪]\|\d\+[.)]\) ]=]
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
  Document.all[self.document.buf], requests.mirrors[self.document.buf] = nil, nil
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
    self.asking, self.result, self.result_of = nil, result, now
    on_result()
  end, function(message)
    self.asking = nil
    host.report(message)
  end)
end

---@private
---@param block table
function Column:put(block)
  if not self.document:is_intact() or vim.deep_equal(block, self.drawn[block.key]) then
    return
  end
  self.drawn[block.key] = block
  self.document:apply({ { op = "replace", block = vim.deepcopy(block) } })
end

---@param request reprise.DrawnRequest
---@param source reprise.Document
---@param hinted boolean The cursor is in the column, so its keys answer this request.
---@return table block
local function copy_of(request, source, hinted)
  local footer = source.blocks[source.last]
  local above = request.first - 1 - source:row_of(footer)
  ---@type table<string, any>
  local block = { key = REQUEST, kind = "request" }
  block.lines = vim.api.nvim_buf_get_lines(source.buf, request.first - 1, request.last, false)
  for _, name in ipairs({ "marks", "targets", "zones" }) do
    block[name] = {}
    for _, item in ipairs(footer[name] or {}) do
      if item[1] >= above and item[1] < above + #block.lines then
        table.insert(block[name], { item[1] - above, unpack(item, 2) })
      end
    end
  end
  block.labels = {}
  for _, label in ipairs(hinted and footer.labels or {}) do
    local action = ({ ["{allow}"] = "allow", ["{reject}"] = "reject" })[label[3]]
    local key = action and keys.first("race", action)
    table.insert(block.labels, key and { label[1] - above, "after", key, "RepriseKey" } or nil)
  end
  return block
end

---From the transcript, at each of its patches, so that a key answers what the column shows.
function Column:copy_request()
  local session = registry.all[self.id]
  local source = session and transcript.of(session).document
  local request = source and table.remove(sight.requests(source))
  local block = request and copy_of(request, source, vim.fn.bufnr() == self.document.buf)
  self:put(not request and self.result and self.result.block or { key = RESULT, lines = {} })
  self:put(block or { key = REQUEST, lines = { "" } })
  local is_another = (request and request.id) ~= (self.request and self.request.id)
  if is_another and self.win and vim.fn.winbufnr(self.win) == self.document.buf then
    vim.api.nvim_win_call(self.win, function()
      vim.fn.winrestview({ lnum = 1, col = 0, topline = 1, skipcol = 0 })
    end)
  end
  self.request = request
  requests.note_shown(self.document)
end

---It is shown at rest only once the column has its last words.
---@private
---@return boolean
function Column:is_ending()
  local before = self.asking and self.result_of and self.result_of.state or "idle"
  return self.status.state == "idle" and before ~= "idle"
end

---What has come of it, unless that is just a turn that ended well.
---@private
---@return string? word, string? group
function Column:verdict()
  local now, result = self.status, self.result
  if now.merged then
    return "✓ " .. now.merged, "RepriseSuccess"
  elseif not result or self:is_ending() or (now.state ~= "idle" and now.state ~= "stored") then
    return nil
  elseif result.discarded then
    return "discarded", "RepriseMuted"
  elseif result.outcome ~= "end_turn" then
    return result.outcome == "" and "not sent" or result.outcome:gsub("_", " "), "RepriseWarning"
  end
end

---@private
---@param width integer
function Column:draw_head(width)
  local now = self.status
  local head = { { now.worktree or "", "ReprisePath" } }
  if now.state == "running" or now.state == "connecting" then
    head[2] =
      { text.cut("● " .. (now.activity or now.step or "Starting"), width), "RepriseRunning" }
  elseif (now.requests or 0) > 1 then
    head[2] = { ("%d more waiting"):format(now.requests - 1), "RepriseMuted" }
  elseif (now.queued or 0) > 0 and not self.request then
    head[2] = { "Its prompt is kept: :Reprise resume", "RepriseWarning" }
  end
  local block = { key = HEAD, kind = "notice", lines = {}, marks = {} }
  for index, chunk in ipairs(head) do
    block.lines[index], block.marks[index] = chunk[1], { index - 1, 0, #chunk[1], chunk[2] }
  end
  self:put(block)
end

---@param file? string The id of the file that is being compared.
---@param is_chosen boolean Keys and commands act on it.
function Column:draw(file, is_chosen)
  local win, added, removed, any = assert(self.win), 0, 0, false
  for _, each in ipairs(self.result and self.result.files or {}) do
    if each.id == (file or each.id) then
      added, removed, any = added + each.added, removed + each.removed, true
    end
  end
  local word, look = rows.state(self:is_ending() and self.result_of or self.status)
  local verdict, verdict_group = self:verdict()
  local instead = self.version and (self.version.remark or not any and "unchanged") or nil
  local counted = any and added + removed > 0
  if vim.fn.getcmdwintype() == "" then -- a rename removes a buffer
    buffers.name(
      vim.api.nvim_win_get_buf(win),
      vim.trim("Race " .. self:name()) .. (file and " ±" or "")
    )
  end
  self:copy_request()
  self:draw_head(vim.api.nvim_win_get_width(win) - 1)
  bars.set(win, {
    { self.status.agent, is_chosen and "RepriseSelected" or "RepriseAgent", rank = 1, least = 6 },
    { file and self.status.worktree or nil, "ReprisePath", rank = 6 },
    { word, look.group, rank = (file or verdict) and 7 or 2 },
    { not file and rows.time(self.status) or nil, rank = 8, gap = " " },
    { verdict, verdict_group, rank = 3 },
    { instead, "RepriseMuted", rank = 2, right = true },
    {
      counted and "+" .. added or nil,
      "RepriseAdded",
      tail = { " -" .. removed, "RepriseRemoved" },
      rank = 4,
      right = true,
    },
  }, true)
end

return Column
