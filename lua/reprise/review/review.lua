-- One open review: which file it shows, what is kept, and moving through it.
local ask = require("reprise.review.ask")
local Pair = require("reprise.review.pair")
local list = require("reprise.review.list")

---@class reprise.review.Windows
---@field list integer
---@field before integer
---@field after integer

---@alias reprise.review.Place "first"|"last"|integer A hunk that is still open, or a line.

---@class reprise.review.Review: reprise.review.Listing
---@field session reprise.Session
---@field windows reprise.review.Windows
---@field list integer The list's buffer.
---@field index integer The file that is shown, or on its way.
---@field pair? reprise.review.Pair
---@field closed? boolean
---@field display fun(old?: string) Puts the file at `index` in the windows.
local Review = {}
Review.__index = Review

---@param index integer
---@param place? reprise.review.Place
function Review:show(index, place)
  self.index = index
  vim.api.nvim_win_set_cursor(self.windows.list, { index, 0 })
  local file = self.files[index]
  local arguments = { id = self.session.id, files = { { id = file.id, snapshot = file.snapshot } } }
  ask.old_contents(arguments, function(contents)
    if not self.closed and self.index == index then
      self.display(contents[1] or nil)
      self:land(place or "first")
    end
  end)
end

---@return reprise.review.Pair? pair Nothing while the windows show another file or buffer.
function Review:shown()
  local pair = self.pair
  local current = pair and not self.closed and pair.file == self.files[self.index]
  local win = self.windows.after
  local there = pair
    and vim.api.nvim_win_is_valid(win)
    and vim.api.nvim_win_get_buf(win) == pair.after
  return current and there and pair or nil
end

---@param hunk reprise.review.Hunk
---@return boolean
function Review:is_kept(hunk)
  local file = self.files[self.index]
  return file.kept or (file.kept_hunks or {})[hunk.key] or false
end

---@return reprise.review.Hunk[] hunks Those of the file shown that are not kept.
function Review:open_hunks()
  local pair = self:shown()
  return vim.tbl_filter(function(hunk)
    return not self:is_kept(hunk)
  end, pair and pair:hunks() or {})
end

---@return integer win, "old"|"new" side The diff window that the user acts in.
function Review:side()
  local win = vim.api.nvim_get_current_win()
  if win == self.windows.before then
    return win, "old"
  end
  return self.windows.after, "new"
end

---@param hunk reprise.review.Hunk
---@return integer first, integer last Its lines in that window. A gap counts as the line below.
function Review:lines_of(hunk)
  local win, side = self:side()
  local range, count = hunk[side], vim.api.nvim_buf_line_count(vim.api.nvim_win_get_buf(win))
  return math.min(range.first, count), math.min(range.first + math.max(range.count, 1) - 1, count)
end

---@return integer
function Review:line()
  return vim.api.nvim_win_get_cursor((self:side()))[1]
end

---@return reprise.review.Hunk?
function Review:hunk_at_cursor()
  local pair, line = self:shown(), self:line()
  local _, side = self:side()
  local above_gap
  for _, hunk in ipairs(pair and pair:hunks() or {}) do
    local first, last = self:lines_of(hunk)
    if line >= first and line <= last then
      return hunk
    end
    above_gap = above_gap or (hunk[side].count == 0 and line == first - 1 and hunk or nil)
  end
  return above_gap
end

---@param place reprise.review.Place
function Review:land(place)
  local open, win = self:open_hunks(), self:side()
  local hunk = open[place == "last" and #open or 1] or self.pair:hunks()[1]
  local line = type(place) == "number" and place or hunk and self:lines_of(hunk) or 1
  vim.api.nvim_win_call(win, function()
    vim.fn.cursor(line, 1)
    vim.cmd("normal! zvzz")
  end)
  if line == 1 then -- Lines that were removed above it would stay out of sight.
    for _, each in ipairs({ self.windows.before, self.windows.after }) do
      vim.api.nvim_win_call(each, function()
        vim.fn.winrestview({ lnum = 1, topline = 1, topfill = vim.fn.diff_filler(1) })
      end)
    end
  end
  self:draw()
end

---@param direction 1|-1
---@return boolean moved
function Review:step(direction)
  local open, line = self:open_hunks(), self:line()
  for at = direction > 0 and 1 or #open, direction > 0 and #open or 1, direction do
    local first = self:lines_of(open[at])
    if (first - line) * direction > 0 then
      self:land(first)
      return true
    end
  end
  for index = self.index + direction, direction > 0 and #self.files or 1, direction do
    if not (self.files[index].kept or self.files[index].reverted) then
      self:show(index, direction > 0 and "first" or "last")
      return true
    end
  end
  return false
end

function Review:draw()
  local pair = self:shown()
  local state = ""
  if pair then
    local open = self:open_hunks()
    pair.file.reverted = pair:is_reverted()
    list.draw_files(self.list, self.files, self.index)
    local kept = vim.tbl_filter(function(hunk)
      return self:is_kept(hunk)
    end, pair:hunks())
    list.draw_signs(pair, kept)
    local counted = ("%d hunk%s"):format(#open, #open == 1 and "" or "s")
    state = pair:unseen() or (#open > 0 and counted) or ""
  end
  local title = ("%d/%d %s"):format(self.index, #self.files, self.title)
  list.draw_bar(self.windows.list, title, state)
end

---Files were reverted or put back, by this review or not.
---@param name string "undo" or "redo"
---@param paths string[]
function Review:refresh(name, paths)
  local restored = {}
  for _, path in ipairs(paths) do
    restored[path] = true
  end
  for _, file in ipairs(self.files) do
    if restored[Pair.path_of(self.root, file)] then
      file.reverted, file.kept = name == "undo", nil
    end
  end
  list.draw_files(self.list, self.files)
  local pair = self:shown()
  if pair and restored[pair.path] then
    local line = self:line()
    self.display(pair.old)
    self:land(line)
  end
end

return Review
