-- Keys that answer a request. They count only for one that the user has had the chance to see.
local host = require("reprise.host")
local notify = require("reprise.notify")
local transcript = require("reprise.panel.transcript")

local M = {}

---How long the requests must have been drawn as they are.
local READING_MS = 400
---Longer than a keyboard waits before it repeats a key that is held.
local REPEAT_MS = 700

local last_press = -math.huge

---@return number
local function now()
  return vim.uv.hrtime() / 1e6
end

---@class reprise.DrawnRequest
---@field id integer
---@field first integer Its first line, from 1.
---@field last integer The line of its last option.
---@field repeated? integer The line that repeats how it starts.

---@param document reprise.Document
---@return reprise.DrawnRequest? oldest It is drawn last.
local function next_request(document)
  local footer, found = document.blocks[document.last], nil
  for _, target in ipairs(footer.targets or {}) do
    local id, line = target[2].question, document:row_of(footer) + target[1] + 1
    if id then
      found = found and found.id == id and found or { id = id, first = line }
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
---@param request reprise.DrawnRequest
---@return boolean scrolled False if a window of this tab page shows it already.
local function bring_into_view(session, request)
  local windows = vim.tbl_filter(function(win)
    return vim.api.nvim_win_get_buf(win) == session.transcript.document.buf
  end, vim.api.nvim_tabpage_list_wins(0))
  for _, win in ipairs(windows) do
    if shows(win, request) then
      return false
    end
  end
  transcript.follow(session)
  for _, win in ipairs(windows) do
    if not shows(win, request) then
      vim.api.nvim_win_call(win, function()
        vim.fn.winrestview({ lnum = request.first, col = 0, topline = request.first, skipcol = 0 })
      end)
    end
  end
  return true
end

---Every press starts the pause anew, so a key that is held or hammered answers one request only.
---@param document reprise.Document
---@return boolean
local function is_deliberate(document)
  local since_press = now() - last_press
  last_press = now()
  local drawn_at = document.blocks[document.last].replaced_at or 0
  local since_drawn = now() - math.max(drawn_at, document.shown_at or 0)
  return since_press >= REPEAT_MS and since_drawn >= READING_MS
end

---@param session reprise.Session
---@param choice integer|"allow_once"|"reject_once" An index from 0, or a kind.
---@param question? integer By default the oldest, as it is drawn.
function M.by_key(session, choice, question)
  local document = transcript.of(session).document
  local deliberate, request = is_deliberate(document), next_request(document)
  if not request then
    return notify.info("No request is waiting for an answer here.")
  elseif not question and bring_into_view(session, request) then
    return notify.info("not answered: read this request, then press again")
  elseif not deliberate then
    return notify.info("not answered: too soon. Read the request, then press again")
  end
  vim.api.nvim_echo({ { "" } }, false, {}) -- "not answered" may still be on the command line
  host.ask.answer({ id = session.id, question = question or request.id, choice = choice })
  transcript.follow(session) -- off the options, where the next request's will be
end

---A key has answered a request outside the panel. If it is held, it must not answer the next here.
function M.note_press()
  last_press = now()
end

return M
