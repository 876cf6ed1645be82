-- Opens a review of what the agent has changed.
local ask = require("reprise.review.ask")
local config = require("reprise.config")
local file_buffers = require("reprise.files.buffers")
local transcript = require("reprise.panel.transcript")
local undo = require("reprise.review.undo")

local M = {}

---@class reprise.review.File
---@field id string Its path from the root, in hex.
---@field path string The same, to be read.
---@field status "added"|"deleted"|"modified"|"renamed"
---@field added integer
---@field removed integer
---@field binary? boolean
---@field mark? string Why the change may not be the agent's.
---@field source? string For a file that was moved, the id that it had.
---@field source_path? string
---@field snapshot string From before the change.
---@field steps string[][] The snapshots before and after each turn that changed it.
---@field old_mode string In octal, or "" for a new file.
---@field modes? string[] The permissions before and after, if they differ.
---@field reverted boolean
---@field kept? boolean All of it.
---@field kept_hunks table<string, true> By key.

---@class reprise.review.Listing
---@field title string
---@field root string
---@field runs string[]
---@field files reprise.review.File[]

---@param page string As editor/intents/review.py packs it.
---@param files reprise.review.File[]
local function add_page(page, files)
  local shared
  for _, row in ipairs(vim.mpack.decode(page)) do
    shared = row[6] and { __index = row[6] } or shared
    local own =
      { id = row[1], path = row[2], added = row[3], removed = row[4], kept_hunks = row[5] }
    table.insert(files, setmetatable(own, shared))
  end
end

---@param listing reprise.review.Listing|{ pages: string[] }
---@param done fun()
local function unpack_files(listing, done)
  local page, is_first = table.remove(listing.pages, 1), #listing.files == 0
  if page then
    add_page(page, listing.files)
  end
  if not page or (is_first and #listing.pages == 0) then
    return done()
  end
  vim.defer_fn(function()
    file_buffers.outside_cmdwin(function()
      unpack_files(listing, done)
    end)
  end, 1)
end

---The turn under the cursor, if that is in the session's transcript, or else the last.
---@param session reprise.Session
---@param whole boolean All of its turns instead.
---@param use fun(listing: reprise.review.Listing, path?: string) With the file under the cursor.
local function with_listing(session, whole, use)
  local key, path
  if session.transcript and session.transcript.document.buf == vim.api.nvim_get_current_buf() then
    local block, target = transcript.under_cursor(session)
    key, path = block.key, target.path
  end
  ask.changed_files({ id = session.id, key = key, whole = whole }, function(listing)
    unpack_files(listing, function()
      use(listing, path)
    end)
  end, undo.refused)
end

---@param session reprise.Session
---@param words? string[] Those of `:Reprise review`. Of several layouts, the last counts.
function M.open(session, words)
  local layout, whole = config.options.review.layout, false
  for _, word in ipairs(words or {}) do
    whole, layout = whole or word == "session", word ~= "session" and word or layout
  end
  with_listing(session, whole, function(listing, path)
    if layout == "quickfix" then
      return require("reprise.review.quickfix").fill(session, listing)
    end
    require("reprise.review.kept").read(session, listing, function()
      require("reprise.review.preview").close()
      require("reprise.review.active").open(session, listing, layout == "inline", path)
    end)
  end)
end

---Stages what is kept in the session's open review, or else in the one that `open` would show.
---@param session reprise.Session
---@param whole boolean
function M.stage(session, whole)
  local stage, open = require("reprise.review.stage"), require("reprise.review.active").review()
  if open and open.session == session and not whole then
    return stage.run(session, open)
  end
  with_listing(session, whole, function(listing)
    stage.run(session, listing)
  end)
end

---@param session reprise.Session
function M.preview(session)
  require("reprise.review.preview").open(session, function()
    local active = require("reprise.review.active")
    local open = active.review()
    if open and (not open.windows.list or vim.fn.win_id2win(open.windows.list) > 0) then
      active.close()
    end
  end)
end

return M
