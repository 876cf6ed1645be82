-- The keys that answer a request from outside its panel: in the live view, and in a race.
local rejecting = require("reprise.session.rejecting")
local requests = require("reprise.panel.requests")

local M = {}

---@param on_session fun(run: function, ...): fun() Makes a handler that gives `run` the session first.
---@param reading fun(): reprise.Session? The session for which a digit is an answer, and no count.
---@return reprise.Handlers
function M.handlers(on_session, reading)
  return {
    allow = on_session(requests.by_key, "allow_once"),
    reject = on_session(requests.by_key, "reject_once"),
    explain = on_session(rejecting.explain, false),
    choose = {
      numbered = function(number, key)
        local handler = requests.by_number(number, key)
        if type(handler) == "function" then
          return on_session(handler)
        end
        return {
          when = function()
            local session = reading()
            return session ~= nil and handler.when(session)
          end,
          run = on_session(handler.run),
        }
      end,
    },
  }
end

return M
