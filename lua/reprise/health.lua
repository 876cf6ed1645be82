-- :checkhealth reprise. It installs nothing, and every wait has a limit.
require("reprise") -- wires up the host's events
local ask = require("reprise.host").ask
local health = vim.health

local M = {}

local PATIENCE_SECONDS = 20
local NO_ANSWER = ("no answer in %d s"):format(PATIENCE_SECONDS)
local NETWORK_FILE_SYSTEMS = vim.split(
  "9p afpfs afs beegfs ceph cifs davfs drvfs glusterfs gpfs lustre nfs nfs4 rclone s3fs smb3 smbfs"
    .. " sshfs vboxsf webdav",
  " "
)

---@class reprise.Outcome
---@field result? any
---@field failure? string

---Starts the jobs together, and waits for all of them.
---@param jobs table<any, fun(done: fun(result: any, failure: string?))>
---@return table<any, reprise.Outcome>
local function await(jobs)
  local outcomes, left = {}, vim.tbl_count(jobs)
  for name, start in pairs(jobs) do
    outcomes[name] = { failure = NO_ANSWER }
    start(function(result, failure)
      outcomes[name], left = { result = result, failure = failure }, left - 1
    end)
  end
  vim.wait(PATIENCE_SECONDS * 1000, function()
    return left == 0
  end, 20)
  return outcomes
end

---@param body fun(): any Runs as a task.
---@return reprise.Outcome
local function await_task(body)
  return await({ require("reprise.python.task").shared(body) })[1]
end

---@param intent function One of `host.ask`.
---@param arguments? table
---@return fun(done: fun(result: any, failure: string?))
local function asking(intent, arguments)
  return function(done)
    intent(arguments, done, function(message)
      done(nil, message ~= "" and message or "the host ended")
    end)
  end
end

---@return boolean supported
local function check_neovim()
  health.start("Neovim")
  local version = vim.version()
  local name = ("Neovim %d.%d.%d"):format(version.major, version.minor, version.patch)
  if vim.fn.has("nvim-0.11") == 0 then
    health.error(name .. " is too old", "Install Neovim 0.11 or newer.")
    return false
  end
  health.ok(name)
  return true
end

local function check_options()
  health.start("Options")
  local problems = require("reprise.config").problems
  for _, problem in ipairs(problems) do
    health.error(problem, "Correct it in setup(). See :help reprise-options")
  end
  if #problems == 0 then
    health.ok("All are valid")
  end
end

---@return string? python The interpreter that the host would get without an install.
local function find_python()
  local python, failure = require("reprise.python").known()
  if not python and not failure then
    local interpreters = require("reprise.python.interpreters")
    local survey = await_task(interpreters.survey)
    python = survey.result and interpreters.ready(survey.result)
    failure = survey.failure and "Python gave " .. survey.failure .. ". Check those on PATH."
      or not python and require("reprise.python.installer").obstacle(survey.result)
      or nil
  end
  if failure then
    health.error(failure)
  elseif not python then
    local advice = "The first :Reprise installs them. To do it now, run :Reprise install."
    health.warn("The Python packages are not installed yet", advice)
  end
  return python
end

---@return string? python One that works.
local function check_python()
  health.start("Python")
  local python = find_python()
  if not python then
    return nil
  end
  local checked = await_task(function()
    local versions, complaint = require("reprise.python.installer").check(python)
    return versions or error(complaint:match("[^\n]*$"), 0)
  end)
  if checked.failure then
    local message = ("%s cannot run the host: %s"):format(python, checked.failure)
    health.error(message, require("reprise.python").remedy())
    return nil
  end
  health.ok(python .. "\n" .. vim.trim(checked.result))
  return python
end

