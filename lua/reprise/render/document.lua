-- A buffer made of blocks, changed by the host's patches. view/block.py is the other side.
-- The text lives only in the buffer; a block keeps its place, and how to decorate it.

---@class reprise.Target
---@field path? string
---@field line? integer
---@field landmarks? string[] Texts to look for in the file, where there is no `line`.
---@field skip? integer How many lines into such a text the place is.
---@field queued? string
---@field subagent? string
---@field question? integer
---@field choice? integer
---@field repeats? boolean This row repeats how the question starts.

---@class reprise.Block
---@field key integer
---@field kind string
---@field lines? string[] Only until they are in the buffer.
---@field details? string The next six fields, packed until one is read.
---@field marks? { [1]: integer, [2]: integer, [3]: integer, [4]: string }[]
---@field labels? { [1]: integer, [2]: string, [3]: string, [4]: string }[]
---@field targets? { [1]: integer, [2]: reprise.Target }[]
---@field markdown? { [1]: integer, [2]: integer }
---@field output? integer
---@field head? integer The row that stays when it is folded.
---@field index integer Its place in `blocks`.
---@field offset integer Its first row, less the document's `origin`.
---@field count integer Of lines.
---@field tail integer The length of its last line.
---@field version integer Moves when text is appended.
---@field replaced_at? number In milliseconds of `hrtime`.
---@field cache? table The Markdown highlighter's.

---@class reprise.Document
---@field buf integer
---@field blocks table<integer, reprise.Block> From `first` to `last`, which is the footer.
---@field by_key table<integer, reprise.Block>
---@field first integer
---@field last integer
---@field origin integer Lines added at the top, so that adding more moves no block.
---@field shown_at? number When it was last put in a window, as `replaced_at`.
---@field tick integer The buffer's changedtick after our last change.
local Document = {}
Document.__index = Document

local FOOTER = 0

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

---@param row integer
---@return reprise.Target
function Document:target_at(row)
  local block, found = self:block_at(row), {}
  for _, target in ipairs(block.targets or {}) do
    if target[1] <= row - self:row_of(block) then
      found = target[2]
    end
  end
  return found
end

---@param block reprise.Block
---@return table? region Its Markdown, as reprise.render.markdown takes it.
function Document:markdown_of(block)
  if not block.markdown then
    return nil
  end
  local before, after = unpack(block.markdown)
  block.cache = block.cache or {}
  return {
    row = self:row_of(block) + before,
    count = block.count - before - after,
    version = block.version,
    cache = block.cache,
  }
end

---@private
---@param block reprise.Block
---@param index integer
---@param offset integer
function Document:place(block, index, offset)
  local lines = block.lines --[[@as string[] ]]
  block.index, block.offset, block.version = index, offset, 0
  block.count, block.tail, block.lines = #lines, #lines[#lines], nil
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
  local footer =
    { key = FOOTER, kind = "footer", index = 1, offset = 0, count = 1, tail = 0, version = 0 }
  self.blocks, self.by_key = { footer }, { [FOOTER] = footer }
  self.first, self.last, self.origin = 1, 1, 0
end

---Lines that stay the same at either end are left alone, and so is a cursor on them.
---@private
---@param op { block: reprise.Block }
function Document:replace(op)
  local new, old = op.block, self.by_key[op.block.key]
  local row, lines = self:row_of(old), new.lines --[[@as string[] ]]
  local present = vim.api.nvim_buf_get_lines(self.buf, row, row + old.count, true)
  local head, foot, shorter = 0, 0, math.min(#lines, #present)
  while foot < shorter and lines[#lines - foot] == present[#present - foot] do
    foot = foot + 1
  end
  while head + foot < shorter and lines[head + 1] == present[head + 1] do
    head = head + 1
  end
  if head + foot < math.max(#lines, #present) then
    local changed = vim.list_slice(lines, head + 1, #lines - foot)
    vim.api.nvim_buf_set_lines(self.buf, row + head, row + #present - foot, true, changed)
  end
  self:place(new, old.index, old.offset)
  new.replaced_at = vim.uv.hrtime() / 1e6
  self:shift_after(new.index, new.count - old.count)
  vim.api.nvim__redraw({ buf = self.buf, range = { row, row + new.count }, flush = false })
end

---@private
---@param op { blocks: reprise.Block[], before?: integer } Before the footer, or else at the top.
function Document:insert(op)
  local lines = {}
  for _, block in ipairs(op.blocks) do
    vim.list_extend(lines, block.lines)
  end
  local next_block = self.blocks[op.before and self.last or self.first]
  local row, index, offset = self:row_of(next_block), next_block.index, next_block.offset
  vim.api.nvim_buf_set_lines(self.buf, row, row, true, lines)
  if op.before then
    self.last = self.last + #op.blocks
    next_block.index, next_block.offset = self.last, offset + #lines
    self.blocks[self.last] = next_block
  else
    self.first, self.origin = self.first - #op.blocks, self.origin + #lines
    index, offset = self.first, offset - #lines
  end
  for _, block in ipairs(op.blocks) do
    self:place(block, index, offset)
    index, offset = index + 1, offset + block.count
  end
end

---@private
---@param op { key: integer, lines: string[] } The first continues the block's last line.
function Document:append(op)
  local block, lines = self.by_key[op.key], op.lines
  local row = self:row_of(block) + block.count - 1
  vim.api.nvim_buf_set_text(self.buf, row, block.tail, row, block.tail, lines)
  block.tail = (#lines == 1 and block.tail or 0) + #lines[#lines]
  block.count, block.version = block.count + #lines - 1, block.version + 1
  self:shift_after(block.index, #lines - 1)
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

---@param patch { op: "reset"|"replace"|"insert"|"append" }[]
function Document:apply(patch)
  vim.api.nvim_set_option_value("modifiable", true, { buf = self.buf })
  for _, op in ipairs(patch) do
    self[op.op](self, op)
  end
  vim.api.nvim_set_option_value("modifiable", false, { buf = self.buf })
  self.tick = vim.api.nvim_buf_get_changedtick(self.buf)
end

return Document
