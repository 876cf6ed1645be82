-- Keys that answer a request. They count only for one that the user has had the chance to see.
local host = require("reprise.host")
local keys = require("reprise.ui.keys")
local notify = require("reprise.notify")
local registry = require("reprise.session.registry")
local transcript = require("reprise.panel.transcript")
local unsent = require("reprise.session.unsent")

local M = {}

---How long a request must have stood where it is, and the least pause between two answers.
local READING_MS = 400
M.READING_MS = READING_MS
---Longer than a keyboard waits before it repeats a key that is held.
local REPEAT_DELAY_MS = 700
---Longer than it takes from one repeat to the next.
local REPEATING_MS = 150
---After a digit, these take no count: the user has answered and goes on.
local LEAVING = { vim.keycode("<C-w>"), "\t", ":", "q", "i", "a", "A" }

---@class reprise.Press
---@field at number
---@field pause number Since the one before.
---@field question? integer The oldest request at that time.

---@type reprise.Press
local last_press = { at = -math.huge, pause = 0 }
---@type number? When a key was last refused for its haste. A held one is told so once.
local told_at
---@type table<reprise.Session, { footer: reprise.Block, id?: integer, lines?: string[], since: number, hidden?: boolean }>
local oldest = setmetatable({}, { __mode = "k" })

---@return number
local function now()
  return vim.uv.hrtime() / 1e6
end

---@class reprise.DrawnRequest
---@field id integer
---@field first integer Its first line, from 1.
---@field last integer The line of its last option.
---@field options integer How many it has.
---@field repeated? integer The line that repeats how it starts.

---@param document reprise.Document
---@return reprise.DrawnRequest? oldest It is drawn last.
local function next_request(document)
  local footer, found = document.blocks[document.last], nil
  for _, target in ipairs(footer.targets or {}) do
    local id, line = target[2].question, document:row_of(footer) + target[1] + 1
    if id then
      found = found and found.id == id and found or { id = id, first = line, options = 0 }
      found.options = math.max(found.options, (target[2].choice or -1) + 1)
      found.last, found.repeated = line, target[2].repeats and line or found.repeated
    end
  end
  return found
end

---Whether the window shows how the request starts, or the line that repeats it.
---@param win integer
---@param request reprise.DrawnRequest
---@return boolean
local function shows(win, request)
  local top, bottom = vim.fn.line("w0", win), vim.fn.line("w$", win)
  if vim.api.nvim_win_call(win, vim.fn.winsaveview).skipcol > 0 then
    top = top + 1 -- the start of that line is cut off
  end
  if top <= request.first then
    return top == request.first or bottom >= math.min(request.first + 1, request.last)
  end
  return request.repeated ~= nil and top <= request.repeated and request.repeated <= bottom
end

---@param session reprise.Session
---@return integer[] windows Those of this tab page that show its transcript.
local function windows_of(session)
  local front = vim.t.reprise_front_window -- the live view's preview, which covers the panel
  return vim.tbl_filter(function(win)
    return vim.api.nvim_win_get_buf(win) == session.transcript.document.buf
      and win == (front or win)
  end, vim.api.nvim_tabpage_list_wins(0))
end

---@param session reprise.Session
---@param request reprise.DrawnRequest
---@return boolean
local function in_view(session, request)
  return vim.iter(windows_of(session)):any(function(win)
    return shows(win, request)
  end)
end

---@param session reprise.Session
---@return boolean scrolled False if the oldest request is in view already.
local function bring_into_view(session)
  local request = assert(next_request(session.transcript.document))
  if in_view(session, request) then
    return false
  end
  transcript.follow(session)
  for _, win in ipairs(windows_of(session)) do
    if not shows(win, request) then
      vim.api.nvim_win_call(win, function()
        vim.fn.winrestview({ lnum = request.first, col = 0, topline = request.first, skipcol = 0 })
      end)
    end
  end
  return true
end

---@param session reprise.Session
---@return integer? id Of the oldest request, as it is drawn. If there is none, the user is told.
function M.oldest(session)
  local request = next_request(transcript.of(session).document)
  if not request then
    notify.info("No request is waiting for an answer here.")
  end
  return request and request.id
end

---@param session reprise.Session
---@param choice integer|"allow_once"|"reject_once" An index from 0, or a kind.
function M.by_command(session, choice)
  local request = next_request(transcript.of(session).document)
  host.ask.answer({ id = session.id, drawn = request and request.id, choice = choice })
end

