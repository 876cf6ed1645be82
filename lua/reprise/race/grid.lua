-- Windows side by side below another, in further rows where they would be too narrow.
local M = {}

---@param count integer
---@param least_width integer
---@return integer across How many go in a row.
function M.across(count, least_width)
  local most = math.max(2, math.floor((vim.o.columns + 1) / (least_width + 1)))
  return math.ceil(count / math.ceil(count / most))
end

---@param above integer A window that spans the tab page.
---@param bufs integer[]
---@param across integer
---@param height integer For the window above.
---@param short_first? boolean If a row has fewer, it is the first and not the last.
---@return integer[] windows
function M.open(above, bufs, across, height, short_first)
  local windows, above_row = {}, above
  local function split(index, direction, beside)
    windows[index] = vim.api.nvim_open_win(bufs[index], false, { split = direction, win = beside })
    vim.wo[windows[index]][0].winfixheight = false
    vim.api.nvim_win_set_height(above, height)
    vim.cmd.wincmd("=")
  end
  local first = 1
  for row = 1, math.ceil(#bufs / across) do
    split(first, "below", above_row)
    above_row = windows[first]
    first = first + (row == 1 and short_first and (#bufs - 1) % across + 1 or across)
  end
  for index = 1, #bufs do
    if not windows[index] then
      split(index, "right", windows[index - 1])
    end
  end
  return windows
end

return M
