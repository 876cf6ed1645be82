-- Tells whether a file holds work of the user's that an agent has not read.

local buffers = require("reprise.files.buffers")

local M = {}

---@class reprise.files.Version
---@field digest? string Of the text. Without it, the agent has never read the file through us.
---@field saves? integer Changes when Neovim saves the file.
---@field edits? string Names the unsaved edits, if there are any, among all Neovims.
---@field encoding? string The file's, for a host that is left with no editor.

---@type table<string, integer> By real path, for the files that an agent has asked about.
local saves = {}

---Also counts saves that fire no event, as an autosave from an autocommand does.
---@param buf? integer
---@return integer
local function saves_of(buf)
  return buf and vim.fn.undotree(buf).save_last or 0
end

vim.api.nvim_create_autocmd({ "BufWritePost", "FileWritePost", "FileAppendPost", "BufUnload" }, {
  group = vim.api.nvim_create_augroup("reprise.files.versions", {}),
  callback = function(event)
    local path = buffers.resolved(event.match)
    if saves[path] then
      saves[path] = saves[path] + (event.event == "BufUnload" and saves_of(event.buf) or 1)
    end
  end,
})

---@param path string
---@return string key
function M.watch(path)
  path = buffers.resolved(path)
  saves[path] = saves[path] or 0
  return path
end

---Line ends do not count: a file keeps its own, whatever the agent sends.
---@param text string
---@return string
local function digest(text)
  text = text:gsub("\r\n", "\n"):gsub("%z", "\1")
  return vim.fn.sha256(text:sub(-1) == "\n" and text or text .. "\n")
end

---@param path string
---@param buf? integer
---@param text string what the file, or its modified buffer, holds
---@param encoding? string
---@return reprise.files.Version
function M.of(path, buf, text, encoding)
  local tick = buf and vim.bo[buf].modified and vim.api.nvim_buf_get_changedtick(buf)
  return {
    digest = digest(text),
    saves = saves[M.watch(path)] + saves_of(buf),
    edits = tick and ("%d:%d:%d"):format(vim.uv.os_getpid(), buf, tick) or nil,
    encoding = encoding or buf and vim.bo[buf].fileencoding,
  }
end

---A change on disk with no save from Neovim is taken for the agent's own.
---@param now reprise.files.Version
---@param seen reprise.files.Version
---@param text string what the agent wants to write
---@return boolean
function M.would_lose_work(now, seen, text)
  if now.edits then
    return now.edits ~= seen.edits
  end
  return now.saves ~= (seen.saves or 0) and now.digest ~= seen.digest and now.digest ~= digest(text)
end

return M