---Call after a patch or a scroll, to know for how long the oldest request has been in view as it is.
---@param session reprise.Session
function M.note_drawn(session)
  local document, known = transcript.of(session).document, oldest[session]
  local footer = document.blocks[document.last]
  if known and known.footer == footer and not known.id then
    return
  end
  local request = next_request(document)
  local seen = { footer = footer, since = now() }
  if request then
    seen.id = request.id
    seen.lines = vim.api.nvim_buf_get_lines(document.buf, request.first - 1, request.last, false)
    seen.hidden = windows_of(session)[1] and not in_view(session, request)
  end
  if
    known
    and not known.hidden
    and known.id == seen.id
    and vim.deep_equal(known.lines, seen.lines)
  then
    seen.since = known.since
  end
  oldest[session] = seen
end

vim.api.nvim_create_autocmd("WinScrolled", {
  group = vim.api.nvim_create_augroup("reprise.requests", {}),
  callback = function()
    for session, known in pairs(oldest) do
      if known.id and session.transcript then
        M.note_drawn(session)
      end
    end
  end,
})

---@return reprise.Press
local function press()
  last_press = { at = now(), pause = now() - last_press.at }
  return last_press
end

---@param session reprise.Session
---@param question integer
---@return number milliseconds For how long it has stood where it is.
local function time_drawn(session, question)
  M.note_drawn(session) -- keys that were typed ahead may have scrolled
  local document, known = transcript.of(session).document, oldest[session]
  local since = known and known.id == question and known.since
    or document.blocks[document.last].replaced_at
  return now() - math.max(since or 0, document.shown_at or 0, session.seen_at or 0)
end

local function too_soon()
  notify.info("not answered: too soon. Read the request, then press again")
end

---A keyboard starts to repeat a held key about when a quick reader presses it again. Only the
---repeat is followed at once by another, so a press in that span counts a moment later.
---@param session reprise.Session
---@param pressed reprise.Press
---@param question? integer By default the oldest, as it is drawn.
---@param answer fun(question: integer)
local function if_deliberate(session, pressed, question, answer)
  local id = M.oldest(session)
  if not id then
    return
  elseif not question and bring_into_view(session) then
    return notify.info("not answered: read this request, then press again")
  elseif pressed.pause < READING_MS then
    if pressed.pause > REPEATING_MS or not told_at or now() - told_at > REPEAT_DELAY_MS then
      too_soon()
    end
    told_at = now()
    return
  end
  local function decide()
    if pressed ~= last_press or registry.all[session.id] ~= session then
      return
    elseif time_drawn(session, question or id) < READING_MS then
      return too_soon()
    end
    vim.api.nvim_echo({ { "" } }, false, {}) -- "not answered" may still be on the command line
    answer(question or id)
    transcript.follow(session) -- off the options, where the next request's will be
  end
  if pressed.pause < REPEAT_DELAY_MS then
    vim.defer_fn(decide, math.max(0, math.ceil(pressed.at + REPEATING_MS - now())))
  else
    decide()
  end
end

---@param session reprise.Session
---@param choice integer|"allow_once"|"reject_once"
---@return fun(question: integer)
local function choosing(session, choice)
  return function(question)
    host.ask.answer({ id = session.id, question = question, choice = choice })
  end
end

---@param session reprise.Session
---@param answer fun(question: integer) Called if the key counts.
function M.on_key(session, answer)
  if_deliberate(session, press(), nil, answer)
end

---@param session reprise.Session
---@param choice integer|"allow_once"|"reject_once" An index from 0, or a kind.
---@param question? integer By default the oldest, as it is drawn.
function M.by_key(session, choice, question)
  if_deliberate(session, press(), question, choosing(session, choice))
end

---The key for an option's number. A digit stays a count before a motion, and in a prompt with text.
---@param number integer
---@param key string
---@return fun(session: reprise.Session)|reprise.Conditional
function M.by_number(number, key)
  if not key:find("^%d$") then
    return function(session)
      M.by_key(session, number - 1)
    end
  end
  return {
    when = function(session)
      local in_prompt = vim.api.nvim_get_current_buf() == session.prompt.buf
      local counts = vim.v.count > 0 or (in_prompt and unsent.text(session) ~= "")
      local request = not counts and next_request(transcript.of(session).document)
      if not (request and number <= request.options) then
        return false
      end
      press().question = in_view(session, request) and request.id or nil
      local following = keys.following(key)
      return not following or vim.list_contains(LEAVING, following)
    end,
    run = function(session)
      if_deliberate(session, last_press, last_press.question, choosing(session, number - 1))
    end,
  }
end

---A key has answered a request outside the panel. If it is held, it must not answer the next here.
function M.note_press()
  press()
end

return M
