-- Finds the buffer of a file, or lends a temporary one. Neovim does all decoding and encoding.

local M = {}

---@param path string
---@return string
function M.resolved(path)
  return vim.uv.fs_realpath(path) or vim.fn.resolve(path)
end

---@return integer[] loaded buffers that stand for a file
function M.of_files()
  return vim.tbl_filter(function(buf)
    return vim.api.nvim_buf_is_loaded(buf)
      and vim.bo[buf].buftype == ""
      and vim.api.nvim_buf_get_name(buf) ~= ""
  end, vim.api.nvim_list_bufs())
end

---@param path string
---@return integer? buf the file's loaded buffer; of several, one with unsaved edits
function M.find(path)
  local wanted, found = M.resolved(path), nil
  for _, buf in ipairs(M.of_files()) do
    if
      M.resolved(vim.api.nvim_buf_get_name(buf)) == wanted and (not found or vim.bo[buf].modified)
    then
      found = buf
    end
  end
  return found
end

---@param buf integer
---@return integer bytes
function M.size(buf)
  return vim.api.nvim_buf_get_offset(buf, vim.api.nvim_buf_line_count(buf))
end

---A buffer with no lines looks like one with an empty line, but is saved as no bytes.
---@param buf integer
---@return boolean
function M.is_empty(buf)
  return M.size(buf) <= 1 and vim.api.nvim_buf_call(buf, vim.fn.wordcount).bytes == 0
end

---@param buf integer
---@return string
function M.text(buf)
  local text = table.concat(vim.api.nvim_buf_get_lines(buf, 0, -1, false), "\n")
  return vim.bo[buf].endofline and not M.is_empty(buf) and text .. "\n" or text
end

---Run an Ex command silently in a buffer.
---@param buf integer
---@param command string
---@param path? string its argument, taken literally
function M.command(buf, command, path)
  local argument = path and " " .. vim.fn.fnameescape(path) or ""
  local ok, err
  vim.api.nvim_buf_call(buf, function()
    ok, err = pcall(vim.api.nvim_command, "silent keepalt keepjumps " .. command .. argument)
  end)
  if not ok then
    error(err, 0)
  end
end

---@param options table<string, any> global options that hold while `action` runs
---@param action function called with the remaining arguments
---@return any
function M.with_options(options, action, ...)
  local before = {}
  for name, value in pairs(options) do
    before[name], vim.go[name] = vim.go[name], value
  end
  local ok, result = pcall(action, ...)
  for name, value in pairs(before) do
    vim.go[name] = value
  end
  if not ok then
    error(result, 0)
  end
  return result
end

---Another editor's swap file, a bad modeline or a failing autocommand gets one line, and the
---buffer is loaded all the same.
---@param buf integer
function M.load(buf)
  if vim.api.nvim_buf_is_loaded(buf) then
    return
  end
  local notify, name = require("reprise.notify"), vim.fs.basename(vim.api.nvim_buf_get_name(buf))
  local ok, err = pcall(M.with_options, { shortmess = vim.o.shortmess .. "A" }, vim.fn.bufload, buf)
  if not ok then
    notify.warn(("%s: %s"):format(name, tostring(err):match("E%d+:[^\n]*") or err))
  elseif vim.fn.swapname(buf):find("[^p]$") then
    notify.warn(name .. " has a swap file from another editor")
  end
end

---The command-line window forbids reloading and deleting buffers: wait for it to close.
---@param action fun()
function M.outside_cmdwin(action)
  if vim.fn.getcmdwintype() == "" then
    return action()
  end
  vim.api.nvim_create_autocmd("CmdwinLeave", {
    once = true,
    callback = vim.schedule_wrap(function()
      M.outside_cmdwin(action)
    end),
  })
end

---Call `action` with a temporary buffer that holds the file and has its format options.
---No autocommand runs, no modeline is read, and no trace stays in the buffer list.
---@param path? string nil for an empty buffer
---@param encoding? string the file's, where a buffer already knows it
---@param action fun(buf: integer): any?
---@return any
function M.with_copy(path, encoding, action)
  -- These flags would have :read and :write name a buffer after the file.
  local cpoptions = vim.go.cpoptions:gsub("[aAfFP]", "")
  return M.with_options({ eventignore = "all", cpoptions = cpoptions }, function()
    local buf = vim.api.nvim_create_buf(false, true)
    local ok, result = pcall(function()
      local options = vim.bo[buf]
      options.modifiable, options.readonly, options.undolevels = true, false, -1
      options.fileformat, options.fileencoding, options.bomb = "unix", "utf-8", false
      if path then
        local known = encoding and encoding ~= "" and encoding ~= "utf-8"
        M.command(buf, "read ++edit ++bad=keep" .. (known and " ++enc=" .. encoding or ""), path)
        vim.api.nvim_buf_set_lines(buf, 0, 1, false, {})
      end
      return action(buf)
    end)
    M.outside_cmdwin(function()
      vim.api.nvim_buf_delete(buf, { force = true })
    end)
    if not ok then
      error(result, 0)
    end
    return result
  end)
end

return M
