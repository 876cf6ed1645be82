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
---@param found reprise.RaceVersion[]
---@return reprise.race.Version[]
function M.load(found)
  local texts, present, alike, same_bytes = {}, {}, true, true
  for index, version in ipairs(found) do
    texts[index] = version.content and Pair.decode(version.content) or {}
    present[#present + 1] = version.content and index
    if version.content then
      alike = alike and vim.deep_equal(texts[index], texts[present[1]])
      same_bytes = same_bytes and version.content == found[present[1]].content
    end
  end
  local sameness = #present > 1 and alike and (same_bytes and "the same" or "other line ends")
    or nil
  local loaded = {}
  for index, version in ipairs(found) do
    local buf = buffers.create()
    buffers.fill(buf, texts[index])
    local compared = version.content ~= nil and not alike
    loaded[index] = { buf = buf, compared = compared, remark = version.instead or sameness }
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
  if vim.wo.diff and vim.fn.diff_hlID(1, 1) == 0 then
    vim.cmd("silent! normal! ]c")
    vim.cmd("normal! zt")
  end
end

return M
