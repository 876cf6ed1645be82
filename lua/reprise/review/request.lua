-- A request whose reply changes windows or buffers, which the command-line window forbids.
local buffers = require("reprise.files.buffers")
local host = require("reprise.host")

---@param name string
---@param arguments table
---@param on_result reprise.OnResult
---@param on_failure? reprise.OnFailure
return function(name, arguments, on_result, on_failure)
  host.request(name, arguments, function(result)
    buffers.outside_cmdwin(function()
      on_result(result)
    end)
  end, on_failure)
end
