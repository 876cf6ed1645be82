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
---@param seat? reprise.Seat By default this tab page's.
local function activate(session, seat)
  local left = (seat or registry.seat()).session
  if left then
    unsent.save(left)
  end
  registry.make_current(session, seat)
  panel.refresh()
  status.changed()
end

---Drops the session. Wherever it was shown, the one shown there before it takes its place.
---@param session reprise.Session
function M.drop(session)
  if registry.all[session.id] ~= session then
    return
  end
  registry.all[session.id] = nil
  for _, seat in ipairs(registry.seats_of(session)) do
    seat.session = nil
    local earlier = registry.last_in(seat)
    if earlier then
      M.load(earlier)
      activate(earlier, seat)
    else
      panel.close(seat)
    end
  end
  transcript.discard(session)
  prompt.discard(session)
  status.changed()
end

---The host refuses to forget a session that is still at work.
function M.tidy()
  local list = registry.sorted_by("used")
  for index, session in ipairs(list) do
    local spare = (session.status.draft and not session.before) or index <= #list - KEPT_SESSIONS
    if spare and session.sending == 0 and not registry.seats_of(session)[1] then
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
  local id = registry.new_id()
  local session = registry.add(id, { agent = agent, title = "", cwd = cwd })
  session.status.draft, session.started_in = true, panel.working_folder()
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

---Switches to an empty draft, and touches nothing of the session left.
---@param agent? string
---@param in_worktree? boolean
---@return reprise.Session?
function M.start_draft(agent, in_worktree)
  if agent and not is_known(agent) then
    return nil
  end
  agent = agent or config.default_agent()
  local session = add_draft(agent, panel.working_folder())
  local arguments = { id = session.id, agent = agent, cwd = session.status.cwd }
  if in_worktree then
    require("reprise.worktrees").begin(session, arguments, M.tidy, on_failure(session))
  else
    host.ask.new(arguments, M.tidy)
  end
  activate(session)
  return session
end

---An empty draft belongs to the folder that the user works in.
---@param cwd? string Where the user has just gone. Without it, a change that we missed is looked for.
function M.follow_folder(cwd)
  local draft = registry.seat().session
  if not (draft and draft.status.draft) or draft.source or draft.sending > 0 then
    return
  elseif draft.own_worktree then
    return
  elseif unsent.text(draft):find("%S") or draft.prompt.attachments[1] then
    return
  end
  local working = panel.working_folder()
  cwd = cwd or (working ~= draft.started_in and working or draft.status.cwd)
  if cwd ~= draft.status.cwd and cwd ~= "" and vim.fn.getcmdwintype() == "" then
    local agent = draft.status.agent
    local session = add_draft(agent, cwd)
    host.ask.move_draft({ id = session.id, source = draft.id, agent = agent, cwd = cwd }, M.tidy)
    activate(session)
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
  host.ask.branch(arguments, M.tidy, on_failure(session))
  activate(session)
  M.show({ focus = true })
end

---Goes on in a branch of `source`, as that was before one of its prompts.
---@param source reprise.Session
---@param key integer The prompt's.
---@param typed reprise.Typed What the branch's prompt starts with.
---@param moved reprise.Moved
---@return reprise.Session branch It takes the place of `source`, if the user has not left that.
function M.rewind(source, key, typed, moved)
  local session = add_draft(source.status.agent, source.status.cwd)
  session.source, session.before = source.id, key
  local arguments = { id = session.id, source = source.id, key = key, moved = moved }
  host.ask.rewind(arguments, M.tidy, on_failure(session))
  if source == registry.current then
    activate(session)
    M.show({ focus = true })
  elseif registry.seats_of(source)[1] then
    activate(session, registry.seats_of(source)[1])
  end
  prompt.put(session, typed)
  unsent.save(session)
  return session
end

---Goes on in a new session that is told only the plan which the user has just approved.
---@param source reprise.Session
function M.start_on_plan(source)
  local session = add_draft(source.status.agent, source.status.cwd)
  session.source = source.id
  host.ask.start_on_plan({ id = session.id, source = source.id }, M.tidy, on_failure(session))
  activate(session, source ~= registry.current and registry.seats_of(source)[1] or nil)
end

---@param session reprise.Session
---@param hit? { position: integer, query: string }
---@param unattached? boolean Also if its agent has turns that we lack.
function M.load(session, hit, unattached)
  local draft = registry.draft_of(session)
  local arguments = { id = session.id, hit = hit, draft = draft, unattached = unattached }
  host.ask.open(arguments, function(found)
    prompt.restore(session, found.unsent)
    if found.hit then
      transcript.land(session, found.hit)
    end
    M.tidy()
  end, on_failure(session))
end

---@param id string
---@param row? reprise.Row What is known of the session until the host answers.
---@return reprise.Session session It still has to be loaded.
function M.register(id, row)
  host.start()
  local session = registry.all[id]
  if not session then
    session = registry.add(id, row or { agent = "", title = "", cwd = vim.fn.getcwd() })
    session.prompt.awaits_stored = true
    host.ask.redraw({ id = id })
  end
  return session
end

---@param id string
---@param hit? { position: integer, query: string } Where the cursor goes.
---@param row? reprise.Row
function M.open(id, hit, row)
  local session = M.register(id, row)
  M.load(session, hit)
  activate(session)
end

---A new host knows nothing: it opens every session again, from the store.
function M.reopen_all()
  for _, session in ipairs(registry.sorted_by("used")) do
    session.status.state = "connecting"
    M.load(session)
    unsent.save(session, true)
  end
  status.changed()
end

---Another Neovim may have added to the session shown, or let go of it.
function M.look_again()
  if registry.current and registry.state(registry.current) == "stored" then
    M.load(registry.current)
  end
end

---Shows the panel, on a new draft if there is no session yet.
---@param options? { focus?: boolean }
---@return reprise.Session
function M.show(options)
  M.follow_folder()
  local session = registry.current or assert(M.start_draft())
  if not registry.seat().session then
    registry.make_current(session)
  end
  panel.show(options and options.focus)
  status.changed()
  return session
end

---@return reprise.Session? session The session shown; if there is none, the user is told.
function M.shown()
  if not registry.current then
    local open = next(registry.all) and "open in this tab page" or "open"
    notify.warn(
      ("no session is %s. :Reprise starts one, and :Reprise history finds one."):format(open)
    )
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
  if #list < (registry.current and 2 or 1) then
    return notify.info("no other session is open in this Neovim")
  end
  for index, session in ipairs(list) do
    if session == registry.current then
      M.open(list[(index - 1 + direction) % #list + 1].id)
      M.show()
      return
    end
  end
  M.open(list[direction > 0 and 1 or #list].id) -- this tab page had none
  M.show()
end

local group = vim.api.nvim_create_augroup("reprise.switching", {})
vim.api.nvim_create_autocmd("DirChanged", {
  group = group,
  pattern = { "global", "tabpage", "window" }, -- not 'autochdir'
  nested = true,
  callback = function()
    if not vim.v.event.changed_window then
      M.follow_folder(vim.fn.getcwd())
    end
  end,
})
vim.api.nvim_create_autocmd({ "TabEnter", "TabClosed" }, {
  group = group,
  callback = vim.schedule_wrap(function(event)
    if event.event == "TabClosed" then
      M.tidy()
    end
    M.follow_folder()
    status.changed()
  end),
})

return M
