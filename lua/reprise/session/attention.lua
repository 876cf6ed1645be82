-- Going to the sessions that need the user, the most urgent first, and to each in turn.
local elsewhere = require("reprise.host.elsewhere")
local host = require("reprise.host")
local notify = require("reprise.notify")
local panel = require("reprise.panel")
local registry = require("reprise.session.registry")
local status = require("reprise.session.status")
local switching = require("reprise.session.switching")
local transcript = require("reprise.panel.transcript")

local M = {}

---Ranks. Within `OTHER`, what no Neovim has shown comes first, then this folder's.
local REQUEST_HERE, REQUEST_ELSEWHERE, PAUSED, OTHER = 0, 1000, 2000, 3000
local SHOWN, FAR = 200, 100

---@class reprise.Caller A session that calls for attention.
---@field id string
---@field state string
---@field rank number

---The sessions gone past since the user last chose one another way, each with its state then.
---@type { at: string?, passed: table<string, string> }
local round = { passed = {} }

---@param state string
---@param cwd string
---@param shown boolean
---@return number
local function rank_of(state, cwd, shown)
  local here = vim.fn.getcwd()
  local far = not (vim.fs.relpath(cwd, here) or vim.fs.relpath(here, cwd))
  return (state == "waiting" and REQUEST_ELSEWHERE or OTHER)
    + (elsewhere.urgency(state) or math.huge)
    + (far and FAR or 0)
    + (shown and SHOWN or 0)
end

---@param session reprise.Session
---@return reprise.Caller
local function caller_of(session)
  local now = status.of(session)
  local state = now.unseen and not elsewhere.urgency(now.state) and "finished" or now.state
  local rank = state ~= "waiting" and rank_of(state, now.cwd, not now.unseen)
    or (now.requests or 0) > 0 and REQUEST_HERE
    or PAUSED
  return { id = session.id, state = state, rank = rank }
end

---@return reprise.Caller[] callers Those here come from the one shown onwards, which settles a tie.
local function callers()
  local open, list = registry.sorted_by("number"), {}
  local start = vim.iter(ipairs(open)):find(function(_, session)
    return session == registry.current
  end) or 1
  for step = 0, #open - 1 do
    table.insert(list, caller_of(open[(start + step - 1) % #open + 1]))
  end
  for _, held in ipairs(elsewhere.list()) do
    local rank = rank_of(held.state, held.cwd, held.shown)
    table.insert(list, { id = held.id, state = held.state, rank = rank })
  end
  return list
end

---@param states? string[] Only these count.
---@return reprise.Caller?
local function next_in_round(states)
  local best
  for _, each in ipairs(callers()) do
    local counts = round.passed[each.id] ~= each.state
      and (not states or vim.list_contains(states, each.state))
    if counts and each.rank < (best and best.rank or math.huge) then
      best = each
    end
  end
  return best
end

local function pass_the_one_in_sight()
  local current = registry.current
  if current then
    round.passed[current.id] = panel.is_visible() and caller_of(current).state or nil
  end
end

---In the tab page that has it, if there is one.
---@param id string
local function go_to(id)
  local session = registry.all[id]
  local tab = session
    and session ~= registry.current
    and vim.iter(vim.api.nvim_list_tabpages()):find(function(each)
      return registry.seat(each).session == session and not registry.seat(each).lent
    end)
  if tab then
    vim.api.nvim_set_current_tabpage(tab)
  end
  round.at = id
  switching.open(id)
  switching.show({ focus = true })
  transcript.follow(registry.all[id])
end

---@param none string What to say if there is nowhere to go.
---@param states? string[] Only these count.
local function go_on(none, states)
  local shown = registry.current
  if not shown or shown.id ~= round.at then
    round.passed = {}
  end
  pass_the_one_in_sight()
  local known = next_in_round(states)
  if known and known.rank == REQUEST_HERE then -- no other host can have anything more urgent
    return go_to(known.id)
  end
  host.ask.meet_hosts(nil, function()
    if registry.current ~= shown then
      return
    end
    pass_the_one_in_sight()
    local found = next_in_round(states)
    if not found then
      round.passed = {}
      pass_the_one_in_sight()
      found = next_in_round(states)
    end
    if found then
      go_to(found.id)
    elseif shown and registry.state(shown) == "waiting" then
      go_to(shown.id)
    else
      notify.info(none)
    end
  end)
end

function M.go_back()
  go_on("nothing waits, runs or has ended out of sight. :Reprise last opens the newest")
end

---Its key is pressed while typing, so it leaves only for a session that waits.
function M.go_to_waiting()
  go_on("no session is waiting for you", { "waiting", "unreachable" }) -- that may be waiting too
end

return M
