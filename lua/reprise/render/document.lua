-- A buffer made of blocks, changed by the host's patches. view/block.py is the other side.
-- The text lives only in the buffer; a block keeps its place, and how to decorate it.
local redraw = require("reprise.ui.redraw")

---@class reprise.Target
---@field path? string
---@field line? integer
---@field column? integer From 1.
---@field landmarks? string[] Texts to look for in the file, where there is no `line`.
---@field skip? integer How many lines into such a text the place is.
---@field fold? integer The run of reads that this row sums up.
---@field queued? string
---@field subagent? string
---@field question? integer
---@field choice? integer
---@field repeats? boolean This row repeats how the question starts.

---@class reprise.Zone
---@field style ""|"code"|"command"|"diff"|"output"
---@field language? string What follows a fence, or a file's name.
---@field column? integer The byte of each line at which the code starts.

---@class reprise.Block Its rows count from its own first one, and each list is in their order.
---@field key integer
---@field kind string
---@field lines? string[] Only until they are in the buffer.
---@field details? string The next six fields, packed until one is read.
---@field marks? { [1]: integer, [2]: integer, [3]: integer, [4]: string }[]
---@field links? { [1]: integer, [2]: integer, [3]: integer, [4]: string }[]
---@field labels? { [1]: integer, [2]: string, [3]: string, [4]: string }[]
---@field targets? { [1]: integer, [2]: reprise.Target }[]
---@field zones? { [1]: integer, [2]: reprise.Zone }[]
---@field head? integer The row that stays when it is folded; of a prompt, its first line.
---@field paste? integer[] The first and the last row of a long paste.
---@field index integer Its place in `blocks`.
---@field offset integer Its first row, less the document's `origin`.
---@field count integer Of lines. It has none while it is inside a folded run.
---@field version integer Moves when its text changes.
---@field replaced_at? number In milliseconds of `hrtime`.
---@field slices? table<integer, reprise.Slice> Its coloured code, by first row.

---@class reprise.Document
---@field buf integer
---@field blocks table<integer, reprise.Block> From `first` to `last`, which is the footer.
---@field by_key table<integer, reprise.Block>
---@field pastes table<integer, true> The keys of the blocks that have one.
---@field first integer
---@field last integer
---@field origin integer Lines added at the top, so that adding more moves no block.
---@field shown_at? number When it was last put in a window, as `replaced_at`.
---@field tick integer The buffer's changedtick after our last change.
local Document = {}
Document.__index = Document

local FOOTER = 0
local BY_ROW = { "marks", "links", "labels", "targets", "zones" }
local MOST_DIFFED_LINES = 2000

local diff = require("reprise.text").diff

---As tables, the details of 10,000 turns would make each garbage collection a stall.
local unpacked_on_demand = {
  __index = function(block, field)
    local packed = rawget(block, "details")
    block.details = nil
    for name, value in pairs(packed and vim.mpack.decode(packed) or {}) do
      block[name] = value
    end
    return rawget(block, field)
  end,
}

---@type table<integer, reprise.Document> By buffer.
Document.all = {}

---@param buf integer An empty buffer.
---@return reprise.Document
function Document.new(buf)
  local self = setmetatable({ buf = buf }, Document)
  self:apply({ { op = "reset" } })
  Document.all[buf] = self
  return self
end

---@param block reprise.Block
---@return integer row 0-based, as all rows here.
function Document:row_of(block)
  return block.offset + self.origin
end

---@param row integer
---@return reprise.Block
function Document:block_at(row)
  local low, high = self.first, self.last
  while low < high do
    local middle = math.ceil((low + high) / 2)
    if self:row_of(self.blocks[middle]) <= row then
      low = middle
    else
      high = middle - 1
    end
  end
  return self.blocks[low]
end

---@param list { [1]: integer }[]
---@param row integer
---@return integer index Of the first item at or after the row.
function Document.first_from(list, row)
  local low, high = 1, #list + 1
  while low < high do
    local middle = math.floor((low + high) / 2)
    if list[middle][1] < row then
      low = middle + 1
    else
      high = middle
    end
  end
  return low
end

---@param row integer
---@return reprise.Target
function Document:target_at(row)
  local block = self:block_at(row)
  local targets = block.targets or {}
  local found = targets[Document.first_from(targets, row - self:row_of(block) + 1) - 1]
  return found and found[2] or {}
end

---@param block reprise.Block
---@param row integer Within it.
---@return reprise.Zone? zone, integer first, integer last Its rows.
function Document.zone_at(block, row)
  local zones = block.zones or {}
  local after = Document.first_from(zones, row + 1)
  local zone, last = zones[after - 1], (zones[after] and zones[after][1] or block.count) - 1
  return zone and zone[2], zone and zone[1] or 0, last
end

---@private
---@param block reprise.Block
---@param index integer
---@param offset integer
function Document:place(block, index, offset)
  block.index, block.offset, block.version = index, offset, 0
  block.count, block.lines = #block.lines, nil
  self.pastes[block.key] = block.paste and true
  self.blocks[index], self.by_key[block.key] = setmetatable(block, unpacked_on_demand), block
end

---@private
---@param index integer
---@param lines integer
function Document:shift_after(index, lines)
  for later = index + 1, lines ~= 0 and self.last or index do
    self.blocks[later].offset = self.blocks[later].offset + lines
  end
end

