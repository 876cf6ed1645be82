-- Which files lie in a worktree, and which in the folder that it was made from.
local host = require("reprise.host")

local M = {}

M.NAMED = 3

---@param path string
---@return string path With the links resolved in as much of it as exists.
local function real(path)
  local parent = vim.fs.dirname(path)
  return vim.uv.fs_realpath(path)
    or parent ~= path and vim.fs.joinpath(real(parent), vim.fs.basename(path))
    or path
end

---@param folder string A real path.
---@param path string
---@return string? below Empty for the folder itself, and nothing if the path lies outside it.
function M.below(folder, path)
  if vim.startswith(path, "/") then
    path = real(path) .. "/"
    return vim.startswith(path, folder .. "/") and path:sub(#folder + 2, -2) or nil
  end
end

---@return string folder The one that holds them all.
function M.home()
  return vim.fs.joinpath(real(host.data_dir()), "worktrees")
end

---@param folder string
---@return string? name Of the worktree that holds the folder, or once did.
function M.name_at(folder)
  local below = folder:find("/worktrees/", 1, true) and M.below(M.home(), folder)
  return below and below:match("^[^/]+") or nil
end

---@param folder string
---@return integer[]
function M.buffers_under(folder)
  return vim.tbl_filter(function(buf)
    return vim.bo[buf].buftype == "" and M.below(folder, vim.api.nvim_buf_get_name(buf)) ~= nil
  end, vim.api.nvim_list_bufs())
end

---@param names string[]
---@return string
function M.a_few(names)
  local more = #names > M.NAMED and (" and %d more"):format(#names - M.NAMED) or ""
  return table.concat(names, ", ", 1, math.min(#names, M.NAMED)) .. more
end

---@param folder string
---@return string? names Of its files that have unsaved edits, if any do.
function M.unsaved_under(folder)
  local names = {}
  for _, buf in ipairs(M.buffers_under(folder)) do
    if vim.bo[buf].modified then
      table.insert(names, M.below(folder, vim.api.nvim_buf_get_name(buf)))
    end
  end
  return names[1] and M.a_few(names)
end

return M
