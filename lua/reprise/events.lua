-- What the editor does about each event from the host.
local host = require("reprise.host")
local notify = require("reprise.notify")
local panel = require("reprise.ui.panel")
local sessions = require("reprise.sessions")
local status = require("reprise.status")
local text = require("reprise.text")
local transcript = require("reprise.ui.transcript")
local views = require("reprise.views")

---@type table<string, fun(event?: table)>
local M = {}

---@param view reprise.View
---@return boolean
local function in_sight(view)
  return view == views.current and panel.is_visible()
end

---@param view reprise.View
---@return string
local function name_of(view)
  local title = view.status.title
  return title == "" and view.status.agent or ("“%s”"):format(text.cut(title, 36))
end

---@param handler fun(view: reprise.View, event: table)
---@return fun(event: table)
local function about_a_view(handler)
  return function(event)
    if views.all[event.id] then
      handler(views.all[event.id], event)
    end
  end
end

M.session = about_a_view(function(view, event)
  if event.more then
    -- From a timer, so that keys and a redraw get their turn between two slices.
    vim.defer_fn(function()
      host.request("drawn", { id = view.id })
    end, 0)
  end
  if event.patch then
    transcript.apply(view, event.patch)
  end
  view.commands = event.commands or view.commands
  if event.commands and view.prompt.buf then
    require("reprise.completion").refresh(view.prompt.buf)
  end
  view.options = event.options or view.options
  if event.status then
    if view.status.draft and not event.status.draft then
      require("reprise.unsent").save(view, true) -- until now it had no row to be kept with
    end
    view.status = event.status
    status.changed()
  end
end)

M.question = about_a_view(function(view, event)
  if not in_sight(view) then
    notify.warn(name_of(view) .. " needs an answer")
  end
  status.announce("Permission", { id = view.id, agent = view.status.agent, title = event.title })
end)

M.turn_started = about_a_view(function(view)
  status.announce("TurnStart", { id = view.id, agent = view.status.agent })
end)

M.turn_ended = about_a_view(function(view, event)
  local outcome = event.outcome
  if not in_sight(view) and outcome ~= "cancelled" and outcome ~= "interrupted" then
    view.unseen = true
    notify.info(name_of(view) .. (outcome == "failed" and " failed" or " has finished"))
    status.changed()
  end
  status.announce("TurnEnd", { id = view.id, agent = view.status.agent, outcome = outcome })
end)

M.failed = about_a_view(function(view, event)
  if not (event.in_transcript and in_sight(view)) then
    notify.error(event.text)
  end
end)

M.location = about_a_view(function(view, event)
  if view == views.current then
    require("reprise.ui.code").follow(event.place)
  end
end)

M.deleted = about_a_view(sessions.drop)

function M.notify(event)
  if event.level == "warn" then
    notify.aside(event.text, " :Reprise log")
  else
    notify[event.level](event.text)
  end
end

function M.call(event)
  require("reprise.procedures").serve(event.id, event.procedure, event.arguments)
end

function M.disk_changed()
  require("reprise.files").reload_changed()
end

function M.history_changed()
  if package.loaded["reprise.ui.history"] then
    require("reprise.ui.history").reload()
  end
end

function M.progress(event)
  status.progress = event.text ~= "" and event.text or nil
  vim.api.nvim_echo({ { event.text } }, false, {})
  status.changed()
end

function M.host_lost()
  for _, view in pairs(views.all) do
    view.status.state = "failed"
  end
  status.progress = nil
  status.changed()
end

M.host_restarted = sessions.reopen_all

require("reprise.review.saves").watch()

local group = vim.api.nvim_create_augroup("reprise.events", {})
vim.api.nvim_create_autocmd("FocusGained", { group = group, callback = sessions.look_again })
vim.api.nvim_create_autocmd("VimLeavePre", {
  group = group,
  callback = function()
    local cut_off = vim.tbl_filter(function(view)
      local asks = (view.status.requests or 0) > 0 -- a paused queue is "waiting" too
      return not view.status.draft and (view.status.state == "running" or asks)
    end, views.sorted_by("used"))
    if #cut_off > 0 then
      local what = #cut_off == 1 and name_of(cut_off[1]) or #cut_off .. " sessions"
      notify.at_exit("quitting cut off a running turn in " .. what)
    end
  end,
})

return M
