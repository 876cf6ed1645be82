-- What an edit that waits for permission would make of its files. Agents send whole files, or
-- fragments with no line numbers, which are looked for in the file.
local buffers = require("reprise.files.buffers")
local hunks = require("reprise.review.hunks")

local M = {}

---@class reprise.review.Proposed
---@field path string
---@field old string[]
---@field new string[]
---@field deleted? boolean
---@field note? string

---@param content string
---@return string[]
local function lines_of(content)
  return content == "" and {} or vim.split(content:gsub("\n$", ""), "\n")
end

---@param content? string
---@return string content With the line ends that a buffer's text has.
local function plain(content)
  return ((content or ""):gsub("\r\n", "\n"))
end

---@param path string
---@return string[] texts On disk, and unsaved. An agent may have read either.
local function versions_of(path)
  local buf, bytes = buffers.find(path), hunks.read(buffers.resolved(path))
  local encoding = buf and vim.bo[buf].fileencoding
  local texts =
    { bytes and hunks.is_text(bytes) and buffers.with_copy(path, encoding, buffers.text) or nil }
  texts[#texts + 1] = buf and vim.bo[buf].modified and buffers.text(buf) or nil
  return vim.tbl_map(plain, texts)
end

---@param content string
---@param diff table
---@param everywhere boolean
---@return string? content Nothing, unless the diff's place is certain.
local function edited(content, diff, everywhere)
  local old, new = plain(diff.old), plain(diff.new)
  if not diff.old or old == content then
    return new
  end
  local parts = old ~= "" and vim.split(content, old, { plain = true }) or {}
  if #parts == 1 and vim.endswith(content .. "\n", old) then -- The file lacks its last line end.
    parts = { content:sub(1, #content - #old + 1), "" }
  end
  return (#parts == 2 or (everywhere and #parts > 2)) and table.concat(parts, new) or nil
end

---@param path string
---@param diffs table[]
---@param everywhere boolean
---@return reprise.review.Proposed
local function propose(path, diffs, everywhere)
  local from, deleted = diffs[1].from, diffs[1].change == "delete"
  local note = deleted and "deleted" or from and "was " .. vim.fn.fnamemodify(from, ":~:.")
  local versions = versions_of(from or path)
  if #versions == 0 and plain(diffs[1].old) == "" and not vim.uv.fs_lstat(path) then
    versions, note = { "" }, "new file"
  end
  if versions[2] == plain(diffs[1].old) then -- all of the unsaved text
    table.remove(versions, 1)
  end
  for _, old in ipairs(versions) do
    local new = old ---@type string?
    for _, diff in ipairs(diffs) do
      new = deleted and "" or new and edited(new, diff, everywhere)
    end
    if new then
      return {
        path = path,
        old = lines_of(old),
        new = lines_of(new),
        deleted = deleted,
        note = note,
      }
    end
  end
  local file = { path = path, old = {}, new = {}, deleted = deleted }
  file.note = (note and note .. " · " or "") .. "excerpt: its place is not certain"
  for index, diff in ipairs(diffs) do
    for side, lines in pairs({ old = file.old, new = file.new }) do
      lines[#lines + 1] = index > 1 and "…" or nil
      vim.list_extend(lines, lines_of(plain(diff[side])))
    end
  end
  return file
end

---@param proposal reprise.Proposal
---@return reprise.review.Proposed[]
function M.files(proposal)
  local paths, diffs = {}, {}
  for _, diff in ipairs(proposal.diffs) do
    local path = diff.path:gsub("%z", "?")
    path = vim.startswith(path, "/") and path or vim.fs.joinpath(proposal.cwd, path)
    paths[#paths + 1] = not diffs[path] and path or nil
    diffs[path] = vim.list_extend(diffs[path] or {}, { diff })
  end
  return vim.tbl_map(function(path)
    return propose(path, diffs[path], proposal.everywhere)
  end, paths)
end

return M
