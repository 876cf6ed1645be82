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
---@return integer[] windows
function M.open(above, bufs, across, height)
  local windows = {}
  local function split(index, direction, beside)
    windows[index] = vim.api.nvim_open_win(bufs[index], false, { split = direction, win = beside })
    vim.wo[windows[index]][0].winfixheight = false
    vim.api.nvim_win_set_height(above, height)
    vim.cmd.wincmd("=")
  end
  for first = 1, #bufs, across do
    split(first, "below", windows[first - across] or above)
  end
  for index = 1, #bufs do
    if not windows[index] then
      split(index, "right", windows[index - 1])
    end
  end
  return windows
end

return M
