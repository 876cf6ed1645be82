-- The start of a session's id, as the `reprise` command prints it.
local host = require("reprise.host")
local notify = require("reprise.notify")

local M = {}

local WHOLE, PATIENCE_MS = 32, 10000

---For a start this waits, or a `send()` that follows `open()` would go to the wrong session.
---@param id string
---@return string? whole Nothing if the user was told why not. An unknown id comes back as it is.
function M.whole(id)
  if #id >= WHOLE or not id:find("^%x+$") then
    return id
  end
  local found ---@type string[]|false|nil
  host.ask.ids_starting_with({ start = id:lower() }, function(ids)
    found = ids
  end, function(message)
    host.report(message)
    found = false
  end)
  vim.wait(PATIENCE_MS, function()
    return found ~= nil
  end, 2)
  if found and not found[2] then
    return found[1] or id
  elseif found then
    notify.error(("several sessions have an id that starts with %s. Give more of it"):format(id))
  elseif found == nil then
    notify.error(("the history did not say in time which session %s is"):format(id))
  end
end

return M
