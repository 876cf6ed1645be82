-- Opens a review of what the agent has changed.
local ask = require("reprise.review.ask")
local transcript = require("reprise.panel.transcript")
local undo = require("reprise.review.undo")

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
---@field old_mode string In octal, or "" for a new file.
---@field modes? string[] The permissions before and after, if they differ.
---@field reverted boolean
---@field kept? boolean
---@field kept_hunks? table<string, true>

---@class reprise.review.Listing
---@field title string
---@field root string
---@field runs string[]
---@field files reprise.review.File[]

---Reviews the turn under the cursor, if that is in the session's transcript, or else the last.
---@param session reprise.Session
---@param whole? boolean All of its turns instead.
---@param quickfix? boolean In the quickfix list.
function M.open(session, whole, quickfix)
  local key, path
  if session.transcript and session.transcript.document.buf == vim.api.nvim_get_current_buf() then
    local block, target = transcript.under_cursor(session)
    key, path = block.key, target.path
  end
  ask.changed_files({ id = session.id, key = key, whole = whole }, function(listing)
    if quickfix then
      require("reprise.review.quickfix").fill(session, listing)
    else
      require("reprise.review.tab").open(session, listing, path)
    end
  end, undo.refused)
end

return M
