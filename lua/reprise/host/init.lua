-- Starts the Python host, and carries intents to it and events from it. Nothing here waits.
local config = require("reprise.config")
local environment = require("reprise.host.environment")
local hooks = require("reprise.hooks")
local layout = require("reprise.python.layout")
local notify = require("reprise.notify")
local python = require("reprise.python")

local M = {}

---A host that dies sooner than this after an automatic restart waits for the user instead.
local STABLE_MS = 3000
local STDERR_BYTES = 2000
---Imports make little garbage, so collecting is off until editor/plugin.py has done its own.
---Left alone, Python would wait for its threads, however busy, before it cleans up.
local PROGRAM = [[
import gc; gc.disable()
import atexit, pynvim, sys
plugin = None
try: pynvim.start_host()
except (EOFError, ConnectionError): plugin = sys.modules.get("reprise_nvim.editor.plugin")
except Exception as error: print(error, file=sys.stderr, flush=True)
try: plugin and plugin.outlive_neovim()
finally: atexit._run_exitfuncs()]]

---@alias reprise.OnResult fun(result: any)
---@alias reprise.OnFailure fun(message: string, crashed?: boolean)

---@class reprise.Host
---@field unsent string[] Intents that wait for the process.
---@field waiting table<integer, { [1]: reprise.OnResult?, [2]: reprise.OnFailure? }>
---@field data_dir string
---@field stderr string
---@field channel? integer
---@field python? string
---@field answered? boolean
---@field variables? table<string, string> The environment, as it was last sent.

---@type reprise.Host?
local host
local last_request, last_restart, started_before = 0, -math.huge, false
local inbox, inbox_read = {}, 0
---The last host never came up. Only a command tries again: typing must not, or each pause in it
---would bring another install and another error. A new host is sent the typed text anyway.
local failed_to_start = false
local IN_PASSING = { typing = true, unsent = true, resize = true, colours = true }
---The other intents say where Neovim stands, with its folder and its environment.
local NEED_NO_AGENT = {
  buffers_changed = true,
  configure = true,
  reply = true,
  drawn = true,
  redraw = true,
  unsent = true,
  forget = true,
  resize = true,
  colours = true,
}

---@param dead reprise.Host
---@param message string
---@param crashed? boolean It may have done some of what it was asked.
local function give_up(dead, message, crashed)
  host, failed_to_start = nil, not crashed
  notify.error(message)
  for _, callbacks in vim.spairs(dead.waiting) do
    if callbacks[2] then
      callbacks[2]("", crashed)
    end
  end
  hooks.host_event("host_lost")
end

---@param dead reprise.Host
---@param code integer
local function on_exit(dead, code)
  if vim.v.exiting ~= vim.NIL then
    return
  end
  local killed = code > 128
  local crashed = dead.answered or killed
  local restart = crashed and vim.uv.now() - last_restart > STABLE_MS
  local how = (killed and "was killed by signal %d" or "ended with code %d"):format(code % 128)
  local remedy = restart and "Starting it again."
    or "The next command starts it again; :checkhealth reprise may say why."
  give_up(dead, vim.trim(("the Python host %s. %s\n%s"):format(how, remedy, dead.stderr)), crashed)
  if restart then
    last_restart = vim.uv.now()
    M.start()
  end
end

---@param to reprise.Host
---@param packed string
local function deliver(to, packed)
  if to.channel then
    -- This fails only if the process has just died, which on_exit is about to report.
    pcall(vim.rpcnotify, to.channel, "reprise_intent", packed)
  else
    table.insert(to.unsent, packed)
  end
end

