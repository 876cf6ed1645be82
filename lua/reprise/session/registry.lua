-- Owns what this Neovim holds of each open session, and which of them each tab page has.

---@class reprise.Registry
---@field current? reprise.Session This tab page's session. It is read only: see `make_current`.
local M = {}

---@class reprise.Session
---@field id string
---@field status reprise.SessionStatus As the host last told it.
---@field commands table[] The agent's slash commands.
---@field settable? table<string, string[]> For completion: values by option, and under "" the ids.
---@field work? "none"|"turn"|"background"|"other" What the host is doing for it.
---@field detached? boolean The user has asked for its work to outlive Neovim.
---@field left_to_others? boolean Its work would outlive this Neovim, but not a certain other.
---@field sending integer Prompts that the host has not confirmed yet.
---@field number integer Its place in the order of opening.
---@field used integer Higher for a session that was shown later.
---@field source? string The session that it was forked or handed off from.
---@field before? integer For a rewind, the key of the prompt in `source` that it went back to.
---@field started_in? string The folder that the user worked in when the draft was started.
---@field own_worktree? boolean The draft was started in a new worktree.
---@field seen_at? number When a tab page that shows it was last entered, in milliseconds of `hrtime`.
---@field unseen? boolean|string A turn ended while it was out of sight; or "failed" or "stopped".
---@field transcript? reprise.Transcript
---@field lost_transcript? boolean The user unloaded its buffer, so the next needs drawing anew.
---@field prompt reprise.Prompt

---@type table<string, reprise.Session>
M.all = {}

---A tab page's place for a session and a panel. A panel that is a tab page of its own shares the
---seat of the one that it was opened from.
---@class reprise.Seat
---@field session? reprise.Session
---@field used table<string, integer> By id: higher for a session that was here later.
---@field lent? boolean The tab page is there for something else, such as a review.
---@field panel? reprise.Panel

---@type table<integer, reprise.Seat> By tab page.
local seats = {}
local clock = 0

---@param tab? integer By default the current one.
---@return reprise.Seat
function M.seat(tab)
  tab = tab or vim.api.nvim_get_current_tabpage()
  seats[tab] = seats[tab] or { used = {} }
  return seats[tab]
end

---@return reprise.Seat[] seats Each once, in the order of the tab pages.
function M.seats()
  local open, list = {}, {}
  for _, tab in ipairs(vim.api.nvim_list_tabpages()) do
    open[tab] = seats[tab]
    if seats[tab] and not vim.list_contains(list, seats[tab]) then
      table.insert(list, seats[tab])
    end
  end
  seats = open
  return list
end

---@param tab integer
---@param seat reprise.Seat
function M.set_seat(tab, seat)
  seats[tab] = seat
end

---@param session reprise.Session
---@return reprise.Seat[]
function M.seats_of(session)
  return vim.tbl_filter(function(seat)
    return seat.session == session
  end, M.seats())
end

---@param seat reprise.Seat
---@return reprise.Session? session Of those that are still open, the one that was there last.
function M.last_in(seat)
  local last
  for id, used in pairs(seat.used) do
    if M.all[id] and not (last and seat.used[last.id] > used) then
      last = M.all[id]
    end
  end
  return last
end

---@param buf integer
---@return reprise.Session? session
---@return "transcript"|"prompt"? scope
function M.owner_of(buf)
  for _, session in pairs(M.all) do
    if session.prompt.buf == buf then
      return session, "prompt"
    elseif session.transcript and session.transcript.document.buf == buf then
      return session, "transcript"
    end
  end
end

setmetatable(M, {
  __index = function(_, field)
    if field == "current" then -- after `:tab split`, a tab page has only a session's buffer
      return M.seat().session or (M.owner_of(vim.api.nvim_get_current_buf()))
    end
  end,
})

---@return string id For a session that starts here.
function M.new_id()
  return vim.text.hexencode(assert(vim.uv.random(16))):lower()
end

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
---@param seat? reprise.Seat By default this tab page's.
function M.make_current(session, seat)
  clock, seat = clock + 1, seat or M.seat()
  seat.session, seat.used[session.id], session.used = session, clock, clock
end

---For a new tab page that is about this session, so that commands there act on it.
---@param session reprise.Session
function M.lend(session)
  M.make_current(session)
  M.seat().lent = true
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
  local cwd = status.cwd
  if session.own_worktree and not status.worktree then
    -- Its folder has no name yet. One that is not there makes a new host ask where to go on.
    cwd = vim.fs.joinpath(cwd, "(a worktree that was never made)")
  end
  local draft =
    { agent = status.agent, cwd = cwd, source = session.source, before = session.before }
  return status.draft and draft or nil
end

---@param session reprise.Session
---@return string folder Where a prompt's names of files are looked up.
function M.folder(session)
  return session.status.stand_in or session.status.cwd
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
