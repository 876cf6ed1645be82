-- A review as a tab page: the list of files, and diff mode below it.
local Window = require("reprise.review.window")
local bar = require("reprise.review.bar")
local buffers = require("reprise.ui.buffers")
local keys = require("reprise.ui.keys")
local list = require("reprise.review.list")

---@class reprise.review.Tab: reprise.review.Layout
---@field review reprise.review.Review
---@field list integer
---@field origin integer The window to go back to.
local Tab = {}
Tab.__index = Tab

---@param win integer
---@param command string
local function run_in(win, command)
  if vim.api.nvim_win_is_valid(win) then
    vim.api.nvim_win_call(win, function()
      vim.cmd(command)
    end)
  end
end

---@param review reprise.review.Review
---@param handlers reprise.Handlers
---@return reprise.review.Layout
function Tab.open(review, handlers)
  local self = setmetatable({ review = review, origin = vim.api.nvim_get_current_win() }, Tab)
  self.list = buffers.create("review")
  buffers.name(self.list, "Review")
  vim.cmd.stopinsert()
  vim.cmd.tabnew()
  require("reprise.session.registry").lend(review.session)
  vim.bo.bufhidden, vim.bo.buflisted, vim.bo.buftype = "wipe", false, "nofile"
  vim.bo.modifiable = false
  review.windows = {
    after = vim.api.nvim_get_current_win(),
    before = vim.api.nvim_open_win(0, false, { split = "left" }),
    list = vim.api.nvim_open_win(self.list, false, { split = "above", win = -1 }),
  }
  list.draw(self.list, review.files)
  keys.map(self.list, "review", handlers)
  keys.map(self.list, "review_list", handlers)
  buffers.dress(review.windows.list, "reprise-review", {
    cursorline = true,
    wrap = false,
    winfixheight = true,
    winfixbuf = true,
    statusline = " Review",
  })
  local height = math.min(#review.files, math.max(3, math.floor(vim.o.lines / 5)))
  vim.api.nvim_win_set_height(review.windows.list, height + 1)
  return self
end

function Tab:show(pair)
  local windows = self.review.windows
  for win, buf in pairs({ [windows.before] = pair.before, [windows.after] = pair.after }) do
    Window.put(win, buf)
    run_in(win, "diffthis")
  end
end

---Neovim remembers a window's options with the buffer that leaves it, so diff mode ends first.
function Tab:release()
  run_in(self.review.windows.after, "diffoff!")
end

function Tab:draw(pair, every_file)
  local review, win = self.review, self.review.windows.list
  list.draw(self.list, review.files, not every_file and review.index or nil)
  local winbar = bar.format(win --[[@as integer]], {
    hints = review:is_done() and "done" or "review",
    count = ("%d/%d"):format(review.index, #review.files),
    title = review.title,
    state = pair and review:state(pair) or "",
  })
  vim.api.nvim_set_option_value("winbar", winbar, { win = win, scope = "local" })
end

function Tab:landed(line)
  local windows = self.review.windows
  -- Lines that were removed above the first would stay out of sight.
  for _, win in ipairs(line == 1 and { windows.before, windows.after } or {}) do
    vim.api.nvim_win_call(win, function()
      vim.fn.winrestview({ lnum = 1, topline = 1, topfill = vim.fn.diff_filler(1) })
    end)
  end
end

function Tab:tend() end

function Tab:close()
  local windows, current = vim.tbl_values(self.review.windows), vim.api.nvim_get_current_win()
  for _, win in ipairs(windows) do
    pcall(vim.api.nvim_win_hide, win) -- It may be gone, or the last one.
  end
  if vim.list_contains(windows, current) and vim.api.nvim_win_is_valid(self.origin) then
    vim.api.nvim_set_current_win(self.origin)
  end
  buffers.wipe(self.list)
end

return Tab
