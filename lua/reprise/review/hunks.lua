-- Hunks between two versions of a file. They are cut from its bytes, so that reverting one changes
-- no other line's end or encoding.
local files = require("reprise.files")
local text = require("reprise.text")

local M = {}

M.MOST_BYTES = 5 * 1024 * 1024

local UTF8_BOM = "\239\187\191"
local NEWLINE_BY_BOM = { ["\255\254"] = "\n\0", ["\254\255"] = "\0\n" }

---@class reprise.review.Range
---@field first integer For an empty range, the line after it.
---@field count integer

---@class reprise.review.Hunk
---@field old reprise.review.Range
---@field new reprise.review.Range
---@field key string Stays the same while the rest of the file changes, and from turn to turn.

---@param path string
---@return string? bytes Nothing, unless it is a regular file within the limit.
function M.read(path)
  local stat = vim.uv.fs_lstat(path)
  return stat and stat.type == "file" and stat.size <= M.MOST_BYTES and files.bytes_of(path) or nil
end

---@param bytes string
---@return boolean
function M.is_text(bytes)
  return NEWLINE_BY_BOM[bytes:sub(1, 2)] ~= nil or not bytes:find("\0", 1, true)
end

---@param bytes string
---@return string[] lines With their ends.
function M.split(bytes)
  local newline = NEWLINE_BY_BOM[bytes:sub(1, 2)] or "\n"
  local lines, start, from = {}, 1, 1
  while start <= #bytes do
    local first, last = bytes:find(newline, from, true)
    if not first or (first - 1) % #newline == 0 then -- else it straddles two UTF-16 characters
      table.insert(lines, bytes:sub(start, last))
      start = (last or #bytes) + 1
    end
    from = (first or #bytes) + 1
  end
  return lines
end

---@param line string
---@return boolean
function M.is_ended(line)
  return line:find("\n%z?$") ~= nil
end

---@param old string[]
---@param new string[]
---@return { old: reprise.review.Range, new: reprise.review.Range }[]
function M.ranges(old, new)
  local numbers, count = {}, 0
  ---A number for each distinct line, as a line may hold any byte. Its indent guides the heuristic.
  local function numbered(lines)
    return table.concat(vim.tbl_map(function(line)
      if not numbers[line] then
        count = count + 1
        numbers[line] = line == "\n" and line or line:match("^[ \t]*") .. count .. "\n"
      end
      return numbers[line]
    end, lines))
  end
  local found = text.diff(numbered(old), numbered(new), {
    result_type = "indices",
    algorithm = vim.o.diffopt:match("algorithm:(%a+)"),
    indent_heuristic = vim.o.diffopt:find("indent-heuristic", 1, true) ~= nil,
  }) --[[@as integer[][] ]]
  local function range(first, length)
    return { first = length == 0 and first + 1 or first, count = length }
  end
  return vim.tbl_map(function(each)
    return { old = range(each[1], each[2]), new = range(each[3], each[4]) }
  end, found)
end

---@param line? string
---@return string line As a buffer has it, so that a key is the same before and after a save.
local function bare(line)
  line = line or ""
  local last = #line - (line:byte(-1) == 10 and 1 or 0)
  return line:sub(
    vim.startswith(line, UTF8_BOM) and 4 or 1,
    last - (line:byte(last) == 13 and 1 or 0)
  )
end

---A key is made of the hunk's lines and its two neighbours. Where it starts, the same two lines may
---have met before: their count tells equal hunks apart.
---@param old string[]
---@param new string[]
---@return reprise.review.Hunk[]
function M.between(old, new)
  local found = M.ranges(old, new) --[[@as reprise.review.Hunk[] ]]
  local met, at = {}, 0
  for _, hunk in ipairs(found) do
    local seam
    while at < hunk.old.first do
      at = at + 1
      seam = bare(old[at - 1]) .. "\n" .. bare(old[at])
      met[seam] = (met[seam] or 0) + 1
    end
    local parts = { ("%d %d"):format(met[seam], hunk.old.count) }
    for row = hunk.old.first - 1, hunk.old.first + hunk.old.count do
      table.insert(parts, bare(old[row]))
    end
    vim.list_extend(parts, vim.tbl_map(bare, M.slice(new, hunk.new)))
    hunk.key = text.digest(table.concat(parts, "\n"))
  end
  return found
end

---@param lines string[]
---@param range reprise.review.Range
---@return string[]
function M.slice(lines, range)
  return vim.list_slice(lines, range.first, range.first + range.count - 1)
end

---@param old string
---@param new string
---@param hunk reprise.review.Hunk
---@return string bytes `new` without the hunk.
function M.revert(old, new, hunk)
  local lines = M.split(new)
  return table.concat(lines, "", 1, hunk.new.first - 1)
    .. table.concat(M.slice(M.split(old), hunk.old))
    .. table.concat(lines, "", hunk.new.first + hunk.new.count)
end

return M
