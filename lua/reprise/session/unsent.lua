-- A session's unsent text and attachments, mirrored to the store.
local host = require("reprise.host")
local outbox = require("reprise.host.outbox")
local registry = require("reprise.session.registry")

local M = {}

local SAVE_DELAY_MS = 200
local RETRY_MS = 1000

---@class reprise.Typed
---@field text string
---@field attachments { label: string }[]

---@class reprise.Saved: reprise.Typed
---@field at? number When it was edited, in Unix seconds. The store keeps the latest edit.
---@field by? integer The process id of the Neovim that edited it.
---@field from? number The `at` of the other Neovim's text that this one began from.

---@type reprise.Saved
local NOTHING = { text = "", attachments = {} }

---@class reprise.Prompt: reprise.Typed `text` counts only while there is no buffer.
---@field buf? integer
---@field saved? reprise.Saved What came from the store, or last went to it.
---@field unconfirmed? boolean The host has not said that `saved` is in the store.
---@field save_due? boolean
---@field failing? boolean The last save failed, and the user has been told.
---@field awaits_stored? boolean The store's text has not come yet, and must not be overwritten.
---@field restored_text? string Finding it in the buffer again is not typing.
---@field listed? integer How many attachments are listed under its text.
---@field recall? { texts: string[], at: integer } Going through earlier prompts; 1 is what was typed.

---@param session reprise.Session
---@return string
function M.text(session)
  local own = session.prompt
  if not own.buf then
    return own.text
  elseif not vim.api.nvim_buf_is_loaded(own.buf) then -- a hang-up closes it before VimLeavePre
    return (own.saved or NOTHING).text
  end
  return table.concat(vim.api.nvim_buf_get_lines(own.buf, 0, -1, false), "\n")
end

---@param session reprise.Session
---@return reprise.Saved typed
---@return boolean changed Since `saved`. If not, `typed` is that same table.
local function current(session)
  local own, text = session.prompt, M.text(session)
  local saved = own.saved or NOTHING
  if text == saved.text and vim.deep_equal(own.attachments, saved.attachments) then
    return saved, false
  end
  local seconds, microseconds = vim.uv.gettimeofday()
  -- An edit is later than what it changes, also if the clock was set back.
  local at = math.max(seconds + microseconds / 1e6, (saved.at or 0) + 1e-6)
  local by = vim.uv.os_getpid()
  return {
    text = text,
    attachments = own.attachments,
    -- Text typed without sight of the store's must not replace it.
    at = own.awaits_stored and 0 or at,
    by = by,
    from = saved.by ~= by and saved.at or saved.from,
  },
    true
end

---@param session reprise.Session
---@param typed reprise.Saved
---@return table arguments For the `unsent` intent.
local function message_of(session, typed)
  return { id = session.id, typed = typed, replaces = (session.prompt.saved or NOTHING).text }
end

---@param session reprise.Session
---@return table? arguments For the `unsent` intent, unless the store has the text.
function M.pending(session)
  local typed, changed = current(session)
  return (changed or session.prompt.unconfirmed) and message_of(session, typed) or nil
end

---@param session reprise.Session
---@param stored reprise.Saved
---@return boolean # Whether it is a later edit, and all that our prompt holds was known to its author.
function M.is_superseded(session, stored)
  local saved = session.prompt.saved or NOTHING
  if (stored.at or 0) <= (saved.at or 0) or M.pending(session) then
    return false
  end
  local is_empty = saved.text == "" and #saved.attachments == 0
  return is_empty or stored.by == saved.by or stored.from == saved.at
end

---@param session reprise.Session
---@param again? boolean Also if the store should have it already.
function M.save(session, again)
  local own = session.prompt
  local typed, changed = current(session)
  if not own.awaits_stored and (again or own.failing or changed) then
    local arguments = message_of(session, typed)
    own.saved, own.unconfirmed = typed, true
    host.ask.unsent(arguments, function()
      own.failing, own.unconfirmed = nil, own.saved ~= typed
    end, function(message)
      if not own.failing then
        host.report(message)
      end
      own.failing = true
      vim.defer_fn(function()
        if
          message ~= ""
          and own.failing
          and own.saved == typed
          and registry.all[session.id] == session
        then
          M.save(session)
        end
      end, RETRY_MS)
    end)
  end
end

---@param session reprise.Session
function M.save_soon(session)
  local own = session.prompt
  if not own.save_due then
    own.save_due = true
    vim.defer_fn(function()
      own.save_due = nil
      if registry.all[session.id] == session then
        M.save(session)
      end
    end, SAVE_DELAY_MS)
  end
end

vim.api.nvim_create_autocmd("VimLeavePre", {
  group = vim.api.nvim_create_augroup("reprise.unsent", {}),
  callback = function()
    for _, session in pairs(registry.all) do
      local edit = M.pending(session)
      if edit and not outbox.leave_unsent(edit) then
        M.save(session)
      end
    end
  end,
})

return M