---@param new reprise.Host
---@param interpreter string
local function spawn(new, interpreter)
  local cmd = { interpreter, "-I", "-c", PROGRAM, layout.package_dir }
  local ok, channel = pcall(vim.fn.jobstart, cmd, {
    rpc = true,
    detach = true,
    on_stderr = function(_, lines)
      new.stderr = (new.stderr .. table.concat(lines, "\n")):sub(-STDERR_BYTES)
    end,
    on_exit = function(_, code)
      on_exit(new, code)
    end,
  })
  if not ok or channel <= 0 then
    return give_up(new, ("%s could not be started. See :checkhealth reprise."):format(interpreter))
  end
  new.channel, new.python = channel, interpreter
  M.reconfigure()
  for _, packed in ipairs(new.unsent) do
    deliver(new, packed)
  end
  new.unsent = {}
end

---@return reprise.Host
function M.start()
  if host then
    return host
  end
  local new = { unsent = {}, waiting = {}, data_dir = config.data_dir(), stderr = "" }
  host = new
  if started_before then
    hooks.host_event("host_restarted")
  end
  started_before = true
  python.find(function(interpreter, failure)
    if interpreter then
      return spawn(new, interpreter)
    end
    vim.schedule(function() -- after the request that started us has been filed
      give_up(new, failure --[[@as string]])
    end)
  end)
  return new
end

---Tells a running host the options in force.
function M.reconfigure()
  if not (host and host.python) then
    return
  end
  local options = config.for_host(host.python)
  if options.data_dir ~= host.data_dir then
    notify.warn("the new `data_dir` counts from the next start of Neovim")
    options.data_dir = host.data_dir
  end
  M.ask.configure({ options = options })
end

---A session's intents take effect in the order sent. A failure is shown unless `on_failure` takes
---it; an empty message means that the host was lost, which has been shown already.
---@param name string A function of editor/intents/.
---@param arguments? table
---@param on_result? reprise.OnResult
---@param on_failure? reprise.OnFailure
function M.request(name, arguments, on_result, on_failure)
  if not host and failed_to_start and IN_PASSING[name] then
    return
  end
  local to, id = M.start(), 0
  if on_result or on_failure then
    last_request = last_request + 1
    id, to.waiting[last_request] = last_request, { on_result, on_failure }
  end
  local message = { name, arguments or {}, id }
  if not NEED_NO_AGENT[name] then
    message[4] = vim.fn.getcwd()
    to.variables, message[5] = environment.since(to.variables)
  end
  deliver(to, vim.mpack.encode(message))
end

---`ask.send(arguments, ...)` is `request("send", arguments, ...)`, with the types of the contract.
---@type reprise.Intents
M.ask = vim.defaulttable(function(name)
  return function(...)
    M.request(name, ...)
  end
end)

---Shows a failure that `on_failure` was given.
---@param message string
function M.report(message)
  if message ~= "" then
    notify.error(message)
  end
end

---@param from reprise.Host
---@param name string
---@param event table
local function handle(from, name, event)
  for field, value in pairs(event) do
    if value == vim.NIL then
      event[field] = nil
    end
  end
  if name == "reply" then
    local on_result, on_failure = unpack(from.waiting[event.id] or {}, 1, 2)
    from.waiting[event.id] = nil
    if event.error then
      (on_failure or M.report)(event.error)
    elseif on_result then
      on_result(event.result)
    end
  else
    hooks.host_event(name, event)
  end
end

---Called by the host. A handler that opens a dialog lets the next call in, so both drain one queue.
---@param packed string
function M.receive(packed)
  local from = host
  if not from then
    return
  end
  from.answered = true
  vim.list_extend(inbox, vim.mpack.decode(packed))
  while inbox_read < #inbox do
    inbox_read = inbox_read + 1
    local ok, trace = xpcall(handle, debug.traceback, from, unpack(inbox[inbox_read]))
    if not ok and not tostring(trace):find("^Keyboard interrupt") then -- <C-c> in a dialog
      notify.error("Internal error; please report it.\nTraceback: " .. trace)
    end
  end
  inbox, inbox_read = {}, 0
end

---@return string
function M.data_dir()
  return host and host.data_dir or config.data_dir()
end

---@return integer? pid
function M.pid()
  local ok, pid = pcall(vim.fn.jobpid, host and host.channel or 0)
  return ok and pid or nil
end

return M
