-- The sessions that other hosts hold, and those whose work ended while no Neovim showed them.
local notify = require("reprise.notify")
local registry = require("reprise.session.registry")
local text = require("reprise.text")

local M = {}

---The command that has started the host may be about to open the very session.
local NEWS_MS = 300

---@type table<string, reprise.Held> By id, as the host last told them.
local all = {}

---Most urgent first, with what is said of one and of several.
local NEWS = {
  { "waiting", "needs an answer", "need an answer" },
  { "unsaved", "has text that cannot be saved", "have text that cannot be saved" },
  { "unreachable", "cannot be reached", "cannot be reached" },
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
---@return boolean|string|nil unseen As a session has it.
function M.ending(held)
  local went_wrong = held.state == "failed" or held.state == "stopped"
  return went_wrong and held.state or held.state == "finished" or nil
end

---@param state string
---@return integer? rank Lower for more urgent news, and nothing for none.
function M.urgency(state)
  return (vim.iter(ipairs(NEWS)):find(function(_, kind)
    return kind[1] == state
  end))
end

---@return boolean
function M.any_at_work()
  return vim.iter(pairs(all)):any(function(_, held)
    return held.state == "running" or held.state == "waiting" or held.state == "unreachable"
  end)
end

---@param news reprise.Held[]
local function tell(news)
  local parts = {}
  for _, kind in ipairs(NEWS) do
    local those = vim.tbl_filter(function(held)
      return held.state == kind[1]
    end, news)
    if #those == 1 then
      table.insert(parts, ("“%s” %s"):format(text.cut(those[1].title, 26), kind[2]))
    elseif #those > 1 then
      table.insert(parts, ("%d sessions %s"):format(#those, kind[3]))
    end
  end
  if #parts > 0 then
    local way = " (:Reprise back)"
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
  local news = vim.tbl_filter(function(held)
    local was = before[held.id]
    if held.state == "running" then
      return not was
    end
    return not was or was.shown or was.state ~= held.state
  end, M.unattended())
  if news[1] then
    vim.defer_fn(function()
      tell(vim.tbl_filter(function(held)
        return M.get(held.id) ~= nil
      end, news))
    end, NEWS_MS)
  end
end

return M
