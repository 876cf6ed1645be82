-- Owns what this Neovim holds of each open session, and which of them the panel shows.
local M = {}

---@class reprise.Session
---@field id string
---@field status reprise.SessionStatus As the host last told it.
---@field commands table[] The agent's slash commands.
---@field settable? table<string, string[]> For completion: values by option, and under "" the ids.
---@field work? "none"|"turn"|"background"|"other" What the host is doing for it.
---@field sending integer Prompts that the host has not confirmed yet.
---@field number integer Its place in the order of opening.
---@field used integer Higher for a session that was shown later.
---@field source? string The session that it was forked or handed off from.
---@field unseen? boolean A turn ended while it was out of sight.
---@field transcript? reprise.Transcript
---@field lost_transcript? boolean The user unloaded its buffer, so the next needs drawing anew.
---@field prompt reprise.Prompt

---@type table<string, reprise.Session>
M.all = {}

---@type reprise.Session?
M.current = nil

local clock = 0

---@param id string
---@param known { agent: string, title: string, cwd: string } Until the host tells more.
---@return reprise.Session
function M.add(id, known)
  clock = clock + 1
  M.all[id] = {
    id = id,
    status = {
      id = id,
      agent = known.agent,
      title = known.title,
      cwd = known.cwd,
      state = "connecting",
    },
    commands = {},
    sending = 0,
    number = clock,
    used = clock,
    prompt = { text = "", attachments = {} },
  }
  return M.all[id]
end

---@param session reprise.Session
function M.make_current(session)
  clock = clock + 1
  M.current, session.used = session, clock
end

---@param field "number"|"used"
---@return reprise.Session[]
function M.sorted_by(field)
  local list = vim.tbl_values(M.all)
  table.sort(list, function(a, b)
    return a[field] < b[field]
  end)
  return list
end

---@param session reprise.Session
---@return reprise.Draft? draft What a new host needs to make it again, while it has no row.
function M.draft_of(session)
  local status = session.status
  return status.draft and { agent = status.agent, cwd = status.cwd, source = session.source } or nil
end

---A prompt on its way to the host counts already, so `send()` is never followed by a stale "idle".
---@param session reprise.Session
---@return string
function M.state(session)
  local state = session.status.state
  if session.sending == 0 or state == "running" or state == "waiting" then
    return state
  end
  return state == "idle" and "running" or "connecting"
end

return M