---@private
function Document:reset()
  vim.api.nvim_buf_set_lines(self.buf, 0, -1, false, {})
  local footer = { key = FOOTER, kind = "footer", index = 1, offset = 0, count = 1, version = 0 }
  self.blocks, self.by_key, self.pastes = { footer }, { [FOOTER] = footer }, {}
  self.first, self.last, self.origin = 1, 1, 0
end

---Lines that stay the same are left alone, and so is a cursor on them.
---@private
---@param row integer
---@param count integer
---@param lines string[]
function Document:set_lines(row, count, lines)
  local present = vim.api.nvim_buf_get_lines(self.buf, row, row + count, true)
  local head, foot, shorter = 0, 0, math.min(#lines, count)
  while foot < shorter and lines[#lines - foot] == present[count - foot] do
    foot = foot + 1
  end
  while head + foot < shorter and lines[head + 1] == present[head + 1] do
    head = head + 1
  end
  local old, new = count - head - foot, #lines - head - foot
  local hunks = { old + new > 0 and { old > 0 and 1 or 0, old, 1, new } or nil }
  if math.min(old, new) > 2 and old + new < MOST_DIFFED_LINES then
    local before = table.concat(present, "\n", head + 1, head + old) .. "\n"
    local after = table.concat(lines, "\n", head + 1, head + new) .. "\n"
    hunks = diff(before, after, { result_type = "indices" }) --[[@as integer[][] ]]
  end
  for index = #hunks, 1, -1 do
    local from, removed, to, added = unpack(hunks[index])
    local first = row + head + from - math.min(removed, 1)
    local changed = vim.list_slice(lines, head + to, head + to + added - 1)
    vim.api.nvim_buf_set_lines(self.buf, first, first + removed, true, changed)
  end
end

---Its details may have changed where its text has not.
---@private
---@param block reprise.Block
---@param from integer
function Document:redraw(block, from)
  local row = self:row_of(block)
  if block.count > from then
    redraw.later({ buf = self.buf, range = { row + from, row + block.count } })
  end
end

---@private
---@param op { block: reprise.Block }
function Document:replace(op)
  local new, old = op.block, self.by_key[op.block.key]
  self:set_lines(self:row_of(old), old.count, new.lines)
  self:place(new, old.index, old.offset)
  new.replaced_at = vim.uv.hrtime() / 1e6
  new.version, new.slices = old.version + 1, rawget(old, "slices")
  self:shift_after(new.index, new.count - old.count)
  self:redraw(new, 0)
end

---@private
---@param op { blocks: reprise.Block[], before?: integer } Before that block, or else at the top.
function Document:insert(op)
  local lines = {}
  for _, block in ipairs(op.blocks) do
    vim.list_extend(lines, block.lines)
  end
  local next_block = op.before and self.by_key[op.before] or self.blocks[self.first]
  local row, index, offset = self:row_of(next_block), next_block.index, next_block.offset
  vim.api.nvim_buf_set_lines(self.buf, row, row, true, lines)
  if op.before then
    for later = self.last, index, -1 do
      local block = self.blocks[later]
      block.index, block.offset = later + #op.blocks, block.offset + #lines
      self.blocks[block.index] = block
    end
    self.last = self.last + #op.blocks
  else
    self.first, self.origin = self.first - #op.blocks, self.origin + #lines
    index, offset = self.first, offset - #lines
  end
  for _, block in ipairs(op.blocks) do
    self:place(block, index, offset)
    index, offset = index + 1, offset + block.count
  end
end

---Replaces a block from `row` on. With a `column`, the lines only go on from the end of its last.
---@private
---@param op { key: integer, row: integer, lines: string[], details: string, column?: integer }
function Document:splice(op)
  local block, lines = self.by_key[op.key], op.lines
  local top, added = self:row_of(block), #lines - 1
  if op.column then
    local last = top + block.count - 1
    vim.api.nvim_buf_set_text(self.buf, last, op.column, last, op.column, lines)
  else
    self:set_lines(top + op.row, block.count - op.row, lines)
    added = op.row + #lines - block.count
  end
  local details = vim.mpack.decode(op.details)
  for _, name in ipairs(BY_ROW) do
    local list = block[name] or {}
    for index = #list, Document.first_from(list, op.row), -1 do
      list[index] = nil
    end
    block[name] = vim.list_extend(list, details[name] or {})
  end
  block.count, block.version = block.count + added, block.version + 1
  self:shift_after(block.index, added)
  self:redraw(block, op.row)
end

---@param patch table[]
---@return integer bytes
function Document.longest_line(patch)
  local longest = 0
  for _, op in ipairs(patch) do
    for _, part in ipairs(op.blocks or { op.block or op }) do
      for _, line in ipairs(part.lines or {}) do
        longest = math.max(longest, #line)
      end
    end
  end
  return longest
end

---@return boolean intact False once the user has changed or unloaded the buffer.
function Document:is_intact()
  return vim.api.nvim_buf_is_loaded(self.buf)
    and vim.api.nvim_buf_get_changedtick(self.buf) == self.tick
end

---@param patch { op: "reset"|"replace"|"insert"|"splice" }[]
function Document:apply(patch)
  vim.api.nvim_set_option_value("modifiable", true, { buf = self.buf })
  for _, op in ipairs(patch) do
    self[op.op](self, op)
  end
  vim.api.nvim_set_option_value("modifiable", false, { buf = self.buf })
  self.tick = vim.api.nvim_buf_get_changedtick(self.buf)
end

return Document
