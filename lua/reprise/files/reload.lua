-- Brings buffers up to date with files that an agent changed itself, with never a dialog.

local buffers = require("reprise.files.buffers")

local M = {}

---@param buf integer
---@param message string with a place for the file's name
local function warn(buf, message)
  local name = vim.fn.fnamemodify(vim.api.nvim_buf_get_name(buf), ":~:.")
  require("reprise.notify").aside(message:format(name))
end

---Whether the file did not exist when the buffer was opened. Once it does, :checktime always asks
---(W13), and only :file tells beforehand.
---@param buf integer
---@return boolean
local function began_without_file(buf)
  local info = vim.api.nvim_buf_call(buf, function()
    return vim.fn.execute("file!")
  end)
  return info:match('[^"]*$'):find(vim.fn.gettext("[New]"), 1, true) ~= nil
end

---Let Neovim compare the buffer with its file, and reload it if it is clean.
---@param buf integer
---@return string? reason `v:fcs_reason`, if the file has changed
local function check_time(buf)
  local reason
  local listener = vim.api.nvim_create_autocmd("FileChangedShell", {
    pattern = ("<buffer=%d>"):format(buf),
    callback = function()
      reason = vim.v.fcs_reason
      -- "edit" detects the format anew, which could undo the user's `++enc`.
      local encoding = vim.bo[buf].fileencoding
      local choice = (encoding == "" or encoding == "utf-8") and "edit" or "reload"
      vim.v.fcs_choice = (reason == "deleted" or reason == "conflict") and "" or choice
    end,
  })
  local autoread = vim.bo[buf].autoread -- nil while it follows the global value
  vim.bo[buf].autoread = false -- it would bypass the listener
  local ok, err = pcall(vim.api.nvim_command, "silent checktime " .. buf)
  vim.bo[buf].autoread = autoread
  vim.api.nvim_del_autocmd(listener)
  if not ok then
    error(err, 0)
  end
  return reason
end

---@param buf integer
local function refresh(buf)
  local stat = vim.uv.fs_stat(vim.api.nvim_buf_get_name(buf))
  local stamp = stat and ("%d.%d:%d"):format(stat.mtime.sec, stat.mtime.nsec, stat.size)
  local reason
  if stat and began_without_file(buf) then
    reason = "created"
  else
    reason = check_time(buf)
  end
  local variables = vim.b[buf]
  local known_deleted = variables.reprise_deleted -- Neovim reports that at every check
  variables.reprise_deleted = reason == "deleted" or nil
  if reason == "deleted" then
    if not known_deleted then
      warn(buf, "%s was deleted. Its buffer is kept.")
    end
  elseif vim.bo[buf].modified then
    if reason and variables.reprise_unloaded_change ~= stamp then
      variables.reprise_unloaded_change = stamp
      warn(buf, "%s changed on disk. Your unsaved edits are kept; :edit! loads the new text.")
    end
  elseif reason == "created" or (stamp and variables.reprise_unloaded_change == stamp) then
    variables.reprise_unloaded_change = nil -- the edits that held it back have been undone
    buffers.command(buf, "edit!")
  end
end

---@param buf integer
function M.buffer(buf)
  buffers.outside_cmdwin(function()
    if not vim.api.nvim_buf_is_loaded(buf) then
      return
    end
    local ok, err = pcall(buffers.with_options, { undoreload = -1 }, refresh, buf)
    if not ok then
      vim.notify("reprise: while reloading a buffer: " .. tostring(err), vim.log.levels.WARN)
    end
  end)
end

---Reload the clean buffers whose files changed. Keep modified ones, and warn once for each change.
function M.all()
  for _, buf in ipairs(buffers.of_files()) do
    M.buffer(buf)
  end
end

return M
