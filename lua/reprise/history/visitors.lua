-- While the live view is open, the sessions of other hosts are open here too, so that it can show
-- and answer them like any other. They go with it: a host stays for as long as anyone shows its work.
local elsewhere = require("reprise.host.elsewhere")
local host = require("reprise.host")
local registry = require("reprise.session.registry")
local switching = require("reprise.session.switching")

---@class reprise.Visitors
---@field used table<string, integer> By id, each session's `used` when it came.
local Visitors = {}
Visitors.__index = Visitors

---@return reprise.Visitors
function Visitors.new()
  return setmetatable({ used = {} }, Visitors)
end

function Visitors:invite()
  local list = elsewhere.list()
  -- The first is selected, before any has told its state.
  table.sort(list, function(a, b)
    local first, second = elsewhere.urgency(a.state) or 99, elsewhere.urgency(b.state) or 99
    return first < second or (first == second and a.id < b.id)
  end)
  for _, held in ipairs(list) do
    if not self.used[held.id] then
      local session = switching.register(held.id, held --[[@as reprise.Row]])
      session.unseen, self.used[held.id] = elsewhere.ending(held), session.used
      switching.load(session, nil, true)
    end
  end
end

---One that the user has gone to stays, and so does one whose end they have yet to see.
function Visitors:dismiss()
  for id, used in pairs(self.used) do
    local session = registry.all[id]
    if session and session.used == used and not session.unseen then
      host.ask.forget({ id = id }, function(forgotten)
        if forgotten and session.used == used then
          switching.drop(session)
        end
      end)
    end
  end
end

return Visitors
