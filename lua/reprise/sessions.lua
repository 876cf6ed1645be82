-- Switching between sessions. The view and the send target change at once; the host follows.
local config = require("reprise.config")
local host = require("reprise.host")
local notify = require("reprise.notify")
local panel = require("reprise.ui.panel")
local prompt = require("reprise.ui.prompt")
local status = require("reprise.status")
local transcript = require("reprise.ui.transcript")
local unsent = require("reprise.unsent")
local views = require("reprise.views")

local M = {}

---Resting sessions beyond this many lose their buffers. They come back from the store.
local KEPT_VIEWS = 10

---@param view reprise.View
local function activate(view)
  if views.current then
    unsent.save(views.current)
  end
  views.make_current(view)
  panel.refresh()
  status.changed()
end

---Drops the view. If it was shown, the one shown before it takes its place.
---@param view reprise.View
function M.drop(view)
  if views.all[view.id] ~= view then
    return
  end
  views.all[view.id] = nil
  if views.current == view then
    views.current = nil
    local earlier = table.remove(views.sorted_by("used"))
    if earlier then
      M.open(earlier.id)
    else
      panel.hide()
    end
  end
  transcript.discard(view)
  prompt.discard(view)
  status.changed()
end

---The host refuses to forget a session that is still at work.
local function tidy()
  local list = views.sorted_by("used")
  for index, view in ipairs(list) do
    if view ~= views.current and (view.status.draft or index <= #list - KEPT_VIEWS) then
      local used = view.used
      host.request("forget", { id = view.id }, function(forgotten)
        if forgotten and view.used == used then -- else the host has been told to open it again
          M.drop(view)
        end
      end)
    end
  end
end

---@param agent string
---@param cwd string
---@return reprise.View
local function add_draft(agent, cwd)
  host.start()
  local id = vim.text.hexencode(assert(vim.uv.random(16))):lower()
  local view =
    views.add({ id = id, agent = agent, title = "", state = "connecting", cwd = cwd, draft = true })
  return view
end

---@param agent string
---@return boolean
local function is_known(agent)
  if not config.agents()[agent] then
    notify.error(config.unknown_agent(agent))
    return false
  end
  return true
end

---Switches to an empty draft, and touches nothing of the session left.
---@param agent? string
---@return reprise.View?
function M.start_draft(agent)
  if agent and not is_known(agent) then
    return nil
  end
  local view = add_draft(agent or config.default_agent(), vim.fn.getcwd())
  host.request("new", { id = view.id, agent = view.status.agent, cwd = view.status.cwd }, tidy)
  activate(view)
  return view
end

---@param view reprise.View
---@return fun(message: string)
local function on_failure(view)
  return function(message)
    host.report(message)
    if message ~= "" then
      local typed = prompt.take(view)
      M.drop(view)
      if typed.text ~= "" or #typed.attachments > 0 then
        prompt.put(M.show(), typed)
      end
    end
  end
end

---Continues the shown conversation in a new, linked session.
---@param how "fork"|"handoff"
---@param agent? string
function M.branch(how, agent)
  local source = M.shown()
  if not source or (agent and not is_known(agent)) then
    return
  end
  local view = add_draft(agent or source.status.agent, source.status.cwd)
  local arguments = { id = view.id, source = source.id, agent = agent, fork = how == "fork" }
  view.source = source.id
  host.request("branch", arguments, tidy, on_failure(view))
  activate(view)
  M.show({ focus = true })
end

---@param view reprise.View
---@param hit? { position: integer, query: string }
local function load(view, hit)
  local draft = views.draft_of(view)
  host.request("open", { id = view.id, hit = hit, draft = draft }, function(found)
    prompt.restore(view, found.unsent)
    if found.hit then
      transcript.land(view, found.hit)
    end
    tidy()
  end, on_failure(view))
end

---@param id string
---@param hit? { position: integer, query: string } Where the cursor goes.
---@param row? reprise.Row What is known of the session until the host answers.
function M.open(id, hit, row)
  host.start()
  local view = views.all[id]
  if not view then
    local known = row or { agent = "", title = "", cwd = vim.fn.getcwd() }
    view = views.add({
      id = id,
      agent = known.agent,
      title = known.title,
      cwd = known.cwd,
      state = "connecting",
    })
    view.prompt.awaits_stored = true
    host.request("redraw", { id = id })
  end
  load(view, hit)
  activate(view)
end

---A new host knows nothing: it opens every view again, from the store.
function M.reopen_all()
  for _, view in ipairs(views.sorted_by("used")) do
    view.status.state = "connecting"
    load(view)
    unsent.save(view, true)
  end
  status.changed()
end

---Another Neovim may have added to the session shown, or let go of it.
function M.look_again()
  if views.current and views.state(views.current) == "stored" then
    load(views.current)
  end
end

---Shows the panel, on a new draft if there is no session yet.
---@param options? { focus?: boolean }
---@return reprise.View
function M.show(options)
  local view = views.current or assert(M.start_draft())
  panel.show(options and options.focus)
  status.changed()
  return view
end

---@return reprise.View? view The session shown; if there is none, the user is told.
function M.shown()
  if not views.current then
    notify.warn("no session is open. :Reprise starts one, and :Reprise history finds one.")
  end
  return views.current
end

---Sends an intent about the session shown.
---@param name string
---@param arguments? table
---@param on_result? fun(result: any, view: reprise.View)
function M.request(name, arguments, on_result)
  local view = M.shown()
  if view then
    host.request(name, vim.tbl_extend("keep", arguments or {}, { id = view.id }), function(result)
      if on_result then
        on_result(result, view)
      end
    end)
  end
end

---Goes to another session that is open in this Neovim, in the order of opening.
---@param direction 1|-1
function M.step(direction)
  local list = views.sorted_by("number")
  if #list < 2 then
    return notify.info("no other session is open in this Neovim")
  end
  for index, view in ipairs(list) do
    if view == views.current then
      M.open(list[(index - 1 + direction) % #list + 1].id)
      M.show()
      return
    end
  end
end

return M
