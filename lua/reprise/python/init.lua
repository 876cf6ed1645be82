-- Chooses the interpreter that runs the host, and installs one when there is none.
local command = require("reprise.python.command")
local environment = require("reprise.python.environment")
local installer = require("reprise.python.installer")
local interpreters = require("reprise.python.interpreters")
local layout = require("reprise.python.layout")
local task = require("reprise.python.task")

local M = {}

---@alias reprise.PythonCallback fun(python: string?, failure: string?)

---The interpreter that the user or the launcher named, and where they named it.
---@return string? python, string? source
local function named()
  local option = require("reprise.config").options.python
  if option then
    return option, "the `python` option"
  end
  return vim.g.reprise_python, "g:reprise_python"
end

---@return string? python
local function bundled()
  return environment.python_if_current(layout.checkout_venv) or layout.wheel_python()
end

---The interpreter to use, if that can be told without starting a process.
---@return string? python
---@return string? failure Set when the interpreter that was named does not exist.
function M.known()
  local name, source = named()
  if not name then
    return bundled() or environment.current()
  end
  local python = vim.fn.exepath(vim.fs.normalize(name, { expand_env = false }))
  if python == "" then
    local message = "%s names %s, which is not a program. Correct it, or remove it."
    return nil, message:format(source, name)
  end
  return python
end

---@return string advice For when the interpreter in use cannot run the host.
function M.remedy()
  local _, source = named()
  if source then
    return ("Install %s into it, or remove %s."):format(layout.pins_file, source)
  elseif layout.wheel_python() then
    return "Install the reprise-nvim package again."
  elseif bundled() then
    return ("Delete %s."):format(layout.checkout_venv)
  end
  return "Run :Reprise install."
end

---@param found? reprise.Interpreter[]
local build = task.shared(function(found)
  local python = environment.working() or environment.build(found or interpreters.survey())
  installer.say("Python is ready")
  return python
end)

local search = task.shared(function()
  local found = interpreters.survey()
  return interpreters.ready(found) or task.await(build, found)
end)

---@param callback reprise.PythonCallback
---@param data_dir? string
---@return reprise.PythonCallback
local function keeping_command(callback, data_dir)
  return function(python, failure)
    callback(python, failure)
    if python then
      command.write(python, data_dir) -- :checkhealth tells of a failure
    end
  end
end

---Calls back before returning if the interpreter is known, and else later, on the main loop.
---@param callback reprise.PythonCallback
function M.find(callback)
  callback = keeping_command(callback, require("reprise.config").data_dir())
  local python, failure = M.known()
  if python or failure then
    callback(python, failure)
  else
    search(callback)
  end
end

---Builds our own environment, unless it is up to date and works, or would not be used.
---@param callback reprise.PythonCallback
function M.install(callback)
  callback = keeping_command(callback)
  if not (named() or bundled()) then
    return build(callback)
  end
  local python, failure = M.known()
  if python then
    installer.say("nothing to install: using " .. vim.fn.fnamemodify(python, ":~"))
  end
  callback(python, failure)
end

return M
