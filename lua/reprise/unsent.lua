-- A session's unsent text and attachments, mirrored to the store.
local host = require("reprise.host")
local outbox = require("reprise.outbox")
local views = require("reprise.views")

local M = {}

local SAVE_DELAY_MS = 200
local RETRY_MS = 1000

---@class reprise.Typed
---@field text string
---@field attachments { label: string }[]

---@class reprise.Prompt: reprise.Typed `text` counts only while there is no buffer.
---@field buf? integer
---@field saved? reprise.Typed What the store has.
---@field save_due? boolean
---@field failing? boolean The last save failed, and the user has been told.
---@field awaits_stored? boolean The store's text has not come yet, and must not be overwritten.
---@field restored_text? string Finding it in the buffer again is not typing.
---@field recall? { texts: string[], at: integer } Going through earlier prompts; 1 is what was typed.

---@param view reprise.View
---@return string
function M.text(view)
  local buf = view.prompt.buf
  return buf and table.concat(vim.api.nvim_buf_get_lines(buf, 0, -1, false), "\n")
    or view.prompt.text
end

---@param view reprise.View
---@param again? boolean Also if the store should have it already.
function M.save(view, again)
  local own = view.prompt
  local typed = { text = M.text(view), attachments = own.attachments }
  local known = vim.deep_equal(typed, own.saved or { text = "", attachments = {} })
  if not own.awaits_stored and (again or own.failing or not known) then
    local replaces = own.saved and own.saved.text or ""
    own.saved = typed
    local arguments = vim.tbl_extend("error", typed, { id = view.id, replaces = replaces })
    host.request("unsent", arguments, function()
      own.failing = nil
    end, function(message)
      if not own.failing then
        host.report(message)
      end
      own.failing = true
      vim.defer_fn(function()
        if message ~= "" and own.failing and own.saved == typed and views.all[view.id] == view then
          M.save(view)
        end
      end, RETRY_MS)
    end)
  end
end

---@param view reprise.View
function M.save_soon(view)
  local own = view.prompt
  if not own.save_due then
    own.save_due = true
    vim.defer_fn(function()
      own.save_due = nil
      if views.all[view.id] == view then
        M.save(view)
      end
    end, SAVE_DELAY_MS)
  end
end

vim.api.nvim_create_autocmd("VimLeavePre", {
  group = vim.api.nvim_create_augroup("reprise.unsent", {}),
  callback = function()
    for _, view in pairs(views.all) do
      local own, text = view.prompt, M.text(view)
      local typed_here = not vim.list_contains({ "", own.restored_text }, text)
      if typed_here and (own.awaits_stored or own.failing or not host.pid()) then
        outbox.leave_unsent(view, text)
      end
      M.save(view, typed_here) -- again: another Neovim may have written over it since
    end
  end,
})

return M
