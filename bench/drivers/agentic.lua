-- agentic.nvim with its defaults. Needs $AGENTIC_DIR.
local M = {}

vim.opt.runtimepath:prepend(vim.env.AGENTIC_DIR)

local function session()
  return require("agentic.session_registry").sessions[vim.api.nvim_get_current_tabpage()]
end

function M.setup(agent)
  require("agentic").setup({
    provider = "load",
    acp_providers = {
      load = { name = "Load", command = agent[1], args = vim.list_slice(agent, 2) },
    },
  })
end

function M.open()
  require("agentic").open()
end

function M.ready()
  return session() and session().session_id ~= nil
end

function M.send(text)
  local widget = session().widget
  vim.api.nvim_buf_set_lines(widget.buf_nrs.input, 0, -1, false, { text })
  widget:_submit_input()
end

function M.history()
  require("agentic").restore_session()
end

return M
