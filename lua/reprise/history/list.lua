-- The picker's rows as lines.
local buffers = require("reprise.ui.buffers")
local registry = require("reprise.session.registry")
local text = require("reprise.text")

local M = {}

local AGES =
  { { 365 * 86400, "y" }, { 30 * 86400, "mo" }, { 86400, "d" }, { 3600, "h" }, { 60, "m" } }
local LIVE = {
  running = { "●", "RepriseRunning" },
  waiting = { "?", "RepriseWarning" },
}
local DEEPEST = 4

---@type table<reprise.Row, integer> How many of a row's forebears are listed above it.
local depths = setmetatable({}, { __mode = "k" })

---@param time number
---@return string
function M.age(time)
  for _, unit in ipairs(AGES) do
    if os.time() - time >= unit[1] then
      return time > 0 and math.floor((os.time() - time) / unit[1]) .. unit[2] or ""
    end
  end
  return "now"
end

---@param row reprise.Row
---@return reprise.Chunk
local function sign(row)
  local session = registry.all[row.id]
  local held = require("reprise.host.elsewhere").get(row.id)
  local state = session and registry.state(session) or held and held.state
  return LIVE[state]
    or (state == "finished" or session and session.unseen == true) and { "✓", "RepriseSuccess" }
    or (not row.stored or row.changed_outside) and { "○", "RepriseMuted" }
    or { " " }
end

---@param row reprise.Row
---@param width integer
---@return reprise.Chunk[]
local function snippet_of(row, width)
  local snippet, chunks, from = text.cut(row.snippet or "", width), { { "     " } }, 0
  for _, match in ipairs(row.matches or {}) do
    local start, stop = match[1], match[2]
    if start >= from and snippet:sub(1, stop) == row.snippet:sub(1, stop) then -- not cut off
      table.insert(chunks, { snippet:sub(from + 1, start), "RepriseMuted" })
      table.insert(chunks, { snippet:sub(start + 1, stop), "RepriseMatch" })
      from = stop
    end
  end
  return vim.list_extend(chunks, { { snippet:sub(from + 1), "RepriseMuted" } })
end

---Puts the branches, forks and hand-offs under their parent, where the newest of them stood.
---A pinned row stays among the pinned.
---@param rows reprise.Row[] Pinned ones first, then by age.
---@return reprise.Row[] rows
---@return integer first Where the first row is now.
function M.in_families(rows)
  local by_id, children, placed, ordered, first = {}, {}, {}, {}, 1
  local function parent_of(row)
    local parent = by_id[row.parent]
    return parent and parent.pinned == row.pinned and parent or nil
  end
  local function place(row, depth)
    placed[row], depths[row] = true, depth
    table.insert(ordered, row)
    first = row == rows[1] and #ordered or first
    for _, child in ipairs(children[row] or {}) do
      place(child, depth + 1)
    end
  end
  for _, row in ipairs(rows) do
    by_id[row.id] = row
  end
  for _, row in ipairs(rows) do
    local parent = parent_of(row)
    if parent then
      children[parent] = children[parent] or {}
      table.insert(children[parent], row)
    end
  end
  for _, row in ipairs(rows) do
    if not placed[row] then
      while parent_of(row) do
        row = by_id[row.parent]
      end
      place(row, 0)
    end
  end
  return ordered, first
end

---@param picker reprise.Picker
---@param row reprise.Row
---@param width integer
---@param agent_width integer
---@return reprise.Chunk[]
local function headline(picker, row, width, agent_width)
  local depth = depths[row] or 0
  -- Under its parent, a branch's title need not repeat the family's.
  local own = depth > 0 and row.title:match("^(Branch %d+, .-) ‹ ")
  local copy = own and row.title:match(" %((%l+)%)$") -- "fork" or "plan"
  local title = copy and copy .. " of " .. own or own or row.title
  local folder = picker.everywhere and " " .. text.cut(vim.fs.basename(row.cwd), 16) or ""
  local worktree = require("reprise.worktrees.paths").name_at(row.cwd)
  folder = worktree and " " .. worktree or folder
  local agent = text.fit(row.agent, agent_width)
  local right = ("%s  %s %4s "):format(folder, agent, M.age(row.updated_at))
  local indent = ("  "):rep(math.max(0, math.min(depth, DEEPEST) - 1))
  local tags = (row.pinned and "★ " or "") .. indent .. (depth > 0 and "↳ " or "")
  local room = width - 3 - vim.api.nvim_strwidth(tags .. right)
  local doing = vim.tbl_get(registry.all, row.id, "status", "doing")
  doing = doing and " " .. text.cut(doing, math.max(4, math.floor(room / 2))) or ""
  room = room - vim.api.nvim_strwidth(doing)
  return {
    { picker.marked[row.id] and "+" or " ", "RepriseKey" },
    sign(row),
    { " " .. tags, "RepriseKey" },
    {
      text.fit(title == "" and "(untitled)" or title, math.max(4, room)),
      (row.archived or not row.stored) and "RepriseMuted" or nil,
    },
    { doing, "RepriseRunning" },
    { right, "RepriseMuted" },
  }
end

---@param picker reprise.Picker
---@return integer lines For each row: a search adds its snippet.
function M.row_height(picker)
  return picker.shown_query:find("%S") and 2 or 1
end

---@param picker reprise.Picker
---@return string
local function why_empty(picker)
  if picker.loading and picker.shown_query == "" then
    return "Loading…"
  elseif (picker.failure or "") ~= "" then
    return require("reprise.text").one_line(picker.failure)
  end
  local key = require("reprise.ui.keys").first("history", "scope", true)
  local wider = not picker.everywhere and key and (" here. %s looks in all projects"):format(key)
  return (picker.shown_query == "" and "No sessions" or "No match") .. (wider or "") .. "."
end

---@param picker reprise.Picker
function M.draw(picker)
  local win = picker.windows.list
  local buf, width = vim.api.nvim_win_get_buf(win), vim.api.nvim_win_get_width(win)
  local agent_width, drawn = 2, {}
  for _, row in ipairs(picker.rows) do
    agent_width = math.min(12, math.max(agent_width, vim.api.nvim_strwidth(row.agent)))
  end
  for _, row in ipairs(picker.rows) do
    table.insert(drawn, headline(picker, row, width, agent_width))
    if M.row_height(picker) == 2 then
      table.insert(drawn, snippet_of(row, math.max(4, width - 6)))
    end
  end
  drawn[1] = drawn[1] or { { "   " .. why_empty(picker), "RepriseMuted" } }
  buffers.draw(buf, drawn)
end

return M
