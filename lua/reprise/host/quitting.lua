-- What a quit does to running work: asking for it to go on, and saying at the exit what became of it.
local config = require("reprise.config")
local host = require("reprise.host")
local notify = require("reprise.notify")
local registry = require("reprise.session.registry")
local status = require("reprise.session.status")

local M = {}

---@param session reprise.Session
---@param on boolean
local function choose(session, on)
  session.detached = on
  host.ask.detach({ id = session.id, on = on })
  status.changed()
end

---@param session reprise.Session
---@param on boolean
function M.detach(session, on)
  choose(session, on)
  if on then
    notify.info("detached: its work goes on when you quit")
  elseif config.options.on_quit == "continue" then
    notify.warn('no longer detached, but `on_quit = "continue"` still lets its work go on')
  else
    notify.info("no longer detached: quitting cuts off this session's work")
  end
end

---A new host has not heard of it, and a draft's choice is not in the store.
function M.detach_again()
  for _, session in pairs(registry.all) do
    if session.detached and session.status.draft then
      choose(session, true)
    end
  end
end

---@param name_of fun(session: reprise.Session): string
function M.announce(name_of)
  local cut_off, going_on, left = {}, {}, {}
  for _, session in ipairs(registry.sorted_by("used")) do
    local at_work = session.work == "turn" or session.work == "background"
    if session.left_to_others or session.detached or config.options.on_quit == "continue" then
      if at_work or session.sending > 0 or registry.state(session) == "running" then
        table.insert(session.left_to_others and not session.detached and left or going_on, session)
      end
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
    local way = ":Reprise back returns to it. In a shell: reprise running, reprise stop"
    notify.at_exit(("work goes on in %s. %s"):format(named(going_on), way))
  end
  if #left > 0 then
    notify.at_exit(("the work in %s is left to another open Neovim"):format(named(left)))
  end
end

return M
