-- This checkout, with its defaults.
local M = {}

vim.opt.runtimepath:prepend(vim.env.REPRISE_DIR)

function M.setup(agent, python)
  vim.cmd.runtime("plugin/reprise.lua")
  require("reprise").setup({
    python = python,
    data_dir = vim.env.REPRISE_DATA_DIR,
    agent = "load",
    agents = { load = { cmd = agent } },
  })
end

function M.open()
  vim.cmd.Reprise()
end

function M.ready()
  local state = require("reprise").status().state
  return state == nil or state == "draft" or state == "idle" or state == "stored"
end

function M.send(text)
  require("reprise").send(text)
end

function M.history()
  local reprise = require("reprise")
  reprise.sessions({ refresh = true }, function(rows)
    vim.ui.select(rows, {
      format_item = function(row)
        return row.title
      end,
    }, function(row)
      reprise.open(row.id)
    end)
  end)
end

function M.host()
  return package.loaded["reprise.host"] and require("reprise.host").pid()
end

return M
