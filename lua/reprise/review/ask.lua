-- `host.ask` for replies that change windows or buffers, which the command-line window forbids.
local buffers = require("reprise.files.buffers")
local host = require("reprise.host")

---@type reprise.Intents
local ask = vim.defaulttable(function(name)
  return function(arguments, on_result, on_failure)
    host.request(name, arguments, function(result)
      buffers.outside_cmdwin(function()
        on_result(result)
      end)
    end, on_failure)
  end
end)

return ask
