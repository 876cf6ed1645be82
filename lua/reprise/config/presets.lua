-- The agents that need no configuration.
local M = {}

---The first of these that is installed is the default agent.
M.preferred = { "codex", "claude", "gemini", "opencode" }

---@param name string
---@return boolean
function M.has(name)
  return name == "demo" or vim.list_contains(M.preferred, name)
end

---@param python string
---@param data_dir string
---@return table<string, reprise.Agent>
function M.agents(python, data_dir)
  local demo = require("reprise.python.layout").package_dir .. "/demo/__main__.py"
  return {
    codex = { cmd = { "codex-acp" }, install = "npm install -g @agentclientprotocol/codex-acp" },
    claude = {
      cmd = { "claude-agent-acp" },
      install = "npm install -g @agentclientprotocol/claude-agent-acp",
    },
    gemini = { cmd = { "gemini", "--acp" }, install = "npm install -g @google/gemini-cli" },
    opencode = { cmd = { "opencode", "acp" }, install = "npm install -g opencode-ai" },
    demo = { cmd = { python, "-I", demo, data_dir .. "/demo" } },
  }
end

return M
