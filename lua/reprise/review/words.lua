-- Which words differ between the removed and the added lines of a hunk.
local hunks = require("reprise.review.hunks")

local M = {}

---A line with more than this share changed is another line, and marks in it would only be noise.
local MOST_CHANGED = 0.7

---@alias reprise.review.Spans table<integer, integer[][]> By line: byte ranges, from 0, open-ended.

---@param lines string[]
---@return string[] tokens, integer[][] places Each token's line and its byte range.
local function tokens_of(lines)
  local tokens, places = {}, {}
  for row, line in ipairs(lines) do
    local at = 1
    while at <= #line do
      local token = line:match("^[%w_]+", at)
        or line:match("^%s+", at)
        or line:match("^.[\128-\191]*", at)
      table.insert(tokens, token)
      table.insert(places, { row, at - 1, at - 1 + #token })
      at = at + #token
    end
    table.insert(tokens, "\n")
    table.insert(places, { row, #line, #line })
  end
  return tokens, places
end

---@param lines string[]
---@param places integer[][]
---@param ranges reprise.review.Range[]
---@return reprise.review.Spans
local function spans_of(lines, places, ranges)
  local spans, changed = {}, {}
  for _, range in ipairs(ranges) do
    for index = range.first, range.first + range.count - 1 do
      local row, from, to = unpack(places[index])
      spans[row], changed[row] = spans[row] or {}, (changed[row] or 0) + to - from
      local last = spans[row][#spans[row]]
      if last and lines[row]:sub(last[2] + 1, from):find("^%s*$") then
        last[2] = to
      elseif to > from then
        table.insert(spans[row], { from, to })
      end
    end
  end
  for row, bytes in pairs(changed) do
    local is_blank = not lines[row]:find("%S")
    if not is_blank and bytes > MOST_CHANGED * #lines[row]:match("%S.*") then
      spans[row] = nil
    end
  end
  return spans
end

---@param old string[]
---@param new string[]
---@return reprise.review.Spans removed, reprise.review.Spans added
function M.between(old, new)
  local before, old_places = tokens_of(old)
  local after, new_places = tokens_of(new)
  local removed, added = {}, {}
  for index, each in ipairs(hunks.ranges(before, after)) do
    removed[index], added[index] = each.old, each.new
  end
  return spans_of(old, old_places, removed), spans_of(new, new_places, added)
end

return M
