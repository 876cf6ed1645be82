-- Carries hunks over to another version of their file, such as the one in git's index.
local hunks = require("reprise.review.hunks")

local M = {}

---@param a reprise.review.Range
---@param b reprise.review.Range
---@return boolean touch Whether no line stands between them.
function M.touch(a, b)
  return a.first <= b.first + b.count and b.first <= a.first + a.count
end

---@param a reprise.review.Range
---@param b reprise.review.Range
---@return boolean clash Whether they share a line, one lies within the other, or both are one gap.
local function clash(a, b)
  return (a.first < b.first + b.count and b.first < a.first + a.count)
    or (a.count == 0 and b.count == 0 and a.first == b.first)
end

---@param old string
---@param before string A later version of it.
---@param after string What a turn made of that.
---@return reprise.review.Range[] ranges The lines of `old` where the turn's hunks are.
function M.reach(old, before, after)
  local lines = hunks.split(before)
  local drift = hunks.ranges(hunks.split(old), lines)
  ---A gap among lines that `old` lacks goes to one end of those that it has instead.
  local function in_old(gap, is_end)
    local shift = 0
    for _, each in ipairs(drift) do
      if each.new.first + each.new.count <= gap then
        shift = shift + each.old.count - each.new.count
      elseif each.new.first < gap then
        return each.old.first + (is_end and each.old.count or 0)
      end
    end
    return gap + shift
  end
  return vim.tbl_map(function(hunk)
    local first = in_old(hunk.old.first, false)
    return { first = first, count = in_old(hunk.old.first + hunk.old.count, true) - first }
  end, hunks.ranges(lines, hunks.split(after)))
end

---@param change reprise.review.Change A textual one.
---@param chosen reprise.review.Hunk[] Some of its hunks, in order.
---@param other string
---@return string bytes `other` with the hunks.
---@return integer applied Those that it has already do not count.
---@return integer refused Those that change lines which differ in `other`.
function M.apply(change, chosen, other)
  local old, new, lines = hunks.split(change.old), hunks.split(change.new), hunks.split(other)
  local drift, missing = hunks.ranges(old, lines), hunks.ranges(lines, new)
  local pieces, from, applied, refused = {}, 1, 0, 0
  for _, hunk in ipairs(chosen) do
    local is_missing = vim.iter(missing):any(function(each)
      local still_there = hunk.new.count == 0 and each.old.count > 0
      return (still_there and M.touch or clash)(each.new, hunk.new)
    end)
    local first, fits = hunk.old.first, true
    for _, each in ipairs(drift) do
      fits = fits and not clash(each.old, hunk.old)
      if each.old.first + each.old.count <= hunk.old.first then
        first = first + each.new.count - each.old.count
      end
    end
    -- A line that lacks its end would run into the next.
    local added = hunks.slice(new, hunk.new)
    local above, has_below = lines[first - 1] or "\n", lines[first + hunk.old.count] ~= nil
    fits = fits
      and hunks.is_ended(above)
      and (hunks.is_ended(added[#added] or "\n") or not has_below)
    if is_missing and fits then
      vim.list_extend(vim.list_extend(pieces, lines, from, first - 1), added)
      from, applied = first + hunk.old.count, applied + 1
    elseif is_missing then
      refused = refused + 1
    end
  end
  return table.concat(vim.list_extend(pieces, lines, from)), applied, refused
end

return M
