-- The entry points of review and undo.
local notify = require("reprise.notify")
local request = require("reprise.review.request")
local sessions = require("reprise.sessions")

local M = {}

local WORDS = { "session", "quickfix" }

---@class reprise.review.File
---@field id string Its path from the root, in hex.
---@field path string The same, to be read.
---@field status "added"|"deleted"|"modified"
---@field added integer
---@field removed integer
---@field binary? boolean
---@field mark? string Why the change may not be the agent's.
---@field snapshot string
---@field old_mode string Git's, or "" for a new file.
---@field reverted boolean
---@field kept? boolean
---@field kept_hunks? table<string, true>

---@class reprise.review.Listing
---@field title string
---@field root string
---@field runs string[]
---@field files reprise.review.File[]

---@param view reprise.View
---@param options { key?: integer, whole?: boolean, quickfix?: boolean, path?: string }
local function open(view, options)
  local arguments = { id = view.id, key = options.key, whole = options.whole }
  request("changed_files", arguments, function(listing)
    if options.quickfix then
      require("reprise.review.quickfix").fill(view, listing)
    else
      require("reprise.review.tab").open(view, listing, options.path)
    end
  end, require("reprise.review.undo").refused)
end

---@param view reprise.View
---@return integer? key, string? path Of the entry and the file under the cursor, in the transcript.
local function pointed_at(view)
  if view.transcript and view.transcript.document.buf == vim.api.nvim_get_current_buf() then
    local block, target = require("reprise.ui.actions").under_cursor(view)
    return block.key, target.path
  end
end

---@param argument? string
function M.review(argument)
  local words = vim.split(argument or "", "%s+", { trimempty = true })
  for _, word in ipairs(words) do
    if not vim.list_contains(WORDS, word) then
      return notify.error(("review takes `session`, `quickfix` or both, not `%s`"):format(word))
    end
  end
  local view = sessions.shown()
  if view then
    local key, path = pointed_at(view)
    local whole, quickfix =
      vim.list_contains(words, "session"), vim.list_contains(words, "quickfix")
    open(view, { key = key, path = path, whole = whole, quickfix = quickfix })
  end
end

---@param lead string
---@return string[]
function M.complete(lead)
  return vim.tbl_filter(function(word)
    return vim.startswith(word, lead)
  end, WORDS)
end

---@param view reprise.View
---@param key integer
function M.review_turn(view, key)
  open(view, { key = key, path = select(2, pointed_at(view)) })
end

---@param view reprise.View
---@param key integer
function M.undo_from(view, key)
  require("reprise.review.undo").run(view, "undo", { key = key })
end

---@param name "undo"|"redo"
---@return fun()
local function on_shown(name)
  return function()
    local view = sessions.shown()
    if view then
      require("reprise.review.undo").run(view, name)
    end
  end
end

M.undo, M.redo = on_shown("undo"), on_shown("redo")

return M
