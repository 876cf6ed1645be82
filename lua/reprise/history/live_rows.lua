-- Statuses as the rows of the live view: which, in what order, and how they read.
local text = require("reprise.text")

local M = {}

M.HEIGHT = 2

---By the word for a state: its place in the list, its sign and its colour.
---@type table<string, { rank: integer, sign: string, group: string }>
local LOOKS = {
  waiting = { rank = 1, sign = "?", group = "RepriseWarning" },
  failed = { rank = 2, sign = "✗", group = "RepriseError" },
  stopped = { rank = 2, sign = "■", group = "RepriseWarning" },
  finished = { rank = 3, sign = "✓", group = "RepriseSuccess" },
  running = { rank = 4, sign = "●", group = "RepriseRunning" },
  connecting = { rank = 4, sign = "○", group = "RepriseRunning" },
  idle = { rank = 5, sign = " ", group = "RepriseMuted" },
}

local width_of = vim.api.nvim_strwidth

---The words are those of the panel's bar.
---@param status reprise.LiveStatus
---@return string word
---@return { rank: integer, sign: string, group: string } look
function M.state(status)
  local word = status.unseen and status.state == "idle" and "finished" or status.state
  return word, LOOKS[word] or LOOKS[status.unseen and "finished" or "idle"]
end

---@param status reprise.SessionStatus
---@return string time Of the running turn so far, else of the last one.
function M.time(status)
  local seconds, microseconds = vim.uv.gettimeofday()
  local length = status.started_at and seconds + microseconds / 1e6 - status.started_at
    or status.took
  return length and text.clock(math.max(0, length)) or ""
end

---@param status reprise.LiveStatus
---@return boolean
local function is_live(status)
  if status.draft then
    return status.state == "waiting"
  end
  return status.state ~= "stored" or status.unseen == true
end

---@param status reprise.LiveStatus
---@param query string
---@return boolean
local function matches(status, query)
  local fields = { status.title, status.agent, status.cwd, status.worktree or "" }
  local all = vim.fn.tolower(table.concat(fields, " ") .. " " .. M.state(status))
  return vim.iter(vim.fn.tolower(query):gmatch("%S+")):all(function(word)
    return all:find(word, 1, true) ~= nil
  end)
end

---@param statuses reprise.LiveStatus[]
---@param query string
---@param keep? string The selected session, which stays when it comes to rest.
---@return reprise.LiveStatus[] rows Those that wait first, and otherwise in the order given.
function M.choose(statuses, query, keep)
  local rows, places = {}, {}
  for index, status in ipairs(statuses) do
    if (is_live(status) or status.id == keep) and matches(status, query) then
      rows[#rows + 1], places[status] = status, select(2, M.state(status)).rank * #statuses + index
    end
  end
  table.sort(rows, function(a, b)
    return places[a] < places[b]
  end)
  return rows
end

---@param rows reprise.LiveStatus[]
---@return string summary Such as "1 waiting · 2 running".
function M.summary(rows)
  local words, counts = {}, {}
  for _, row in ipairs(rows) do
    local word = M.state(row)
    words[#words + 1], counts[word] = not counts[word] and word or nil, (counts[word] or 0) + 1
  end
  return vim
    .iter(words)
    :map(function(word)
      return counts[word] .. " " .. word
    end)
    :join(" · ")
end

---@param status reprise.LiveStatus
---@param width integer
---@param agent_width integer
---@return reprise.Chunk[]
local function headline(status, width, agent_width)
  local word, look = M.state(status)
  local agent = "  " .. text.fit(status.agent, agent_width)
  local state = ("  %-10s%5s "):format(word, M.time(status))
  local room = math.max(4, width - 3 - width_of(agent .. state))
  return {
    { " " .. look.sign .. " ", look.group },
    { text.fit(status.title == "" and "(untitled)" or status.title, room) },
    { agent, "RepriseAgent" },
    { state, look.group },
  }
end

---@param status reprise.LiveStatus
---@param width integer
---@param cwd string
---@return reprise.Chunk[]
local function detail(status, width, cwd)
  local place = status.worktree or status.cwd ~= cwd and "in " .. vim.fs.basename(status.cwd)
  place = place and text.cut(place, math.max(8, math.floor(width / 3))) .. "  " or ""
  local changed = (status.added or 0) + (status.removed or 0) > 0
  local added = changed and "  +" .. status.added or ""
  local removed = changed and " -" .. status.removed or ""
  local more = (status.requests or 0) > 1 and ("(%d) "):format(status.requests) or ""
  local merged = status.merged and "  " .. status.merged or ""
  local room = width - 4 - width_of(merged .. added .. removed)
  place = room - width_of(place) >= 8 and place or ""
  room = math.max(1, room - width_of(place))
  return {
    { "   " .. place, "ReprisePath" },
    {
      text.fit(more .. (status.activity or status.step or ""), room),
      status.state == "waiting" and "RepriseQuestion" or "RepriseQuiet",
    },
    { merged, "RepriseSuccess" },
    { added, "RepriseAdded" },
    { removed, "RepriseRemoved" },
  }
end

---@param rows reprise.LiveStatus[]
---@param width integer
---@param cwd string A session in another folder names it.
---@return reprise.Chunk[][]
function M.lines(rows, width, cwd)
  local agent_width, lines = 2, {}
  for _, row in ipairs(rows) do
    agent_width = math.min(12, math.max(agent_width, width_of(row.agent)))
  end
  for _, row in ipairs(rows) do
    vim.list_extend(lines, { headline(row, width, agent_width), detail(row, width, cwd) })
  end
  return lines
end

return M
