-- The buffer, as the highlighter uses it: reads whose cost no line's length can raise.

local M = {}

---As a span's end: the rest of the line, however long.
M.LINE_END = -1

---Markup past this byte of a line stays plain, as with 'synmaxcol'.
local LONGEST_LINE = 3000

---@type table<integer, true>
local redraw_pending = {}

---@param buf integer
---@param row integer
---@return string
function M.line(buf, row)
  return vim.api.nvim_buf_get_text(buf, row, 0, row, LONGEST_LINE, {})[1]
end

---@param buf integer
---@param first integer
---@param last integer inclusive
---@return string[]
function M.lines(buf, first, last)
  local offset = vim.api.nvim_buf_get_offset
  if offset(buf, last + 1) - offset(buf, first) <= (last - first + 1) * 200 then
    return vim.api.nvim_buf_get_lines(buf, first, last + 1, false)
  end
  local lines = {}
  for row = first, last do
    lines[#lines + 1] = M.line(buf, row)
  end
  return lines
end

---@param buf integer
---@param delay integer milliseconds
function M.redraw_later(buf, delay)
  if redraw_pending[buf] then
    return
  end
  redraw_pending[buf] = true
  vim.defer_fn(function()
    redraw_pending[buf] = nil
    if vim.api.nvim_buf_is_loaded(buf) then
      vim.api.nvim__redraw({ buf = buf, valid = false, flush = false })
    end
  end, delay)
end

return M
