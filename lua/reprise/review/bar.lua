-- The line above a review: where it is, and its main keys as far as they fit.
local keys = require("reprise.ui.keys")
local text = require("reprise.text")

local M = {}

---Hints give way before a title is cut to less.
local LEAST_TITLE = 20

---@type table<string, string[][]> By place: a key's name and its word. The last one always stays.
local HINTS = {
  review = {
    { "next_hunk", "next" },
    { "keep", "keep" },
    { "revert", "revert" },
    { "help", "keys" },
  },
  done = { { "stage", "stage" }, { "close", "close" }, { "help", "keys" } },
  conflict = {
    { "next_conflict", "next" },
    { "take_both", "both" },
    { "help", "keys" },
  },
  preview = {
    { "next_hunk", "next" },
    { "explain", "say why" },
    { "allow", "allow" },
    { "reject", "reject" },
    { "help", "keys" },
  },
}

---@param path string
---@param width integer
---@return string path With its end kept, where the file's name is.
function M.cut_path(path, width)
  local reverse = vim.fn.reverse --[[@as fun(text: string): string]]
  return reverse(text.cut(reverse(text.one_line(path)), width))
end

---@class reprise.review.Bar
---@field hints "review"|"done"|"preview"|"conflict"
---@field count string Which file of how many.
---@field title string
---@field is_path? boolean
---@field state string Of the file shown.

---@param win integer
---@param bar reprise.review.Bar
---@return string winbar
function M.format(win, bar)
  local hints = {}
  for _, hint in ipairs(HINTS[bar.hints]) do
    local key = keys.first(bar.hints == "done" and "review" or bar.hints, hint[1])
    hints[#hints + 1] = key and ("  %%#RepriseKey#%s%%* %s"):format(text.literal(key), hint[2])
  end
  local width = vim.api.nvim_win_get_width(win) - #bar.count - 3
  local wanted = math.min(LEAST_TITLE, vim.api.nvim_strwidth(bar.title))
  local state = text.literal(text.cut(bar.state, math.max(10, width - wanted - 11)))
  local right, room
  repeat
    right = ("  %s%s "):format(state, table.concat(hints))
    room = width - vim.api.nvim_eval_statusline(right, { maxwidth = 999 }).width + 1
  until room >= wanted or #hints <= 1 or not table.remove(hints, 1)
  local title = text.literal((bar.is_path and M.cut_path or text.cut)(bar.title, math.max(2, room)))
  return (" %%#RepriseHeading#%s %s%%*%%=%s"):format(bar.count, title, right)
end

return M
