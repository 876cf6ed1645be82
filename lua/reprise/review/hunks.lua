-- Hunks between two versions of a file. They are cut from its bytes, so that reverting one changes
-- no other line's end or encoding.
local files = require("reprise.files")

local M = {}

M.MOST_BYTES = 5 * 1024 * 1024

local NEWLINE_BY_BOM = { ["\255\254"] = "\n\0", ["\254\255"] = "\0\n" }

---@class reprise.review.Range
---@field first integer For an empty range, the line after it.
---@field count integer

---@class reprise.review.Hunk
---@field old reprise.review.Range
---@field new reprise.review.Range
---@field key string Stays the same while the rest of the file changes.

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

---@param old string[]
---@param new string[]
---@return reprise.review.Hunk[]
function M.between(old, new)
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
  local diff = vim.text.diff or vim.diff ---@diagnostic disable-line: deprecated
  local found = diff(numbered(old), numbered(new), {
    result_type = "indices",
    algorithm = vim.o.diffopt:match("algorithm:(%a+)"),
    indent_heuristic = vim.o.diffopt:find("indent-heuristic", 1, true) ~= nil,
  }) --[[@as integer[][] ]]
  local function range(first, length)
    return { first = length == 0 and first + 1 or first, count = length }
  end
  return vim.tbl_map(function(each)
    local hunk = { old = range(each[1], each[2]), new = range(each[3], each[4]) }
    hunk.key = ("%d,%d:%s"):format(each[1], each[2], table.concat(M.slice(new, hunk.new)))
    return hunk
  end, found)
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
