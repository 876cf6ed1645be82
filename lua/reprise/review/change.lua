-- One file of a review, as it was and as it is on disk. It needs no buffer.
local hunks = require("reprise.review.hunks")
local text = require("reprise.text")

local SYMLINK = "120000"

---@class reprise.review.Change
---@field file reprise.review.File
---@field id string Where the file is now. For a move that was reverted, that is its source.
---@field path string The same, in full.
---@field old? string Nothing for a new file, or one that is too large.
---@field new? string
---@field was? string What it was, unless that was text. "" stands for no file.
---@field is? string Likewise.
---@field textual boolean Whether the file has hunks. If not, it goes only as a whole.
local Change = {}
Change.__index = Change

---@param path string
---@return string mode In octal, or "" where there is no file.
local function mode_on_disk(path)
  local stat = vim.uv.fs_lstat(path)
  if stat and stat.type == "file" then
    return ("%o"):format(stat.mode)
  end
  return stat and stat.type == "link" and SYMLINK or ""
end

---@param mode string
---@param bytes? string
---@return string? description Nothing for text.
local function not_text(mode, bytes)
  if mode == "" then
    return ""
  elseif mode == SYMLINK then
    return "Symlink to " .. text.one_line(bytes or "")
  elseif not bytes then
    return "Unreadable, or larger than 5 MB"
  elseif not hunks.is_text(bytes) then
    return ("Binary file, %d bytes"):format(#bytes)
  end
end

---@param root string
---@param id string
---@return string
function Change.path_of(root, id)
  return root .. "/" .. vim.text.hexdecode(id)
end

---@param file reprise.review.File
---@return table arguments For `old_contents`.
function Change.old_side(file)
  return { id = file.source or file.id, snapshot = file.snapshot }
end

---@param root string
---@param file reprise.review.File
---@param old? string
---@return reprise.review.Change
function Change.read(root, file, old)
  local function exists(id)
    return mode_on_disk(Change.path_of(root, id)) ~= ""
  end
  local id = file.source and not exists(file.id) and exists(file.source) and file.source or file.id
  local path = Change.path_of(root, id)
  local self = setmetatable({ file = file, id = id, path = path, old = old }, Change)
  local mode = mode_on_disk(path)
  self.new = mode == SYMLINK and vim.uv.fs_readlink(path) or hunks.read(path)
  self.was, self.is = not_text(file.old_mode, old), not_text(mode, self.new)
  self.textual = not self.was and not self.is
  return self
end

---@return reprise.review.Hunk[] hunks Without hunks of its own, a file that differs is one.
function Change:hunks()
  if self.textual then
    return hunks.between(hunks.split(self.old), hunks.split(self.new or ""))
  elseif self:is_reverted() then
    return {}
  end
  local stat = not self.new and vim.uv.fs_lstat(self.path)
  local stamp = stat and ("%d %d.%d"):format(stat.size, stat.mtime.sec, stat.mtime.nsec)
  local key = text.digest(mode_on_disk(self.path) .. " " .. (self.new or stamp or ""))
  return { { old = { first = 1, count = 0 }, new = { first = 1, count = 0 }, key = key } }
end

---@return string? key For a move or a change of permissions, which no hunk shows.
function Change:own_key()
  local file = self.file
  if self.textual and self.id == file.id and (file.source or not self:has_old_mode()) then
    return text.digest(("%s %s"):format(file.source or "", mode_on_disk(self.path)))
  end
end

---@return string[] keys Of all that can be kept.
function Change:keys()
  local keys = vim.tbl_map(function(hunk)
    return hunk.key
  end, self:hunks())
  keys[#keys + 1] = self:own_key()
  return keys
end

---@return boolean
function Change:is_kept()
  local keys = self:keys()
  return #keys > 0
    and vim.iter(keys):all(function(key)
      return self.file.kept_hunks[key] == true
    end)
end

---@return boolean
function Change:has_old_mode()
  local digits = self.file.modes and 6 or 2 -- Without a change of permissions, only the type.
  return mode_on_disk(self.path):sub(1, digits) == self.file.old_mode:sub(1, digits)
end

---@return boolean
function Change:is_reverted()
  if self.file.old_mode ~= "" and not self.old then
    return self.file.reverted
  end
  return self.id == (self.file.source or self.file.id)
    and self.old == self.new
    and self:has_old_mode()
end

return Change
