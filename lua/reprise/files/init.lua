-- Reads and writes files for agents, through the editor's buffers.
-- The host decides who may. Text here is UTF-8 with "\n", whatever the file holds.

local buffers = require("reprise.files.buffers")
local edit = require("reprise.files.edit")
local reload = require("reprise.files.reload")
local versions = require("reprise.files.versions")

local M = {}

local MOST_BYTES = 10 * 1024 * 1024

---@param path string
---@param size integer
local function check_size(path, size)
  if size > MOST_BYTES then
    error(("%s is over the limit of 10 MB (%d bytes)"):format(path, size), 0)
  end
end

---@param path string
---@return boolean exists
local function check_file(path)
  local stat, reason, code = vim.uv.fs_stat(path)
  if code == "ENOENT" then
    return false
  elseif not stat then
    error(reason, 0)
  end
  if stat.type ~= "file" then
    error(("%s is a %s, not a file"):format(path, stat.type), 0)
  end
  check_size(path, stat.size)
  if not vim.uv.fs_access(path, "R") then
    error(("%s is not readable"):format(path), 0)
  end
  return true
end

---The unsaved text of the file's buffer, or else the text on disk. Raises if it is unreadable.
---@param path string absolute
---@return { content: string, version: reprise.files.Version }? file nil if there is none
function M.read(path)
  local buf = buffers.find(path)
  if buf and vim.bo[buf].modified then
    check_size(path, buffers.size(buf))
    local content = buffers.text(buf)
    return { content = content, version = versions.of(path, buf, content) }
  end
  versions.watch(path) -- the user may yet create it
  if not check_file(path) then
    return nil
  end
  if buf then
    reload.buffer(buf)
  end
  -- Not the clean buffer's text: the user may have declined a reload, or undone back to old text.
  local encoding = buf and vim.bo[buf].fileencoding
  local content = buffers.with_copy(path, encoding, function(copy)
    encoding = vim.bo[copy].fileencoding
    return buffers.text(copy)
  end)
  return { content = content, version = versions.of(path, buf, content, encoding) }
end

---@param path string
---@param err any
local function fail_to_write(path, err)
  error(("Cannot write %s: %s"):format(path, tostring(err):match("E%d+:.*") or err), 0)
end

---@param path string
local function create_folders(path)
  local created, err = pcall(vim.fn.mkdir, vim.fs.dirname(path), "p")
  if not created then
    fail_to_write(path, err)
  end
end

---@param path string
---@return string? bytes
function M.bytes_of(path)
  local file = io.open(path, "rb")
  local bytes = file and file:read("*a")
  return file and file:close() and bytes or nil
end

---<C-c> or a full disk cuts :write short, and Neovim keeps no backup with 'nowritebackup', nor
---under 'backupskip'. Lua's own I/O cannot be interrupted.
---@param path string
---@param old? string
local function put_back(path, old)
  if not old then
    os.remove(path)
  elseif M.bytes_of(path) ~= old then
    local file = assert(io.open(path, "wb"))
    file:write(old)
    file:close()
  end
end

---@param buf integer
---@param path string
---@param target? string where to write, if not to the buffer's own file
---@param with_edits? boolean The user's unsaved edits go along, so undo must ask about the file.
---@return any? err
local function save(buf, path, target, with_edits)
  local fix = vim.bo[buf].fixendofline
  vim.bo[buf].fixendofline, vim.b[buf].reprise_agent_writes = false, not with_edits
  local old = M.bytes_of(path)
  local saved, err = pcall(buffers.command, buf, "write!", target)
  if not saved and (target or vim.bo[buf].modified) then
    put_back(path, old)
  end
  vim.bo[buf].fixendofline, vim.b[buf].reprise_agent_writes = fix, nil
  if not saved and not target and not vim.bo[buf].modified then
    -- The file is saved: one of the user's autocommands failed afterwards.
    return vim.notify(("reprise: after saving %s: %s"):format(path, err), vim.log.levels.WARN)
  end
  return not saved and err or nil
end

---@param buf integer
---@param path string
---@param text string
local function write_through(buf, path, text)
  if vim.bo[buf].readonly or not vim.bo[buf].modifiable then
    fail_to_write(path, "its buffer is read-only")
  end
  local lines, format = edit.prepare(buf, path, text)
  create_folders(path)
  local restore = edit.restorer(buf)
  local was_modified = vim.bo[buf].modified
  local edited, err = pcall(function() -- <C-c> can land anywhere in here
    edit.end_undo_step(buf)
    edit.replace(buf, lines)
    edit.set_format(buf, format)
    vim.bo[buf].modified = true -- so that `save` can tell whether the file was written
  end)
  if edited then
    err = save(buf, path, nil, was_modified)
  end
  pcall(edit.end_undo_step, buf)
  if err then
    restore()
    fail_to_write(path, err)
  end
end

---@param path string
---@param exists boolean
---@param text string
local function write_unloaded(path, exists, text)
  buffers.with_copy(exists and path or nil, nil, function(copy)
    local lines, format = edit.prepare(copy, path, text)
    vim.api.nvim_buf_set_lines(copy, 0, -1, false, lines)
    edit.set_format(copy, format)
    create_folders(path)
    local err = save(copy, path, path)
    if err then
      fail_to_write(path, err)
    end
  end)
end

---Save `text` as the file, in the file's own format. Raises if that fails, with nothing changed.
---@param path string absolute
---@param text string
---@param seen reprise.files.Version the last that the agent has read or written
---@return reprise.files.Version? unseen the user's work that stopped the write
---@return reprise.files.Version? written
function M.write(path, text, seen)
  check_size(path, #text)
  local exists = check_file(path)
  if exists and not vim.uv.fs_access(path, "W") then
    fail_to_write(path, "the file is read-only")
  end
  local buf = buffers.find(path)
  if seen.digest or (buf and vim.bo[buf].modified) then
    local file = M.read(path)
    if file and versions.would_lose_work(file.version, seen, text) then
      return file.version
    end
  end
  if buf and not vim.bo[buf].modified then
    reload.buffer(buf)
  end
  if buf then
    write_through(buf, path, text)
  else
    write_unloaded(path, exists, text)
  end
  -- The file is written, so <C-c> must not make it a failure.
  local known, written = pcall(versions.of, path, buf, text)
  return nil, known and written or seen
end

M.reload_changed = reload.all

return M
