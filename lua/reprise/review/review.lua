-- One open review: which file it shows, what is kept, and moving through it.
local Change = require("reprise.review.change")
local ask = require("reprise.review.ask")
local file_buffers = require("reprise.files.buffers")
local marks = require("reprise.review.marks")

---@class reprise.review.Windows
---@field after integer
---@field before? integer Only in a tab page.
---@field list? integer Likewise.

---@alias reprise.review.Place "first"|"last"|"here"|integer An open hunk, the cursor, or a line.

---@class reprise.review.Layout Where a review is shown.
---@field show fun(self, pair: reprise.review.Pair)
---@field release fun(self) The file is about to leave its window.
---@field draw fun(self, pair?: reprise.review.Pair, every_file?: boolean)
---@field landed fun(self, line: integer)
---@field tend fun(self) Neovim is idle.
---@field close fun(self)

---@class reprise.review.Review: reprise.review.Listing
---@field session reprise.Session
---@field layout reprise.review.Layout
---@field windows reprise.review.Windows
---@field index integer The file that is shown, or on its way.
---@field began integer The file that was shown first.
---@field pair? reprise.review.Pair
---@field closed? boolean
---@field wandered? boolean The user has edited a file, or gone to one by themselves.
---@field display fun(old?: string) Puts the file at `index` in the windows.
local Review = {}
Review.__index = Review

---@param file reprise.review.File
---@return boolean
local function is_open(file)
  return not (file.kept or file.reverted)
end

---@param session reprise.Session
---@param listing reprise.review.Listing
---@return reprise.review.Review
function Review.new(session, listing)
  return setmetatable(vim.tbl_extend("error", listing, { session = session }), Review)
end

---@param buf integer
---@return integer? index Of the file that the buffer stands for.
function Review:index_of(buf)
  local path = file_buffers.resolved(vim.api.nvim_buf_get_name(buf))
  local inside = vim.startswith(path, self.root .. "/")
  local id = inside and vim.text.hexencode(path:sub(#self.root + 2)):lower()
  for index, file in ipairs(self.files) do
    if file.id == id then
      return index
    end
  end
end

---@param path? string
---@return integer index Of that file, else the one in the window, else the first that is open.
function Review:start(path)
  local found = self:index_of(vim.api.nvim_win_get_buf(self.windows.after))
  found = found and is_open(self.files[found]) and found or nil
  path = path and vim.startswith(path, self.root .. "/") and path:sub(#self.root + 2) or path
  for index, file in ipairs(self.files) do
    if path and (file.path == path or file.source_path == path) then
      return index
    end
    found = found or is_open(file) and index or nil
  end
  return found or 1
end

---@return boolean
function Review:is_done()
  for _, file in ipairs(self.files) do -- `vim.iter` would first go through them all.
    if is_open(file) then
      return false
    end
  end
  return true
end

---@param index integer
---@param use fun(old?: string)
function Review:with_old(index, use)
  local arguments = { id = self.session.id, files = { Change.old_side(self.files[index]) } }
  ask.old_contents(arguments, function(contents)
    use(contents[1] or nil)
  end)
end

---@param index integer
---@param place? reprise.review.Place
function Review:show(index, place)
  self.index = index
  if self.windows.list then
    vim.api.nvim_win_set_cursor(self.windows.list, { index, 0 })
  end
  self:with_old(index, function(old)
    if not self.closed and self.index == index then
      self.display(old)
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
    and vim.api.nvim_win_get_buf(win) == pair.front
  return current and there and pair or nil
end

---@param hunk reprise.review.Hunk
---@return boolean
function Review:is_kept(hunk)
  return self.files[self.index].kept_hunks[hunk.key] == true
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
  local on_line, above_gap
  if pair and not pair.textual then
    return pair:hunks()[1]
  end
  for _, hunk in ipairs(pair and pair:hunks() or {}) do
    local first, last = self:lines_of(hunk)
    -- The last line stands for the gaps on both its sides.
    if line >= first and line <= last and (not on_line or self:is_kept(on_line)) then
      on_line = hunk
    end
    above_gap = above_gap or (hunk[side].count == 0 and line == first - 1 and hunk or nil)
  end
  return on_line or above_gap
end

---@param place reprise.review.Place
function Review:land(place)
  self:draw()
  if place == "here" then
    return
  end
  local open, win = self:open_hunks(), self:side()
  local hunk = open[place == "last" and #open or 1] or self.pair:hunks()[1]
  local line = type(place) == "number" and place or hunk and self:lines_of(hunk) or 1
  vim.api.nvim_win_call(win, function()
    vim.fn.cursor(line, 1)
    vim.cmd("normal! zvzz")
  end)
  self.layout:landed(line)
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
  -- A review that began among its files goes round to those before.
  local last = #self.files + (self.index >= self.began and self.began - 1 or 0)
  for at = self.index + direction, direction > 0 and last or 1, direction do
    local index = (at - 1) % #self.files + 1
    if is_open(self.files[index]) then
      self:show(index, direction > 0 and "first" or "last")
      return true
    end
  end
  return false
end

---@param pair reprise.review.Pair
---@return string? state What is left to review in it.
function Review:state(pair)
  local open = #self:open_hunks()
  return pair:unseen() or open > 0 and ("%d hunk%s"):format(open, open == 1 and "" or "s") or nil
end

---@param every_file? boolean Others than the one shown may have changed.
function Review:draw(every_file)
  local pair = self:shown()
  if pair then
    local kept = vim.tbl_filter(function(hunk)
      return self:is_kept(hunk)
    end, pair:hunks())
    pair.file.reverted, pair.file.kept = pair:is_reverted(), pair:is_kept()
    marks.clear(pair.front)
    marks.kept(pair.front, kept)
  end
  self.layout:draw(pair, every_file)
end

---Files were reverted or put back, by this review or not.
---@param name string "undo", "redo" or "merge"
---@param paths string[]
function Review:refresh(name, paths)
  local restored = {}
  for _, path in ipairs(paths) do
    restored[path] = true
  end
  for _, file in ipairs(self.files) do
    if restored[Change.path_of(self.root, file.id)] then
      file.reverted, file.kept = name == "undo", nil
    end
  end
  local pair = self:shown()
  if pair and restored[pair.path] then
    local line = self:line()
    self.display(pair.old)
    self:land(line)
  end
  self:draw(true)
end

return Review
