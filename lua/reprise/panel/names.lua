-- A session's buffers are named after its title, for tab labels and statuslines.
local buffers = require("reprise.ui.buffers")
local registry = require("reprise.session.registry")
local text = require("reprise.text")

local M = {}

local TITLE_WIDTH = 24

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
  buffers.name(buf, (title == "" and "Untitled" or title) .. (scope == "prompt" and " ✎" or ""))
end

---@param session reprise.Session
function M.update(session)
  if vim.fn.getcmdwintype() ~= "" then
    return -- buffers cannot be removed there, and a rename leaves one
  end
  if session.transcript then
    M.give(session, session.transcript.document.buf, "transcript")
  end
  if session.prompt.buf then
    M.give(session, session.prompt.buf, "prompt")
  end
end

vim.api.nvim_create_autocmd("CmdwinLeave", {
  group = vim.api.nvim_create_augroup("reprise.names", {}),
  callback = vim.schedule_wrap(function()
    for _, session in pairs(registry.all) do
      M.update(session)
    end
  end),
})

return M
