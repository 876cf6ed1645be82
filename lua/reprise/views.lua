-- The sessions that have buffers in this Neovim, and which of them the panel shows.
local M = {}

---@class reprise.SessionStatus
---@field id string
---@field agent string
---@field title string
---@field state "connecting"|"draft"|"running"|"waiting"|"idle"|"stored"|"failed"
---@field cwd string
---@field draft? boolean
---@field provider_session_id? string
---@field pinned? boolean
---@field archived? boolean
---@field queued? integer
---@field requests? integer How many wait for an answer.
---@field mode? string
---@field model? string
---@field usage? { used?: integer, size?: integer, cost?: number, currency?: string }

---@class reprise.View
---@field id string
---@field status reprise.SessionStatus As the host last told it.
---@field commands table[] The agent's slash commands.
---@field options? reprise.AgentOption[] For completion: their `value` may be out of date.
---@field sending integer Prompts that the host has not confirmed yet.
---@field number integer Its place in the order of opening.
---@field used integer Higher for a view that was shown later.
---@field source? string The session that it was forked or handed off from.
---@field unseen? boolean A turn ended while it was out of sight.
---@field transcript? reprise.Transcript
---@field lost_transcript? boolean The user unloaded its buffer, so the next needs drawing anew.
---@field prompt reprise.Prompt

---@type table<string, reprise.View>
M.all = {}

---@type reprise.View?
M.current = nil

local clock = 0

---@param status reprise.SessionStatus
---@return reprise.View
function M.add(status)
  clock = clock + 1
  M.all[status.id] = {
    id = status.id,
    status = status,
    commands = {},
    sending = 0,
    number = clock,
    used = clock,
    prompt = { text = "", attachments = {} },
  }
  return M.all[status.id]
end

---@param view reprise.View
function M.make_current(view)
  clock = clock + 1
  M.current, view.used = view, clock
end

---@param field "number"|"used"
---@return reprise.View[]
function M.sorted_by(field)
  local list = vim.tbl_values(M.all)
  table.sort(list, function(a, b)
    return a[field] < b[field]
  end)
  return list
end

---@param view reprise.View
---@return table? draft What a new host needs to make it again, while it has no row.
function M.draft_of(view)
  local status = view.status
  return status.draft and { agent = status.agent, cwd = status.cwd, source = view.source } or nil
end

---A prompt on its way to the host counts already, so `send()` is never followed by a stale "idle".
---@param view reprise.View
---@return string
function M.state(view)
  local state = view.status.state
  if view.sending == 0 or state == "running" or state == "waiting" then
    return state
  end
  return state == "idle" and "running" or "connecting"
end

return M
