-- Our own virtualenv. Each install gets a new folder, and stamps it with the pins last of all.
-- So nothing needs a lock, a half-made folder is never used, and a renewal leaves alone the
-- files that a running Neovim is using.
local installer = require("reprise.python.installer")
local layout = require("reprise.python.layout")

local M = {}

local STAMP = "/reprise-pins.txt"

---@return string
local function home()
  return vim.fn.stdpath("data") .. "/reprise-python"
end

---@return string[] venvs Newest first. Each is named <time>-<pid of its maker>.
local function all_venvs()
  local venvs = {}
  for name in vim.fs.dir(home()) do
    if name:match("^%d+%-%d+$") then
      table.insert(venvs, home() .. "/" .. name)
    end
  end
  table.sort(venvs, function(a, b)
    return a > b
  end)
  return venvs
end

---@param venv string
---@return boolean
local function is_finished(venv)
  return vim.fn.filereadable(venv .. STAMP) == 1
end

---@param venv string
---@return string? python Its interpreter, if that still exists and has the present pins.
function M.python_if_current(venv)
  local python = venv .. "/bin/python"
  if is_finished(venv) and vim.fn.executable(python) == 1 then
    local pins = vim.fn.readfile(layout.pins_file)
    return vim.deep_equal(vim.fn.readfile(venv .. STAMP), pins) and python or nil
  end
end

---@return string? python, string? venv
function M.current()
  for _, venv in ipairs(all_venvs()) do
    local python = M.python_if_current(venv)
    if python then
      return python, venv
    end
  end
end

---Inside a task: like current(), but tries the environment, and disowns a damaged one.
---@return string? python
function M.working()
  for python, venv in M.current do
    if installer.check(python) then
      return python
    end
    assert(os.remove(venv .. STAMP))
  end
end

---Removes abandoned installs, and finished ones but for the newest, which may be in use.
local function prune()
  local kept_one = false
  for _, venv in ipairs(all_venvs()) do
    local maker = assert(tonumber(venv:match("%d+$")))
    if is_finished(venv) and not kept_one then
      kept_one = true
    elseif is_finished(venv) or not vim.uv.kill(maker, 0) then
      vim.fn.delete(venv, "rf")
    end
  end
end

---Inside a task.
---@param interpreters reprise.Interpreter[]
---@return string python
function M.build(interpreters)
  if not pcall(vim.fn.mkdir, home(), "p") or vim.fn.filewritable(home()) ~= 2 then
    error(("cannot write to %s. Make it writable, then run :Reprise install."):format(home()), 0)
  end
  prune()
  local seconds, microseconds = vim.uv.gettimeofday()
  local venv = ("%s/%d%06d-%d"):format(home(), seconds, microseconds, vim.uv.os_getpid())
  local pins = vim.fn.readfile(layout.pins_file)
  local failure = installer.install(venv, interpreters)

  local made_by_another_neovim = M.current()
  if failure or made_by_another_neovim then
    vim.fn.delete(venv, "rf")
    return made_by_another_neovim or error(failure, 0)
  end
  vim.fn.writefile(pins, venv .. STAMP)
  return venv .. "/bin/python"
end

return M
