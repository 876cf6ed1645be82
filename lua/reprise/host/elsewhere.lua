-- The sessions that other hosts hold, and those whose work ended while no Neovim showed them.
local notify = require("reprise.notify")
local registry = require("reprise.session.registry")
local text = require("reprise.text")

local M = {}

---@type table<string, reprise.Held> By id, as the host last told them.
local all = {}

---Most urgent first, with what is said of one and of several.
local NEWS = {
  { "waiting", "needs an answer", "need an answer" },
  { "failed", "failed", "failed" },
  { "stopped", "was stopped", "were stopped" },
  { "finished", "has finished", "have finished" },
  { "running", "is still running", "are still running" },
}

---@param id string
---@return reprise.Held? held Nothing for one that is open here, which tells more.
function M.get(id)
  return not registry.all[id] and all[id] or nil
end

---@return reprise.Held[] sessions Those that are not open here.
function M.list()
  return vim.iter(vim.spairs(all)):map(M.get):totable()
end

---@return reprise.Held[] sessions Those that no Neovim shows.
function M.unattended()
  return vim.tbl_filter(function(held)
    return not held.shown
  end, M.list())
end

---@param held reprise.Held
---@return boolean
function M.has_ended(held)
  return held.state == "finished" or held.state == "failed" or held.state == "stopped"
end

---@return boolean
function M.any_at_work()
  return vim.iter(pairs(all)):any(function(_, held)
    return held.state == "running" or held.state == "waiting"
  end)
end

---@param news reprise.Held[]
local function tell(news)
  local parts, waits = {}, false
  for _, kind in ipairs(NEWS) do
    local those = vim.tbl_filter(function(held)
      return held.state == kind[1]
    end, news)
    if #those == 1 then
      table.insert(parts, ("“%s” %s"):format(text.cut(those[1].title, 26), kind[2]))
    elseif #those > 1 then
      table.insert(parts, ("%d sessions %s"):format(#those, kind[3]))
    end
    waits = waits or (kind[1] == "waiting" and #those > 0)
  end
  if #parts > 0 then
    local way = waits and " (:Reprise waiting)" or " (:Reprise live)"
    notify.aside(table.concat(parts, ", ") .. way, way, notify.info)
  end
end

---@param sessions reprise.Held[]
function M.update(sessions)
  local before = all
  all = {}
  for _, held in ipairs(sessions) do
    all[held.id] = held
  end
  if vim.t.reprise_front_window then
    return -- the live view shows it all
  end
  tell(vim.tbl_filter(function(held)
    local was = before[held.id]
    if held.state == "running" then
      return not was
    end
    return not was or was.shown or was.state ~= held.state
  end, M.unattended()))
end

return M
