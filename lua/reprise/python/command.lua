-- The `reprise` command. pip makes one for a wheel. For a clone we keep a script at a path that
-- stays, while the plugin's folder and its Python environment change.
local layout = require("reprise.python.layout")

local M = {}

local SCRIPT = [[
#!/bin/sh
# Written by reprise.nvim, which keeps it up to date.
python=%s
program=%s
data_dir=%s
if [ ! -x "$python" ] || [ ! -f "$program" ]; then
  echo "reprise: the plugin or its Python has moved. Run :Reprise install in Neovim." >&2
  exit 2
fi
export REPRISE_DATA_DIR="${REPRISE_DATA_DIR:-$data_dir}"
exec "$python" -I "$program" "$@"
]]

---shellescape() would follow 'shell', which need not be sh.
---@param word string
---@return string
local function quoted(word)
  return word:find("^[%w/._-]+$") and word or "'" .. word:gsub("'", [['\'']]) .. "'"
end

---@return string? path
local function of_wheel()
  local python = layout.wheel_python()
  return python and vim.fs.dirname(python) .. "/reprise"
end

---@return string
function M.path()
  return of_wheel() or vim.fn.stdpath("data") .. "/reprise-bin/reprise"
end

---Agents start a server with few variables, so a wheel's command is told any unusual folder.
---@param data_dir string
---@return string line For a shell.
function M.server_line(data_dir)
  local is_found = not of_wheel() or data_dir == vim.fs.normalize("~/.local/share/nvim/reprise")
  return quoted(M.path()) .. " mcp" .. (is_found and "" or " --data-dir " .. quoted(data_dir))
end

---@param path string
---@param script string
local function replace(path, script)
  local partial = ("%s.%d"):format(path, vim.uv.os_getpid())
  vim.fn.mkdir(vim.fs.dirname(path), "p")
  vim.fn.writefile(vim.split(script, "\n"), partial, "bS")
  assert(vim.uv.fs_chmod(partial, tonumber("755", 8)))
  assert(vim.uv.fs_rename(partial, path))
end

---@param python string
---@param data_dir? string By default it stays: a plugin manager's build has not run setup().
---@return string? failure
function M.write(python, data_dir)
  if of_wheel() then
    return nil
  end
  local path = M.path()
  local old = vim.fn.filereadable(path) == 1 and table.concat(vim.fn.readfile(path, "b"), "\n")
    or ""
  local folder = not data_dir and old:match("\ndata_dir=(.-)\nif %[")
    or quoted(data_dir or require("reprise.config").data_dir())
  local script = SCRIPT:format(quoted(python), quoted(layout.package_dir .. "/__main__.py"), folder)
  if script ~= old or vim.fn.executable(path) == 0 then
    local _, failure = pcall(replace, path, script)
    return failure
  end
end

return M
