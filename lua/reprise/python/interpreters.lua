-- Finds the Python interpreters on this machine, and asks each what it can do.
local layout = require("reprise.python.layout")
local task = require("reprise.python.task")

local M = {}

-- Minor versions of Python 3. The upper limit is that of the pinned ACP SDK.
M.OLDEST, M.NEWEST = 10, 15

local PROBE_SECONDS = 15

---@class reprise.Interpreter
---@field path string
---@field base string The real file behind any shim, link or virtualenv.
---@field minor integer
---@field supported boolean
---@field has_venv boolean
---@field has_dependencies boolean

-- Runs on any Python 3, so that an old one can be named. A library counts when it is from the
-- same minor release as our pin.
local PROBE = [[
import json, os, sys
from importlib.util import find_spec

def has_dependencies():
    with open(sys.argv[1]) as lines:
        pins = dict(line.split()[0].split("==") for line in lines if "==" in line)
    try:
        from importlib.metadata import version
        return all(
            version(name).split(".")[:2] == pins[name].split(".")[:2]
            for name in ("agent-client-protocol", "markdown-it-py", "msgpack", "pygments", "pynvim", "pyte")
        )
    except ImportError:
        return False

print(json.dumps({
    "base": os.path.realpath(getattr(sys, "_base_executable", sys.executable)),
    "minor": sys.version_info[1],
    "has_venv": bool(find_spec("venv") and find_spec("ensurepip")),
    "has_dependencies": has_dependencies(),
}))
]]

---@return string[] paths In order of preference.
local function candidates()
  local names = { "python3", "python" }
  if type(vim.g.python3_host_prog) == "string" then
    table.insert(names, 1, vim.fs.normalize(vim.g.python3_host_prog))
  end
  for minor = M.NEWEST, M.OLDEST, -1 do
    table.insert(names, "python3." .. minor)
  end
  local paths = {}
  for _, name in ipairs(names) do
    local path = vim.fn.exepath(name)
    if path ~= "" and not vim.list_contains(paths, path) then
      table.insert(paths, path)
    end
  end
  return paths
end

---@param path string
---@return reprise.Interpreter?
local function probe(path)
  local output = task.run({ path, "-I", "-c", PROBE, layout.pins_file }, PROBE_SECONDS)
  local ok, found = pcall(vim.json.decode, output and output:match("%b{}%s*$") or "")
  if ok then
    found.path = path
    found.supported = M.OLDEST <= found.minor and found.minor <= M.NEWEST
    return found
  end
end

---Inside a task: every interpreter that runs, in order of preference.
---@return reprise.Interpreter[]
function M.survey()
  local found = {}
  for _, path in ipairs(candidates()) do
    found[#found + 1] = probe(path)
  end
  return found
end

---@param found reprise.Interpreter[]
---@return string? python The first that can run the host as it is.
function M.ready(found)
  for _, interpreter in ipairs(found) do
    if interpreter.supported and interpreter.has_dependencies then
      return interpreter.path
    end
  end
end

return M
