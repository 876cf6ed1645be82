-- What a quit does to running work: asking for it to go on, and saying at the exit what became of it.
local config = require("reprise.config")
local host = require("reprise.host")
local notify = require("reprise.notify")
local registry = require("reprise.session.registry")

local M = {}

---@param session reprise.Session
function M.detach(session)
  session.detached = true
  host.ask.detach({ id = session.id })
end

---A new host has not heard of it.
function M.detach_again()
  for _, session in pairs(registry.all) do
    if session.detached then
      M.detach(session)
    end
  end
end

---@param name_of fun(session: reprise.Session): string
function M.announce(name_of)
  local cut_off, going_on = {}, {}
  for _, session in ipairs(registry.sorted_by("used")) do
    local at_work = session.work == "turn" or session.work == "background"
    if session.goes_on or session.detached or config.options.on_quit == "continue" then
      local state = registry.state(session)
      going_on[#going_on + 1] = (at_work or session.sending > 0 or state == "running") and session
        or nil
    elseif at_work then
      table.insert(cut_off, session)
    end
  end
  local function named(sessions)
    return #sessions == 1 and name_of(sessions[1]) or #sessions .. " sessions"
  end
  if #cut_off > 0 then
    local work = cut_off[1].work == "turn" and "a running turn" or "background work"
    local way = ':Reprise detach or on_quit = "continue" lets work go on'
    notify.at_exit(("quitting cut off %s in %s. %s"):format(work, named(cut_off), way))
  end
  if #going_on > 0 then
    notify.at_exit(("work goes on in %s"):format(named(going_on)))
  end
end

return M
