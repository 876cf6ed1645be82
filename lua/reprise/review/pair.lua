-- One file as the two sides of a diff: a copy of what it was, and its real buffer.
local Change = require("reprise.review.change")
local buffers = require("reprise.ui.buffers")
local file_buffers = require("reprise.files.buffers")
local hunks = require("reprise.review.hunks")
local reload = require("reprise.files.reload")
local text = require("reprise.text")

local CONTEXT_LINES = 2

---@class reprise.review.Pair: reprise.review.Change
---@field before integer
---@field after integer
---@field front integer The one of them that the user acts in.
---@field real boolean Whether `after` is the file's own buffer, or else only describes it.
---@field private tick? integer
---@field private found reprise.review.Hunk[]
local Pair = setmetatable({}, Change)
Pair.__index = Pair

---@param buf integer
---@return string[]
local function lines_of(buf)
  return file_buffers.is_empty(buf) and {} or vim.api.nvim_buf_get_lines(buf, 0, -1, false)
end

---@param bytes string
---@param like? integer The real buffer. Where that shows carriage returns, so must the copy.
---@return string[]
local function decode(bytes, like)
  local path = vim.fn.tempname()
  local file = assert(io.open(path, "wb"))
  file:write(bytes)
  file:close()
  local lines = file_buffers.with_copy(path, nil, function(copy)
    local bare = like and vim.bo[like].fileformat == "unix" and vim.bo[copy].fileformat == "dos"
    local read = vim.api.nvim_buf_get_lines(copy, 0, -1, false)
    for index = 1, bare and #read - (vim.bo[copy].endofline and 0 or 1) or 0 do
      read[index] = read[index] .. "\r"
    end
    return read
  end)
  os.remove(path)
  return lines
end

Pair.decode = decode

---@param name string
---@param lines string[]
---@return integer buf
local function scratch(name, lines)
  local buf = buffers.create(text.one_line(name))
  buffers.fill(buf, lines)
  return buf
end

---@param root string
---@param file reprise.review.File
---@param old? string
---@param load fun(path: string): integer Gives a file's loaded buffer.
---@return reprise.review.Pair
function Pair.open(root, file, old, load)
  local self = setmetatable(Change.read(root, file, old), Pair) --[[@as reprise.review.Pair]]
  local path, was, is = self.path, self.was, self.is
  self.real = not is
  self.after = is and scratch((is == "" and "absent/" or "now/") .. file.path, { is }) or load(path)
  self.front = self.after
  if self.real then
    reload.buffer(self.after)
  end
  local lines = was and { was } or decode(old or "", self.real and self.after or nil)
  self.before = scratch("before/" .. (file.source_path or file.path), lines)
  if not was then
    vim.bo[self.before].filetype = self.real and vim.bo[self.after].filetype
      or vim.filetype.match({ buf = self.before, filename = path })
      or ""
  end
  return self
end

function Pair:close()
  buffers.wipe(self.before)
  buffers.wipe(not self.real and self.after or nil)
end

---@return boolean
function Pair:is_unsaved()
  return self.real and vim.bo[self.after].modified
end

---@return reprise.review.Hunk[] hunks Without hunks of its own, a file that differs is one.
function Pair:hunks()
  local tick = vim.api.nvim_buf_get_changedtick(self.after)
  if tick == self.tick then
    return self.found
  end
  self.tick = tick
  self.new = self.real and hunks.read(self.path) or self.new
  if self.textual and self:is_unsaved() then
    self.found = hunks.between(lines_of(self.before), lines_of(self.after))
  else
    self.found = Change.hunks(self)
  end
  local whole = not self.textual and self.found[1]
  if whole then
    whole.old.count, whole.new.count = #lines_of(self.before), #lines_of(self.after)
  end
  return self.found
end

---@return string[]
function Pair:old_lines()
  return self.was == "" and {} or lines_of(self.before)
end

---@return string? difference One that diff mode cannot show.
function Pair:unseen()
  if self.file.modes and not self:has_old_mode() then
    return "mode " .. table.concat(self.file.modes, " → ")
  elseif self.textual and #self:hunks() > 0 then
    local same = vim.deep_equal(lines_of(self.before), lines_of(self.after))
    return same and "only line ends or encoding differ" or nil
  end
end

---@param hunk reprise.review.Hunk
---@return string diff In the unified format.
function Pair:quote(hunk)
  local old, new, range = lines_of(self.before), lines_of(self.after), hunk.new
  local above = vim.list_slice(new, math.max(1, range.first - CONTEXT_LINES), range.first - 1)
  local below = hunks.slice(new, { first = range.first + range.count, count = CONTEXT_LINES })
  local function numbers(side)
    return ("%d,%d"):format(math.max(1, side.first - #above), #above + side.count + #below)
  end
  local lines = { ("@@ -%s +%s @@"):format(numbers(hunk.old), numbers(range)) }
  local parts = { above, hunks.slice(old, hunk.old), hunks.slice(new, range), below }
  for index, sign in ipairs({ " ", "-", "+", " " }) do
    for _, line in ipairs(parts[index]) do
      table.insert(lines, sign .. line)
    end
  end
  return table.concat(lines, "\n")
end

return Pair
