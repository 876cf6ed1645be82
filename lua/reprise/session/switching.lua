-- Switching between sessions. The panel and the send target change at once; the host follows.
local config = require("reprise.config")
local host = require("reprise.host")
local notify = require("reprise.notify")
local panel = require("reprise.panel")
local prompt = require("reprise.panel.prompt")
local registry = require("reprise.session.registry")
local status = require("reprise.session.status")
local transcript = require("reprise.panel.transcript")
local unsent = require("reprise.session.unsent")

local M = {}

---Resting sessions beyond this many lose their buffers. They come back from the store.
local KEPT_SESSIONS = 10

---@param session reprise.Session
local function activate(session)
  if registry.current then
    unsent.save(registry.current)
  end
  registry.make_current(session)
  panel.refresh()
  status.changed()
end

---Drops the session. If it was shown, the one shown before it takes its place.
---@param session reprise.Session
function M.drop(session)
  if registry.all[session.id] ~= session then
    return
  end
  registry.all[session.id] = nil
  if registry.current == session then
    registry.current = nil
    local earlier = table.remove(registry.sorted_by("used"))
    if earlier then
      M.open(earlier.id)
    else
      panel.hide()
    end
  end
  transcript.discard(session)
  prompt.discard(session)
  status.changed()
end

---The host refuses to forget a session that is still at work.
local function tidy()
  local list = registry.sorted_by("used")
  for index, session in ipairs(list) do
    if session ~= registry.current and (session.status.draft or index <= #list - KEPT_SESSIONS) then
      local used = session.used
      host.ask.forget({ id = session.id }, function(forgotten)
        if forgotten and session.used == used then -- else the host has been told to open it again
          M.drop(session)
        end
      end)
    end
  end
end

---@param agent string
---@param cwd string
---@return reprise.Session
local function add_draft(agent, cwd)
  host.start()
  local id = vim.text.hexencode(assert(vim.uv.random(16))):lower()
  local session = registry.add(id, { agent = agent, title = "", cwd = cwd })
  session.status.draft = true
  return session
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
---@return reprise.Session?
function M.start_draft(agent)
  if agent and not is_known(agent) then
    return nil
  end
  agent = agent or config.default_agent()
  local session = add_draft(agent, vim.fn.getcwd())
  host.ask.new({ id = session.id, agent = agent, cwd = session.status.cwd }, tidy)
  activate(session)
  return session
end

---@param session reprise.Session
---@return fun(message: string)
local function on_failure(session)
  return function(message)
    host.report(message)
    if message ~= "" then
      local typed = prompt.take(session)
      M.drop(session)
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
  local source = (not agent or is_known(agent)) and M.shown()
  if not source then
    return
  end
  local session = add_draft(agent or source.status.agent, source.status.cwd)
  local arguments = { id = session.id, source = source.id, agent = agent, fork = how == "fork" }
  session.source = source.id
  host.ask.branch(arguments, tidy, on_failure(session))
  activate(session)
  M.show({ focus = true })
end

---Goes on in a new session that is told only the plan which the user has just approved.
---@param source reprise.Session
function M.start_on_plan(source)
  local session = add_draft(source.status.agent, source.status.cwd)
  session.source = source.id
  host.ask.start_on_plan({ id = session.id, source = source.id }, tidy, on_failure(session))
  activate(session)
end

---@param session reprise.Session
---@param hit? { position: integer, query: string }
local function load(session, hit)
  local draft = registry.draft_of(session)
  host.ask.open({ id = session.id, hit = hit, draft = draft }, function(found)
    prompt.restore(session, found.unsent)
    if found.hit then
      transcript.land(session, found.hit)
    end
    tidy()
  end, on_failure(session))
end

---@param id string
---@param hit? { position: integer, query: string } Where the cursor goes.
---@param row? reprise.Row What is known of the session until the host answers.
function M.open(id, hit, row)
  host.start()
  local session = registry.all[id]
  if not session then
    session = registry.add(id, row or { agent = "", title = "", cwd = vim.fn.getcwd() })
    session.prompt.awaits_stored = true
    host.ask.redraw({ id = id })
  end
  load(session, hit)
  activate(session)
end

---A new host knows nothing: it opens every session again, from the store.
function M.reopen_all()
  for _, session in ipairs(registry.sorted_by("used")) do
    session.status.state = "connecting"
    load(session)
    unsent.save(session, true)
  end
  status.changed()
end

---Another Neovim may have added to the session shown, or let go of it.
function M.look_again()
  if registry.current and registry.state(registry.current) == "stored" then
    load(registry.current)
  end
end

---Shows the panel, on a new draft if there is no session yet.
---@param options? { focus?: boolean }
---@return reprise.Session
function M.show(options)
  local session = registry.current or assert(M.start_draft())
  panel.show(options and options.focus)
  status.changed()
  return session
end

---@return reprise.Session? session The session shown; if there is none, the user is told.
function M.shown()
  if not registry.current then
    notify.warn("no session is open. :Reprise starts one, and :Reprise history finds one.")
  end
  return registry.current
end

---Sends an intent about the session shown.
---@param intent function One of `host.ask`.
---@param arguments? table
---@param on_result? fun(result: any, session: reprise.Session)
function M.request(intent, arguments, on_result)
  local session = M.shown()
  if session then
    arguments = vim.tbl_extend("keep", arguments or {}, { id = session.id })
    intent(arguments, function(result)
      if on_result then
        on_result(result, session)
      end
    end)
  end
end

---Goes to another session that is open in this Neovim, in the order of opening.
---@param direction 1|-1
function M.step(direction)
  local list = registry.sorted_by("number")
  if #list < 2 then
    return notify.info("no other session is open in this Neovim")
  end
  for index, session in ipairs(list) do
    if session == registry.current then
      M.open(list[(index - 1 + direction) % #list + 1].id)
      M.show()
      return
    end
  end
end

return M
