-- What the editor does about each event from the host.
local host = require("reprise.host")
local names = require("reprise.panel.names")
local notify = require("reprise.notify")
local panel = require("reprise.panel")
local prompt = require("reprise.panel.prompt")
local quitting = require("reprise.host.quitting")
local registry = require("reprise.session.registry")
local requests = require("reprise.panel.requests")
local status = require("reprise.session.status")
local switching = require("reprise.session.switching")
local text = require("reprise.text")
local transcript = require("reprise.panel.transcript")
local unsent = require("reprise.session.unsent")
require("reprise.files.unsaved")
require("reprise.review.saves")

---@class reprise.Events
local on = {}
local M = { on = on }

---@param session reprise.Session
---@return boolean
local function in_sight(session)
  return session == registry.current and panel.is_visible()
end

---@param session reprise.Session
---@return boolean listed The live view or a race shows its state.
local function is_listed(session)
  return vim.t.reprise_front_window ~= nil
    or vim.list_contains(vim.t.reprise_race or {}, session.id)
end

---@param session reprise.Session
---@param width? integer
---@return string
local function name_of(session, width)
  local title = session.status.title
  return title == "" and session.status.agent or ("“%s”"):format(text.cut(title, width or 36))
end

local function reload_picker()
  if package.loaded["reprise.history.picker"] then
    require("reprise.history.picker").reload()
  end
end

function on.session(event, session)
  if event.more then
    -- From a timer, so that keys and a redraw get their turn between two slices.
    vim.defer_fn(function()
      host.ask.drawn({ id = session.id })
    end, 0)
  end
  if event.patch then
    transcript.apply(session, event.patch)
    requests.note_drawn(session)
  end
  session.commands = event.commands or session.commands
  if event.commands and session.prompt.buf then
    require("reprise.completion").show(session.prompt.buf)
  end
  session.settable = event.settable or session.settable
  session.work = event.work or session.work
  if event.left_to_others ~= nil then
    session.left_to_others = event.left_to_others
  end
  if event.detached ~= nil and event.detached ~= (session.detached or false) then
    session.detached = event.detached
    status.changed()
  end
  if event.status then
    if session.status.draft and not event.status.draft then
      require("reprise.session.unsent").save(session, true) -- until now it had no row to be kept with
    end
    session.status = event.status
    names.update(session)
    status.changed()
  end
end

function on.elsewhere(event)
  require("reprise.host.elsewhere").update(event.sessions)
  reload_picker()
  status.changed()
end

function on.question(event, session)
  if not (in_sight(session) or is_listed(session)) then
    notify.warn(name_of(session, 26) .. " needs an answer (:Reprise back)")
  end
  local agent = session.status.agent
  status.announce("Permission", { id = session.id, agent = agent, title = event.title })
end

function on.turn_started(_, session)
  if unsent.text(session) ~= "" then -- another Neovim may have sent it
    prompt.look_again(session)
  end
  status.announce("TurnStart", { id = session.id, agent = session.status.agent })
end

---@param session reprise.Session
---@param news string
local function tell_if_unseen(session, news)
  if not in_sight(session) then
    session.unseen = true
    if not is_listed(session) then
      notify.info(name_of(session) .. " " .. news)
    end
    status.changed()
  end
end

function on.work_ended(_, session)
  tell_if_unseen(session, "has finished its background work")
end

function on.plan_approved(_, session)
  switching.start_on_plan(session)
end

function on.turn_ended(event, session)
  local outcome = event.outcome
  if outcome ~= "cancelled" and outcome ~= "interrupted" then
    local ended = session.work == "background" and "goes on in the background" or "has finished"
    tell_if_unseen(session, outcome == "failed" and "failed" or ended)
  end
  status.announce("TurnEnd", { id = session.id, agent = session.status.agent, outcome = outcome })
end

function on.failed(event, session)
  if not (event.in_transcript and in_sight(session)) then
    notify.error(event.text)
  end
end

function on.location(event, session)
  if session == registry.current then
    require("reprise.panel.code").follow(event.place)
  end
end

function on.deleted(_, session)
  switching.drop(session)
end

function on.notify(event)
  if event.level == "warn" then
    notify.aside(event.text, " :Reprise log")
  else
    notify[event.level](event.text)
  end
end

function on.disk_changed()
  require("reprise.files").reload_changed()
end

on.history_changed = reload_picker

function on.progress(event)
  vim.api.nvim_echo({ { event.text } }, false, {})
  status.set_progress(event.text ~= "" and event.text or nil)
end

function M.host_lost()
  for _, session in pairs(registry.all) do
    session.status.state, session.work = "failed", "none"
  end
  status.set_progress(nil)
end

function M.host_restarted()
  switching.reopen_all()
  quitting.detach_again()
end

---An event about a session that has been dropped is passed over.
---@param name string
---@param event table
function M.handle(name, event)
  local session = registry.all[event.id]
  if name == "call" then
    require("reprise.host.procedures").serve(event)
  elseif session or not event.id then
    on[name](event, session)
  end
end

local group = vim.api.nvim_create_augroup("reprise.events", {})
vim.api.nvim_create_autocmd("FocusGained", {
  group = group,
  callback = function()
    switching.look_again()
    if registry.current and host.pid() then
      prompt.look_again(registry.current)
    end
  end,
})
vim.api.nvim_create_autocmd("VimLeavePre", {
  group = group,
  callback = function()
    quitting.announce(name_of)
  end,
})

return M
