-- The conflicts that a merge has marked in a file's lines.

local M = {}

---@class reprise.Marked
---@field first integer The line of the first marker, from 1.
---@field last integer
---@field main string[]
---@field worktree string[]

---@param lines string[]
---@return reprise.Marked[]
function M.find(lines)
  local found, size = {}, 0
  local open, side ---@type reprise.Marked?, string[]
  for number, line in ipairs(lines) do
    local opening = line:match("^(<<<<<<<+) main folder")
    if opening and not (open and #opening ~= size) then
      open, size = { first = number, last = number, main = {}, worktree = {} }, #opening
      side = open.main
    elseif open and vim.startswith(line, (">"):rep(size) .. " worktree") then
      open.last = number
      found[#found + 1], open = open, nil
    elseif open and side ~= open.worktree and line:gsub("\r$", "") == ("="):rep(size) then
      side = open.worktree
    elseif open and side == open.main and vim.startswith(line, ("|"):rep(size) .. " ") then
      side = {} -- the base, which some styles show
    elseif open then
      side[#side + 1] = line
    end
  end
  return found
end

---@param lines string[]
---@param side "main"|"worktree"
---@return string[] lines With that side of each conflict.
function M.resolved(lines, side)
  local result, from = {}, 1
  for _, conflict in ipairs(M.find(lines)) do
    vim.list_extend(result, lines, from, conflict.first - 1)
    vim.list_extend(result, conflict[side])
    from = conflict.last + 1
  end
  return vim.list_extend(result, lines, from)
end

return M
