-- What the user has kept. The host remembers it with the session, as the keys of hunks.
local Change = require("reprise.review.change")
local ask = require("reprise.review.ask")
local host = require("reprise.host")

local M = {}

---@param session reprise.Session
---@param file reprise.review.File
---@param keys string[]
---@param kept boolean
function M.set(session, file, keys, kept)
  for _, key in ipairs(keys) do
    file.kept_hunks[key] = kept or nil
  end
  host.ask.keep({ id = session.id, path = file.id, keys = keys, kept = kept })
end

---Holds the files in which something was kept against the disk, and notes which are kept whole.
---@param session reprise.Session
---@param listing reprise.review.Listing
---@param done fun(changes: reprise.review.Change[])
function M.read(session, listing, done)
  local files = vim.tbl_filter(function(file)
    return next(file.kept_hunks) ~= nil
  end, listing.files)
  if #files == 0 then
    return done({})
  end
  ask.old_contents({ id = session.id, files = vim.tbl_map(Change.old_side, files) }, function(olds)
    local changes = {}
    for index, file in ipairs(files) do
      changes[index] = Change.read(listing.root, file, olds[index] or nil)
      file.kept = changes[index]:is_kept()
    end
    done(changes)
  end)
end

return M
