-- A review's hunks as a quickfix list.
local Change = require("reprise.review.change")
local ask = require("reprise.review.ask")
local hunks = require("reprise.review.hunks")
local text = require("reprise.text")

local M = {}

---Files past this many get one entry each, whatever their hunks.
local MOST_COMPARED_FILES = 300

---@param path string
---@param file reprise.review.File
---@param old? string|false
---@return vim.quickfix.entry[]
local function entries_of(path, file, old)
  local new = old and not file.binary and hunks.read(path)
  if not (old and new) then
    return { { filename = path, lnum = 1, text = file.status } }
  end
  local before, after = hunks.split(old), hunks.split(new)
  return vim.tbl_map(function(hunk)
    local line = hunk.new.count > 0 and after[hunk.new.first] or before[hunk.old.first]
    local summary = vim.trim(text.one_line(line:sub(1, 200)))
    return {
      filename = path,
      lnum = math.max(1, math.min(hunk.new.first, #after)),
      text = ("+%d -%d %s"):format(hunk.new.count, hunk.old.count, summary),
    }
  end, hunks.between(before, after))
end

---@param session reprise.Session
---@param listing reprise.review.Listing
function M.fill(session, listing)
  local files = vim.tbl_filter(function(file)
    return not file.reverted
  end, listing.files)
  local compared = vim.tbl_map(Change.old_side, vim.list_slice(files, 1, MOST_COMPARED_FILES))
  ask.old_contents({ id = session.id, files = compared }, function(contents)
    local entries = {}
    for index, file in ipairs(files) do
      local path = Change.path_of(listing.root, file.id)
      if file.source_path then
        local moved = "was " .. text.one_line(file.source_path)
        table.insert(entries, { filename = path, lnum = 1, text = moved })
      end
      vim.list_extend(entries, entries_of(path, file, contents[index]))
    end
    vim.fn.setqflist({}, " ", { title = "Reprise: " .. listing.title, items = entries })
    local code = require("reprise.panel").code_window()
    if code then -- An entry opens in the window that was used last.
      vim.api.nvim_set_current_win(code)
    end
    vim.cmd("botright copen")
  end)
end

return M
