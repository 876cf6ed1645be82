-- A review in the user's own window: the file's buffer, with the change drawn over it.
local Window = require("reprise.review.window")
local keys = require("reprise.ui.keys")
local marks = require("reprise.review.marks")

---@class reprise.review.Inline: reprise.review.Layout
---@field review reprise.review.Review
---@field window reprise.review.Window
---@field drawn? string The window's size when the marks were drawn, while they are there.
---@field cursor? integer Its line, when last seen.
---@field strayed? integer Another buffer that the window has gone to.
local Inline = {}
Inline.__index = Inline

local STATUS = { added = "new file", deleted = "deleted" }

---@param review reprise.review.Review
---@return reprise.review.Layout
function Inline.open(review)
  local window = Window.take()
  review.windows = { after = window.id }
  return setmetatable({ review = review, window = window }, Inline)
end

---Of a file that is gone, the text that it had says more than an empty buffer.
function Inline:show(pair)
  pair.front = pair.is == "" and not pair.was and pair.before or pair.after
  self.window:show(pair.front)
end

function Inline:release()
  self.window:remove_bar()
  self.drawn = nil
end

---@param review reprise.review.Review
---@param pair reprise.review.Pair
---@return string
local function state_of(review, pair)
  local file = pair.file
  local notes = { file.reverted and "reverted" or file.kept and "✓ kept" or STATUS[file.status] }
  if not (file.reverted or file.kept) then
    notes[#notes + 1] = file.source_path and "was " .. file.source_path
    notes[#notes + 1] = file.mark and "! " .. file.mark
    notes[#notes + 1] = (pair.textual or file.modes) and review:state(pair) or nil
  end
  return table.concat(notes, " · ")
end

function Inline:draw(pair)
  if not pair then
    return
  end
  local review, win = self.review, self.window.id
  self.window:draw_bar({
    hints = review:is_done() and "done" or "review",
    count = ("%d/%d"):format(review.index, #review.files),
    title = pair.id == pair.file.id and pair.file.path or pair.file.source_path,
    is_path = true,
    state = state_of(review, pair),
  })
  self.drawn = marks.size(win)
  local open = review:open_hunks()
  if pair.front == pair.before then
    return open[1] and marks.lines(pair.front, open[1].old, "RepriseDiffDelete")
  end
  local key = keys.first("review", "layout")
  local rest = (key or ":Reprise review tab") .. " shows all"
  marks.hunks({ win = win, buf = pair.front, old = pair:old_lines(), hunks = open, rest = rest })
end

function Inline:landed()
  marks.reveal(self.window.id, true)
end

---The user is free to go to other files in this window. The review goes along to one of its own.
function Inline:tend()
  local review, win = self.review, self.window.id
  local buf, pair = vim.api.nvim_win_get_buf(win), review.pair
  if not pair or pair.file ~= review.files[review.index] then
    return
  elseif buf ~= pair.front then
    if self.strayed ~= buf then
      self.strayed, review.wandered = buf, true
      marks.clear(pair.front)
      self:release()
      local index = review:index_of(buf)
      return index and review:show(index, "here")
    end
    return
  end
  local cursor = vim.api.nvim_win_get_cursor(win)[1]
  if self.drawn ~= marks.size(win) then
    review:draw()
    marks.reveal(win)
  elseif self.cursor ~= cursor then
    marks.reveal(win)
  end
  self.cursor, self.strayed = cursor, nil
end

---Who was only led through the files is led back.
function Inline:close()
  local led = not self.review.wandered
  self.window:give_back(led, led)
end

return Inline
