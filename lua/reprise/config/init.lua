-- The options in force. setup() calls add up, and a wrong option is named and left out.
local hooks = require("reprise.hooks")
local layout = require("reprise.python.layout")
local notify = require("reprise.notify")
local schema = require("reprise.config.schema")

local M = {}

---The first of these that is installed is the default agent.
local PREFERRED = { "codex", "claude", "gemini", "opencode", "kimi", "qwen", "copilot" }

---What the user has set, without the defaults.
local chosen = {}

---@type reprise.Options
M.options = schema.defaults()

---@type string[] What was wrong in the last setup() call.
M.problems = {}

---@param python? string The interpreter that runs the demo agent.
---@return table<string, reprise.Agent> agents Those that need no configuration.
local function presets(python)
  local demo = layout.package_dir .. "/demo/__main__.py"
  return {
    codex = { cmd = { "codex-acp" }, install = "npm install -g @agentclientprotocol/codex-acp" },
    claude = {
      cmd = { "claude-agent-acp" },
      install = "npm install -g @agentclientprotocol/claude-agent-acp",
    },
    gemini = { cmd = { "gemini", "--acp" }, install = "npm install -g @google/gemini-cli" },
    opencode = { cmd = { "opencode", "acp" }, install = "npm install -g opencode-ai" },
    kimi = { cmd = { "kimi", "acp" }, install = "npm install -g @moonshot-ai/kimi-code" },
    qwen = { cmd = { "qwen", "--acp" }, install = "npm install -g @qwen-code/qwen-code" },
    copilot = { cmd = { "copilot", "--acp" }, install = "npm install -g @github/copilot" },
    demo = { cmd = { python or "python3", "-I", demo, M.data_dir() .. "/demo" } },
  }
end

---@param options? table
function M.set(options)
  local valid, problems = schema.check(options or {})
  chosen = vim.tbl_deep_extend("force", chosen, valid or {})
  for name, agent in pairs(chosen.agents or {}) do
    if agent and not agent.cmd and not presets()[name] then
      chosen.agents[name] = nil
      table.insert(problems, ("option `agents.%s.cmd` is missing"):format(name))
    end
  end
  M.options = vim.tbl_deep_extend("force", schema.defaults(), chosen)
  if M.options.agent and not M.agents()[M.options.agent] then
    table.insert(problems, "option `agent`: " .. M.unknown_agent(M.options.agent))
  end
  M.problems = problems
  if #problems > 0 then
    notify.error(table.concat(problems, "\n"))
  end
end

---@param path string
---@return string
local function absolute(path)
  return vim.fs.abspath(vim.fs.normalize(path, { expand_env = false }))
end

---@return string
function M.data_dir()
  return absolute(M.options.data_dir)
end

---The user's agents, merged over the presets.
---@param python? string The interpreter that runs the demo agent.
---@return table<string, reprise.Agent>
function M.agents(python)
  local agents = presets(python)
  for name, agent in pairs(M.options.agents) do
    agents[name] = agent and vim.tbl_extend("force", agents[name] or {}, agent) or nil
  end
  return agents
end

---@param agent reprise.Agent
---@return boolean
local function is_installed(agent)
  return vim.fn.executable(agent.cmd[1]) == 1
end

---@return string[] names Those that are installed come first.
function M.agent_names()
  local installed, absent = {}, {}
  for name, agent in vim.spairs(M.agents()) do
    table.insert((name == "demo" or is_installed(agent)) and installed or absent, name)
  end
  return vim.list_extend(installed, absent)
end

---@param name string
---@return string message
function M.unknown_agent(name)
  return ("no agent is named %s. There are: %s"):format(name, table.concat(M.agent_names(), ", "))
end

---@return string
function M.default_agent()
  local agents = M.agents()
  return agents[M.options.agent] and M.options.agent
    or vim.iter(PREFERRED):find(function(name)
      return agents[name] and is_installed(agents[name])
    end)
    or "demo"
end

---@param values? table<string, string>
---@return { name: string, value: string }[]
local function named_values(values)
  local list = {}
  for name, value in vim.spairs(values or {}) do
    table.insert(list, { name = name, value = value })
  end
  return list
end

---@param agent reprise.Agent
---@return table[] servers As ACP describes them.
local function mcp_servers(agent)
  local list = {}
  local servers = vim.tbl_extend("force", M.options.mcp_servers, agent.mcp_servers or {})
  for name, server in vim.spairs(servers) do
    table.insert(list, server.url and {
      name = name,
      type = server.type or "http",
      url = server.url,
      headers = named_values(server.headers),
    } or {
      name = name,
      command = server.cmd[1],
      args = vim.list_slice(server.cmd, 2),
      env = named_values(server.env),
    })
  end
  return list
end

---@param python string
---@return table config As sessions/config.py reads it.
function M.for_host(python)
  local agents, listed = vim.empty_dict(), { M.default_agent() }
  for name, agent in pairs(M.agents(python)) do
    local folders = { M.options.additional_directories, agent.additional_directories or {} }
    agents[name] = {
      cmd = agent.cmd,
      history = agent.history or name,
      install = agent.install,
      env = next(agent.env or {}) and agent.env,
      options = next(agent.options or {}) and agent.options,
      mcp_servers = mcp_servers(agent),
      additional_directories = vim.iter(folders):flatten():map(absolute):totable(),
    }
    if M.options.agents[name] then
      table.insert(listed, name)
    end
  end
  return {
    data_dir = M.data_dir(),
    agents = agents,
    listed = listed,
    recall = M.options.recall,
    timeouts = M.options.timeouts,
    markdown = M.options.markdown,
    on_quit = M.options.on_quit,
    detached = M.options.detached,
    checkpoints = M.options.checkpoints,
    worktree_setup = M.options.worktrees.setup,
  }
end

for _, call in ipairs(hooks.early_setups) do
  M.set(call.options)
end

return M
