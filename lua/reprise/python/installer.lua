-- Makes a virtualenv with the pinned packages, by uv or by venv and pip, and explains failures.
local hooks = require("reprise.hooks")
local interpreters = require("reprise.python.interpreters")
local layout = require("reprise.python.layout")
local notify = require("reprise.notify")
local task = require("reprise.python.task")
local text = require("reprise.text")

local M = {}

local STEP_SECONDS = 600
local COMPLAINT_LINES = 4
local NEEDED = ("Python 3.%d to 3.%d"):format(interpreters.OLDEST, interpreters.NEWEST)
local THEN_RETRY = ", then run :Reprise install."

---@class reprise.InstallStep
---@field doing string
---@field command string[]
---@field failure string What went wrong, and the fix.

local CHECK = [[
import acp, markdown_it, msgpack, platform, pygments, pynvim, pyte, sqlite3
from importlib.metadata import version

sqlite3.connect(":memory:").execute("CREATE VIRTUAL TABLE words USING fts5(text)")
print("Python", platform.python_version(), "with SQLite", sqlite3.sqlite_version)
print(", ".join(n + " " + version(n) for n in ("agent-client-protocol", "msgpack", "pynvim")))
]]

---@param message string Cut to fit, since one that wraps would wait for a key.
function M.say(message)
  notify.info(text.cut(message, math.max(20, vim.v.echospace - #"reprise: ")))
end

---@param python string
---@return string[]
local function check_command(python)
  return { python, "-I", "-c", CHECK }
end

---Inside a task: tries whether the interpreter has all that the host needs.
---@param python string
---@return string? versions Nil if it has not.
---@return string complaint
function M.check(python)
  return task.run(check_command(python), STEP_SECONDS)
end

---@param venv string
---@param found reprise.Interpreter[]
---@return string[]? create, string[]|string fill_or_failure
local function commands(venv, found)
  local python = venv .. "/bin/python"
  local supported = vim.tbl_filter(function(interpreter)
    return interpreter.supported
  end, found)

  if vim.fn.executable("uv") == 1 then
    local uv = vim.fn.exepath("uv")
    -- Given only a range, uv finds or fetches a Python by itself.
    local range = (">=3.%d,<3.%d"):format(interpreters.OLDEST, interpreters.NEWEST + 1)
    local create = { uv, "venv", "--python", supported[1] and supported[1].base or range, venv }
    return create, { uv, "pip", "install", "--compile-bytecode", "--python", python }
  end
  for _, interpreter in ipairs(supported) do
    if interpreter.has_venv then
      local fill =
        { python, "-I", "-m", "pip", "install", "--no-user", "--no-input", "--retries=2" }
      return { interpreter.base, "-I", "-m", "venv", venv }, fill
    end
  end
  if supported[1] then
    local message = "%s has no venv module. Install it (apt install python3.%d-venv) or uv"
    return nil, message:format(supported[1].path, supported[1].minor)
  end
  local problem = found[1] and ("%s is Python 3.%d"):format(found[1].path, found[1].minor)
  return nil, ("%s. Install %s or uv"):format(problem or "no Python was found on PATH", NEEDED)
end

---@param found reprise.Interpreter[]
---@return string? failure Why an install could not even begin.
function M.obstacle(found)
  local create, failure = commands("", found)
  return not create and failure .. THEN_RETRY or nil
end

---Inside a task.
---@param venv string A folder that does not exist yet.
---@param found reprise.Interpreter[]
---@return string? failure
function M.install(venv, found)
  local create, fill = commands(venv, found)
  if not create then
    return fill .. THEN_RETRY
  end
  ---@cast fill string[]

  ---@type reprise.InstallStep[]
  local steps = {
    {
      doing = "creating an environment",
      command = create,
      failure = "could not create a Python environment. Install " .. NEEDED .. " with venv",
    },
    {
      doing = "downloading packages",
      command = vim.list_extend(fill, { "--quiet", "--requirement", layout.pins_file }),
      failure = "could not install the Python packages. Check the network and any proxy",
    },
    {
      doing = "checking packages",
      command = check_command(venv .. "/bin/python"),
      failure = "the new Python environment does not work. Put another Python first on PATH",
    },
  }
  for number, step in ipairs(steps) do
    local progress = ("setting up Python %d/%d"):format(number, #steps)
    hooks.install_step(progress) -- Insert mode hides messages, so the winbar shows it too
    M.say(progress .. ": " .. step.doing)
    local output, complaint = task.run(step.command, STEP_SECONDS)
    hooks.install_step(nil)
    if not output then
      local lines = vim.split(complaint, "\n")
      local last_lines = table.concat(lines, "\n", math.max(1, #lines - COMPLAINT_LINES + 1))
      return step.failure .. THEN_RETRY .. "\n" .. last_lines
    end
  end
end

return M
