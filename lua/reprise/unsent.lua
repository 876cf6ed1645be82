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
---@return table? arguments For the `unsent` intent, if there is something to save.
local function due(view, again)
  local own = view.prompt
  local typed = { text = M.text(view), attachments = own.attachments }
  local saved = own.saved or { text = "", attachments = {} }
  if again or own.failing or not vim.deep_equal(typed, saved) then
    return vim.tbl_extend("error", typed, { id = view.id, replaces = saved.text })
  end
end

---@param view reprise.View
---@param again? boolean Also if the store should have it already.
function M.save(view, again)
  local own, arguments = view.prompt, due(view, again)
  if arguments and not own.awaits_stored then
    local typed = { text = arguments.text, attachments = arguments.attachments }
    own.saved = typed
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
      -- Again, if it was typed here: another Neovim may have written over it since.
      local again = not vim.list_contains({ "", view.prompt.restored_text }, M.text(view))
      local arguments = due(view, again)
      if arguments and not outbox.leave_unsent(arguments) then
        M.save(view, again)
      end
    end
  end,
})

return M
