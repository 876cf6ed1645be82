-- What the editor does about each event from the host.
local host = require("reprise.host")
local notify = require("reprise.notify")
local panel = require("reprise.panel")
local registry = require("reprise.session.registry")
local status = require("reprise.session.status")
local switching = require("reprise.session.switching")
local text = require("reprise.text")
local transcript = require("reprise.panel.transcript")
require("reprise.review.saves")

---@type table<string, fun(event?: table)>
local M = {}

---@param session reprise.Session
---@return boolean
local function in_sight(session)
  return session == registry.current and panel.is_visible()
end

---@param session reprise.Session
---@return string
local function name_of(session)
  local title = session.status.title
  return title == "" and session.status.agent or ("“%s”"):format(text.cut(title, 36))
end

---@param handler fun(session: reprise.Session, event: table)
---@return fun(event: table)
local function about_a_session(handler)
  return function(event)
    if registry.all[event.id] then
      handler(registry.all[event.id], event)
    end
  end
end

M.session = about_a_session(function(session, event)
  if event.more then
    -- From a timer, so that keys and a redraw get their turn between two slices.
    vim.defer_fn(function()
      host.request("drawn", { id = session.id })
    end, 0)
  end
  if event.patch then
    transcript.apply(session, event.patch)
  end
  session.commands = event.commands or session.commands
  if event.commands and session.prompt.buf then
    require("reprise.completion").show(session.prompt.buf)
  end
  session.options = event.options or session.options
  if event.status then
    if session.status.draft and not event.status.draft then
      require("reprise.session.unsent").save(session, true) -- until now it had no row to be kept with
    end
    session.status = event.status
    status.changed()
  end
end)

M.question = about_a_session(function(session, event)
  if not in_sight(session) then
    notify.warn(name_of(session) .. " needs an answer")
  end
  local agent = session.status.agent
  status.announce("Permission", { id = session.id, agent = agent, title = event.title })
end)

M.turn_started = about_a_session(function(session)
  status.announce("TurnStart", { id = session.id, agent = session.status.agent })
end)

M.turn_ended = about_a_session(function(session, event)
  local outcome = event.outcome
  if not in_sight(session) and outcome ~= "cancelled" and outcome ~= "interrupted" then
    session.unseen = true
    notify.info(name_of(session) .. (outcome == "failed" and " failed" or " has finished"))
    status.changed()
  end
  status.announce("TurnEnd", { id = session.id, agent = session.status.agent, outcome = outcome })
end)

M.failed = about_a_session(function(session, event)
  if not (event.in_transcript and in_sight(session)) then
    notify.error(event.text)
  end
end)

M.location = about_a_session(function(session, event)
  if session == registry.current then
    require("reprise.panel.code").follow(event.place)
  end
end)

M.deleted = about_a_session(switching.drop)

function M.notify(event)
  if event.level == "warn" then
    notify.aside(event.text, " :Reprise log")
  else
    notify[event.level](event.text)
  end
end

function M.call(event)
  require("reprise.host.procedures").serve(event.id, event.procedure, event.arguments)
end

function M.disk_changed()
  require("reprise.files").reload_changed()
end

function M.history_changed()
  if package.loaded["reprise.history.picker"] then
    require("reprise.history.picker").reload()
  end
end

function M.progress(event)
  vim.api.nvim_echo({ { event.text } }, false, {})
  status.set_progress(event.text ~= "" and event.text or nil)
end

function M.host_lost()
  for _, session in pairs(registry.all) do
    session.status.state = "failed"
  end
  status.set_progress(nil)
end

M.host_restarted = switching.reopen_all

local group = vim.api.nvim_create_augroup("reprise.events", {})
vim.api.nvim_create_autocmd("FocusGained", { group = group, callback = switching.look_again })
vim.api.nvim_create_autocmd("VimLeavePre", {
  group = group,
  callback = function()
    local cut_off = vim.tbl_filter(function(session)
      local asks = (session.status.requests or 0) > 0 -- a paused queue is "waiting" too
      return not session.status.draft and (session.status.state == "running" or asks)
    end, registry.sorted_by("used"))
    if #cut_off > 0 then
      local what = #cut_off == 1 and name_of(cut_off[1]) or #cut_off .. " sessions"
      notify.at_exit("quitting cut off a running turn in " .. what)
    end
  end,
})

return M
