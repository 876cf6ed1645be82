-- Keys that answer a request. They count only for one that the user has had the chance to see.
local host = require("reprise.host")
local keys = require("reprise.ui.keys")
local notify = require("reprise.notify")
local registry = require("reprise.session.registry")
local sight = require("reprise.panel.sight")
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
---@type table<reprise.Document, { footer: reprise.Block, id?: integer, lines?: string[], since: number, hidden?: boolean }>
local oldest = setmetatable({}, { __mode = "k" })

---@return number
local function now()
  return vim.uv.hrtime() / 1e6
end

---@class reprise.Mirror Another document whose last block is a copy of a session's oldest request.
---@field id string The session's.
---@field document reprise.Document
---@field copy_request fun(self)

---@type table<integer, reprise.Mirror> By buffer.
M.mirrors = {}

---@param session reprise.Session
---@return reprise.Document document The one in which the user reads its requests.
local function document_of(session)
  local mirror = M.mirrors[vim.api.nvim_get_current_buf()]
  return mirror and mirror.id == session.id and mirror.document or transcript.of(session).document
end

---@param document reprise.Document
---@param id? integer By default the oldest.
---@return reprise.DrawnRequest?
local function find(document, id)
  return vim.iter(sight.requests(document)):rfind(function(request)
    return request.id == (id or request.id)
  end)
end

---@param document reprise.Document
---@return integer[] windows Those of this tab page that show it.
local function windows_of(document)
  local front = vim.t.reprise_front_window -- the live view's preview, which covers the panel
  return vim.tbl_filter(function(win)
    return vim.api.nvim_win_get_buf(win) == document.buf and win == (front or win)
  end, vim.api.nvim_tabpage_list_wins(0))
end

---@param document reprise.Document
---@param request reprise.DrawnRequest
---@return boolean
local function in_view(document, request)
  return vim.iter(windows_of(document)):any(function(win)
    return sight.shows(win, request)
  end)
end

---@param session reprise.Session
---@param request reprise.DrawnRequest
---@return boolean scrolled False if it is in view already.
local function bring_into_view(session, request)
  local document = document_of(session)
  if in_view(document, request) then
    return false
  end
  transcript.follow(session)
  for _, win in ipairs(windows_of(document)) do
    if not sight.shows(win, request) or sight.unread(win, request) then
      sight.scroll_to(win, request)
    end
  end
  return true
end

---@param document reprise.Document
---@param request reprise.DrawnRequest
---@return number? since When a window had shown all of its command.
local function read_since(document, request)
  local first
  for _, win in ipairs(windows_of(document)) do
    local row, since = sight.unread(win, request)
    first = not row and math.min(since, first or since) or first
  end
  return first
end

---@return boolean cramped The live view has no room for its preview, so its list covers that.
local function is_cramped()
  local box = vim.t.reprise_front_window and vim.api.nvim_win_get_config(vim.t.reprise_front_window)
  return box ~= nil and box.row + box.height + 2 > vim.o.lines - vim.o.cmdheight
end

---@param session reprise.Session
---@return integer? id Of the oldest request, as it is drawn. If there is none, the user is told.
function M.oldest(session)
  local request = find(transcript.of(session).document)
  if not request then
    notify.info("No request is waiting for an answer here.")
  end
  return request and request.id
end

---@param session reprise.Session
---@param choice integer|"allow_once"|"reject_once" An index from 0, or a kind.
function M.by_command(session, choice)
  local request = find(transcript.of(session).document)
  host.ask.answer({ id = session.id, drawn = request and request.id, choice = choice })
end

---Call after a patch or a scroll, to know for how long the oldest request has been in view as it is.
---@param document reprise.Document
function M.note_shown(document)
  local known, footer = oldest[document], document.blocks[document.last]
  if known and known.footer == footer and not known.id or not document:is_intact() then
    return
  end
  local all, seen = sight.requests(document), { footer = footer, since = now() }
  for _, each in ipairs(all) do
    read_since(document, each)
  end
  local request = all[#all]
  if request then
    seen.id = request.id
    seen.lines = vim.api.nvim_buf_get_lines(document.buf, request.first - 1, request.last, false)
    seen.hidden = windows_of(document)[1] and not in_view(document, request)
  end
  if
    known
    and not known.hidden
    and known.id == seen.id
    and vim.deep_equal(known.lines, seen.lines)
  then
    seen.since = known.since
  end
  oldest[document] = seen
end

---Call after a patch.
---@param session reprise.Session
function M.note_drawn(session)
  M.note_shown(transcript.of(session).document)
  for _, mirror in pairs(M.mirrors) do
    if mirror.id == session.id then
      mirror:copy_request()
    end
  end
end

vim.api.nvim_create_autocmd({ "WinScrolled", "BufWinEnter", "TabEnter" }, {
  group = vim.api.nvim_create_augroup("reprise.requests", {}),
  callback = vim.schedule_wrap(function() -- once the window has its place
    for document, known in pairs(oldest) do
      if known.id then
        M.note_shown(document)
      end
    end
  end),
})

---@return reprise.Press
local function press()
  last_press = { at = now(), pause = now() - last_press.at }
  return last_press
end

---@param session reprise.Session
---@param document reprise.Document
---@param question integer
---@param allows? boolean
---@return number milliseconds For how long it has stood where it is.
local function time_drawn(session, document, question, allows)
  M.note_shown(document) -- keys that were typed ahead may have scrolled
  local known, request = oldest[document], find(document, question)
  local since = known and known.id == question and known.since
    or document.blocks[document.last].replaced_at
  local read = allows and (request and read_since(document, request) or now()) or 0
  return now() - math.max(since or 0, read, document.shown_at or 0, session.seen_at or 0)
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
---@param allows? boolean The answer may let the agent go ahead.
local function if_deliberate(session, pressed, question, answer, allows)
  local document = document_of(session)
  local request = M.oldest(session) and find(document, question)
  if not request then
    return
  elseif is_cramped() then
    return notify.info("not answered: the screen is too small to show the request")
  elseif not question and bring_into_view(session, request) then
    return notify.info("not answered: read this request, then press again")
  elseif allows and not read_since(document, request) then
    for _, win in ipairs(pressed.pause > REPEATING_MS and windows_of(document) or {}) do
      sight.scroll_to(win, request, (sight.unread(win, request)))
    end
    return notify.info("not answered: read the rest, then press again")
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
    elseif time_drawn(session, document, request.id, allows) < READING_MS then
      return too_soon()
    end
    vim.api.nvim_echo({ { "" } }, false, {}) -- "not answered" may still be on the command line
    answer(request.id)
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
  if_deliberate(session, press(), question, choosing(session, choice), choice ~= "reject_once")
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
      local document = document_of(session)
      local request = not counts and find(document)
      if not (request and number <= request.options) then
        return false
      end
      press().question = in_view(document, request) and request.id or nil
      local following = keys.following(key)
      return not following or vim.list_contains(LEAVING, following)
    end,
    run = function(session)
      if_deliberate(session, last_press, last_press.question, choosing(session, number - 1), true)
    end,
  }
end

---A key has answered a request outside the panel. If it is held, it must not answer the next here.
function M.note_press()
  press()
end

return M