---@return boolean host_works
local function check_host_and_store()
  local host = await({ asking(ask.log) })[1]
  if host.failure then
    health.error("The host does not work: " .. host.failure, {
      ":messages has its last words.",
      require("reprise.python").remedy(),
    })
    return false
  end
  health.ok("The host answers")
  local checked = await({ asking(ask.check_store) })[1]
  local store = checked.result or { failure = checked.failure }
  if store.failure then
    health.error(store.failure, {
      "Check that `data_dir` is a folder that you can write to, on a disk with room.",
      "If the file is damaged, :Reprise recover saves what is left of it.",
    })
  else
    local count = store.sessions
    health.ok(("%s holds %d session%s"):format(store.path, count, count == 1 and "" or "s"))
    if not store.checked then
      health.info("It is too large to check for damage here. :Reprise recover checks all of it.")
    end
  end
  if store.sizes then
    local sizes = {}
    for name, bytes in vim.spairs(store.sizes) do
      sizes[#sizes + 1] = bytes > 0 and ("%s %.1f MB"):format(name, bytes / 2 ^ 20) or nil
    end
    health.info("Sizes: " .. (sizes[1] and table.concat(sizes, ", ") or "nothing is stored"))
    health.info("Last backup: " .. (store.last_backup or "none yet. :Reprise backup makes one"))
  end
  return true
end

---@param folder string
---@return string? kind That of the file system which holds the folder, as `mount` names it.
local function file_system_of(folder)
  local real = vim.uv.fs_realpath(folder)
  for parent in vim.fs.parents(folder) do
    real = real or vim.uv.fs_realpath(parent)
  end
  local mounts = await_task(function()
    return (require("reprise.python.task").run({ "mount" }, 10))
  end)
  local longest, found = 0, nil
  for line in vim.gsplit(mounts.result or "", "\n") do
    local point, kind = line:match(" on (/.-) type (%S+)")
    if not point then
      point, kind = line:match(" on (/.*) %(([^,)]+)") -- macOS
    end
    if point and #point >= longest and vim.fs.relpath(point, real or folder) then
      longest, found = #point, kind
    end
  end
  return found
end

local function check_file_system()
  local folder = require("reprise.host").data_dir()
  local kind = file_system_of(folder) or ""
  if vim.list_contains(NETWORK_FILE_SYSTEMS, (kind:gsub("^fuse%.", ""))) then
    health.warn(("%s is on a network file system (%s)"):format(folder, kind), {
      "SQLite cannot share a store over a network, and using it from two machines damages it.",
      "Set `data_dir` to a folder on a local disk, and move the files there.",
    })
  end
end

---@param python string
local function check_command(python)
  health.start("The reprise command and recall")
  local command, data_dir = require("reprise.python.command"), require("reprise.host").data_dir()
  local failure = command.write(python, data_dir)
  if failure then
    return health.warn("The command cannot be written: " .. failure, "Make that folder writable.")
  end
  health.ok(command.path())
  local recall = require("reprise.config").options.recall
  local sdk = await_task(function()
    local code = "from importlib.metadata import version; assert version('mcp').startswith('2.')"
    local probe = { python, "-I", "-c", code }
    return (require("reprise.python.task").run(probe, PATIENCE_SECONDS))
  end)
  if not sdk.result then
    local report = recall and health.error or health.warn
    return report(python .. " lacks the MCP SDK for recall", require("reprise.python").remedy())
  end
  health.info(("`recall` is %s. See :help reprise-recall"):format(recall and "on" or "off"))
  local line = "%s mcp add %sreprise -- " .. command.server_line(data_dir):gsub("%%", "%%%%")
  local lines = { line:format("claude", "--scope user "), line:format("codex", "") }
  health.info("To give it to an agent's own CLI:\n" .. table.concat(lines, "\n"))
end

local function check_detaching()
  health.start("Detaching")
  local options = require("reprise.config").options
  local checked = await({ asking(ask.check_hosts) })[1]
  local found = checked.result
  if not found then
    health.warn("Neovims cannot reach each other's sessions: " .. checked.failure)
  elseif found.hosts == 0 then
    local advice = "Make it a writable folder of yours, or name another in $REPRISE_SOCKET_DIR."
    health.warn("This host has no socket in " .. found.folder, advice)
  else
    health.ok(("Hosts of this store with a socket in %s: %d"):format(found.folder, found.hosts))
  end
  for _, problem in ipairs(found and found.problems or {}) do
    health.warn(problem)
  end
  for _, each in ipairs(found and found.sessions or {}) do
    local place = each.detached and "detached" or "in a Neovim"
    local report = each.state == "unsaved" and health.warn or health.info
    local title = require("reprise.text").cut(each.title, 50)
    report(("“%s”: %s, %s, process %d"):format(title, each.state, place, each.pid))
  end
  health.info(('`on_quit` is "%s". See :help reprise-detaching'):format(options.on_quit))
  local command = options.detached.notify
  if not command then
    health.info("`detached.notify` is not set, so a request waits unannounced")
  elseif vim.fn.executable(command[1]) == 1 then
    health.ok("`detached.notify` runs " .. command[1])
  else
    health.warn("`detached.notify` cannot run " .. command[1], "Install it, or correct the option.")
  end
end

local function check_git()
  health.start("git")
  local git = await_task(function()
    local version, complaint = require("reprise.python.task").run({ "git", "--version" }, 10)
    return version or error(complaint, 0)
  end)
  if git.result then
    health.ok(vim.trim(git.result))
  else
    local problem = vim.fn.executable("git") == 0 and "it is not on PATH" or git.failure
    health.warn("Review and undo need git, but " .. problem, "Install git.")
  end
end

---@param name string
---@param agent reprise.Agent
---@return boolean absent Whether it is a preset that the user has neither installed nor chosen.
local function is_unused_preset(name, agent)
  local options = require("reprise.config").options
  return agent.install ~= nil
    and vim.fn.executable(agent.cmd[1]) == 0
    and options.agent ~= name
    and not vim.tbl_get(options.agents, name, "cmd")
end

---@param label string
---@param handshake reprise.Outcome
local function report_handshake(label, handshake)
  if handshake.failure then
    local advice = "Check its `cmd` and `env` in setup(). :Reprise log shows what it wrote."
    return health.error(("%s: %s"):format(label, handshake.failure), advice)
  end
  local name, offers = handshake.result.name, handshake.result.offers
  local line = ("%s: %s"):format(label, name ~= "" and name or "answers")
  if vim.list_contains(offers, "load") or vim.list_contains(offers, "resume") then
    health.ok(("%s (%s)"):format(line, table.concat(offers, ", ")))
  else
    local advice = "Its transcripts are kept. Continue one with :Reprise handoff."
    health.warn(line .. ", but cannot load or resume a session", advice)
  end
end

---@param host_works boolean
local function check_agents(host_works)
  health.start("Agents")
  local config = require("reprise.config")
  local agents, jobs = config.agents(), {}
  for name, agent in pairs(agents) do
    if host_works and not is_unused_preset(name, agent) then
      jobs[name] = asking(ask.handshake, { agent = name, cwd = vim.fn.getcwd() })
    end
  end
  local handshakes = await(jobs)
  for name, agent in vim.spairs(agents) do
    local label = name == config.default_agent() and name .. " (default)" or name
    if handshakes[name] then
      report_handshake(label, handshakes[name])
    elseif is_unused_preset(name, agent) then
      health.info(("%s is not installed: `%s`"):format(label, agent.install))
    else
      health.info(label .. ": not tried, since that needs the host")
    end
  end
end

local function check_clipboard()
  health.start("Pasting images")
  local commands, missing = require("reprise.context.images").clipboard_commands()
  if commands then
    health.ok("With " .. commands[1][1])
  else
    health.info(("To paste an image, install %s"):format(missing))
  end
end

function M.check()
  if not check_neovim() then
    return
  end
  check_options()
  local python = check_python()
  health.start("Host and store")
  if not python then
    health.info("Not tried, since they need Python")
  end
  local host_works = python ~= nil and check_host_and_store()
  check_file_system()
  if python then
    check_command(python)
  end
  check_git()
  if host_works then
    check_detaching()
    require("reprise.worktrees.health").report(await({ asking(ask.measure_worktrees) })[1])
  end
  check_clipboard()
  check_agents(host_works)
end

return M
