-- A sent prompt is a file until the host has committed it, so it outlives Neovim and the host.
-- The next host queues the files that were left: sessions/outbox.py is the other side.
local host = require("reprise.host")

local M = {}

local PRIVATE_FOLDER, PRIVATE_FILE = tonumber("700", 8), tonumber("600", 8)

---A folder that cannot be written is the store's fault, which the host reports.
---@param path string
---@param data string
---@return boolean written
local function write(path, data)
  pcall(vim.fn.mkdir, vim.fs.dirname(path), "p", PRIVATE_FOLDER)
  local partial = path .. ".partial"
  local file = vim.uv.fs_open(partial, "w", PRIVATE_FILE)
  if not file then
    return false
  end
  local whole = vim.uv.fs_write(file, data) == #data
  vim.uv.fs_close(file)
  local written = whole and vim.uv.fs_rename(partial, path) == true
  if not written then
    vim.uv.fs_unlink(partial)
  end
  return written
end

---Puts each on the disk in turn, for a power failure, without making the editor wait.
---@param path? string
---@param ... string
local function sync(path, ...)
  local rest = { ... }
  if path then
    vim.uv.fs_open(path, "r", 0, function(_, file)
      if file then -- else the store has the prompt already
        vim.uv.fs_fsync(file, function()
          vim.uv.fs_close(file)
          sync(unpack(rest))
        end)
      end
    end)
  end
end

---@param data_dir string
---@return string name It sorts in the order made.
---@return string path
local function new_file(data_dir)
  local seconds, microseconds = vim.uv.gettimeofday()
  local unique = vim.text.hexencode(assert(vim.uv.random(8))):lower()
  local name = ("%011x%05x%s"):format(seconds, microseconds, unique)
  return name, vim.fs.joinpath(data_dir, "outbox", name .. ".prompt")
end

---For Neovim's exit, when there may be no host, or one that stops before it has read everything.
---@param typed table The arguments of the `unsent` intent.
---@return string? path Nothing if it could not be written.
function M.leave_unsent(typed)
  local _, path = new_file(host.data_dir())
  return write(path, vim.mpack.encode(typed)) and path or nil
end

---@param prompt table The arguments of the `send` intent, but for `run`.
---@param draft? table What makes the session again, while it has no row.
---@param on_kept fun()
---@param on_refused reprise.OnFailure Nothing keeps the prompt.
function M.send(prompt, draft, on_kept, on_refused)
  local run, path = new_file(host.start().data_dir)
  prompt.run = run
  local written = write(path, vim.mpack.encode(vim.tbl_extend("keep", prompt, { draft = draft })))
  if written then
    local folder = vim.fs.dirname(path)
    sync(path, folder, vim.fs.dirname(folder))
  end
  host.ask.send(prompt, function()
    vim.uv.fs_unlink(path)
    on_kept()
  end, function(message, crashed)
    if crashed and written then
      return on_kept()
    end
    vim.uv.fs_unlink(path)
    on_refused(message)
  end)
end

return M
