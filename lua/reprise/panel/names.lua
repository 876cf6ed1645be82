-- A session's buffers are named after its title, for tab labels and statuslines.
local buffers = require("reprise.ui.buffers")
local text = require("reprise.text")

local M = {}

local TITLE_WIDTH = 32

---@param status reprise.SessionStatus
---@return string
function M.title(status)
  return status.title == "" and status.draft and "New conversation" or status.title
end

---@param session reprise.Session
---@param buf integer
---@param scope "transcript"|"prompt"
function M.give(session, buf, scope)
  local title = text.cut(M.title(session.status), TITLE_WIDTH)
  buffers.name(
    buf,
    (title == "" and "Untitled" or title) .. (scope == "prompt" and " (prompt)" or "")
  )
end

---@param session reprise.Session
function M.update(session)
  if session.transcript then
    M.give(session, session.transcript.document.buf, "transcript")
  end
  if session.prompt.buf then
    M.give(session, session.prompt.buf, "prompt")
  end
end

return M
