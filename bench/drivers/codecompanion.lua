-- CodeCompanion.nvim with its defaults. Needs $CODECOMPANION_DIR and $PLENARY_DIR.
local M = {}

vim.opt.runtimepath:prepend(vim.env.PLENARY_DIR)
vim.opt.runtimepath:prepend(vim.env.CODECOMPANION_DIR)

local function chat()
  return require("codecompanion").last_chat()
end

function M.setup(agent)
  vim.cmd.runtime("plugin/codecompanion.lua")
  local function adapter()
    -- The Goose preset is a plain stdio adapter with no authentication.
    return require("codecompanion.adapters").extend("goose", {
      name = "load",
      formatted_name = "Load",
      commands = { default = agent },
    })
  end
  require("codecompanion").setup({
    adapters = { acp = { load = adapter } },
    interactions = {
      chat = { adapter = "load" },
      -- Unused here; set so that nothing is left pointing at a hosted service.
      background = { adapter = "load" },
      cmd = { adapter = "load" },
      inline = { adapter = "load" },
    },
  })
end

function M.open()
  vim.cmd.CodeCompanionChat()
end

function M.ready()
  local connection = chat() and chat().acp_connection
  return connection and connection:is_connected()
end

function M.send(text)
  vim.api.nvim_buf_set_lines(chat().bufnr, -2, -1, false, { text })
  chat():submit()
end

function M.history()
  local config = require("codecompanion.config").interactions.chat.slash_commands.resume
  require("codecompanion.interactions.chat.slash_commands").run(
    { label = "/resume", config = config },
    chat()
  )
end

return M
