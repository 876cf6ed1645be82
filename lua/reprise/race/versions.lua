-- The versions of one file in a race, as copies in diff mode.
local Pair = require("reprise.review.pair")
local buffers = require("reprise.ui.buffers")
local text = require("reprise.text")

local M = {}

---@class reprise.race.Version
---@field buf integer
---@field compared boolean It takes part in the diff.
---@field remark? string Why it shows nothing, or no difference.

---An absent one would mark every line of the others, and like ones would be folded away whole.
---@param found reprise.RaceVersion[] The base's first.
---@return reprise.race.Version[]
function M.load(found)
  local texts = vim.tbl_map(function(version)
    return version.content and Pair.decode(version.content) or {}
  end, found)
  ---@return string? sameness Of those from `from` on, if there are several and they read alike.
  local function likeness(from)
    local first, several, same_bytes = nil, false, true
    for index = from, #found do
      if found[index].content then
        several, first = first ~= nil, first or index
        same_bytes = same_bytes and found[index].content == found[first].content
        if not vim.deep_equal(texts[index], texts[first]) then
          return nil
        end
      end
    end
    return not several and "" or same_bytes and "the same" or "other line ends"
  end
  local loaded, differ, sameness = {}, not likeness(1), likeness(2)
  for index, version in ipairs(found) do
    local buf = buffers.create()
    buffers.fill(buf, texts[index])
    local remark = version.instead or index > 1 and sameness ~= "" and sameness or nil
    -- Diff mode takes eight buffers.
    local compared = version.content ~= nil and differ and (index > 1 or #found <= 8)
    loaded[index] = { buf = buf, compared = compared, remark = remark }
  end
  return loaded
end

---@param win integer
---@param version reprise.race.Version
---@param path string
function M.dress(win, version, path)
  local filetype = vim.filetype.match({ buf = version.buf, filename = path }) or "text"
  local statusline = " " .. text.literal(path) .. "%=%P "
  buffers.dress(win, filetype, { statusline = statusline, number = true, numberwidth = 3 })
  if version.compared then
    vim.api.nvim_win_call(win, function()
      vim.cmd("diffthis | setlocal foldcolumn=0 scrolloff=1")
    end)
  end
end

function M.go_to_first_difference()
  if not vim.wo.diff or vim.fn.diff_hlID(1, 1) ~= 0 or vim.fn.diff_filler(1) > 0 then
    return
  end
  vim.cmd("silent! normal! ]c")
  if vim.fn.diff_filler(vim.fn.line(".")) > 0 then
    vim.cmd("normal! k") -- Lines that only the others have are above it.
  end
  if vim.fn.line("w0") > 1 or vim.fn.line("w$") < vim.fn.line("$") then -- else it all fits
    vim.cmd("normal! zt")
  end
end

return M
