-- Finds the files and folders that a prompt names as `@path`.

local buffers = require("reprise.files.buffers")
local items = require("reprise.context.items")

local M = {}

local LONGEST_PATH, MOST_ENDINGS = 1024, 16

---Whether the "@" at `at` can start a mention. One inside an address cannot.
---@param line string
---@param at integer
---@return boolean
function M.starts_at(line, at)
  return at == 1 or not line:find("^[%w_./@-]", at - 1)
end

---@param text string
---@param pattern string
---@return fun(): integer?
local function positions(text, pattern)
  return text:gmatch("()" .. pattern) --[[@as fun(): integer?]]
end

---A path may hold spaces and punctuation, so only the disk can tell where it ends.
---@param rest string what follows the "@"
---@return string[] names shortest first
local function readings(rest)
  local quoted = rest:match('^"([^"]+)"')
  if quoted or not rest:find("^%S") then
    return { quoted }
  end
  local names = {}
  -- From \226 on are the lead bytes of scripts that put no space after a word.
  for at in positions(rest .. " ", "[%s.,;:!?)%]}'\"`\226-\239]") do
    local name = rest:sub(1, at - 1)
    local before_extension = rest:find("^%.%w", at)
    if not before_extension and name:find("[^%s./~]") then
      names[#names + 1] = name:gsub("\\ ", " ")
    end
    if #names >= MOST_ENDINGS and not rest:find("^[\226-\239]", at) then
      break
    end
  end
  return names
end

---@param text string
---@param cwd string
---@return string[] paths absolute, in the order named
function M.find(text, cwd)
  local unsaved = {}
  for _, buf in ipairs(buffers.of_files()) do
    unsaved[vim.api.nvim_buf_get_name(buf)] = vim.bo[buf].modified
  end
  local paths, in_code = {}, false
  for line in text:gmatch("[^\n]+") do
    if line:find("^%s*```[^`]*$") then -- pasted code is full of decorators and annotations
      in_code = not in_code
    end
    for at in positions(in_code and "" or line, "@") do
      local names = M.starts_at(line, at) and readings(line:sub(at + 1, at + LONGEST_PATH)) or {}
      for index = #names, 1, -1 do
        local path = items.absolute(names[index], cwd)
        if unsaved[path] or vim.uv.fs_stat(path) then
          paths[#paths + 1] = path
          break
        end
      end
    end
  end
  return paths
end

return M
