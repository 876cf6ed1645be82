-- The entry points of review and undo.
local notify = require("reprise.notify")
local request = require("reprise.review.request")
local switching = require("reprise.session.switching")
local transcript = require("reprise.panel.transcript")

local M = {}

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

---@param session reprise.Session
---@param options { key?: integer, whole?: boolean, quickfix?: boolean, path?: string }
local function open(session, options)
  local arguments = { id = session.id, key = options.key, whole = options.whole }
  request("changed_files", arguments, function(listing)
    if options.quickfix then
      require("reprise.review.quickfix").fill(session, listing)
    else
      require("reprise.review.tab").open(session, listing, options.path)
    end
  end, require("reprise.review.undo").refused)
end

---@param session reprise.Session
---@return integer? key, string? path Of the entry and the file under the cursor, in the transcript.
local function pointed_at(session)
  if session.transcript and session.transcript.document.buf == vim.api.nvim_get_current_buf() then
    local block, target = transcript.under_cursor(session)
    return block.key, target.path
  end
end

---@param words ("session"|"quickfix")[]
function M.review(words)
  local session = switching.shown()
  if session then
    local key, path = pointed_at(session)
    local whole, quickfix =
      vim.list_contains(words, "session"), vim.list_contains(words, "quickfix")
    open(session, { key = key, path = path, whole = whole, quickfix = quickfix })
  end
end

---@param session reprise.Session
---@param key integer
function M.review_turn(session, key)
  open(session, { key = key, path = select(2, pointed_at(session)) })
end

---@param session reprise.Session
---@param key integer
function M.undo_from(session, key)
  require("reprise.review.undo").run(session, "undo", { key = key })
end

---@param name "undo"|"redo"
---@return fun()
local function on_shown(name)
  return function()
    local session = switching.shown()
    if session then
      require("reprise.review.undo").run(session, name)
    end
  end
end

M.undo, M.redo = on_shown("undo"), on_shown("redo")

return M
