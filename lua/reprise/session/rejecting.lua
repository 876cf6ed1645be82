-- Rejecting a request with a reason. The reason is a prompt, and is kept as safely as any other.
local host = require("reprise.host")
local input = require("reprise.context.input")
local prompt = require("reprise.panel.prompt")
local registry = require("reprise.session.registry")
local requests = require("reprise.panel.requests")
local sending = require("reprise.session.sending")
local switching = require("reprise.session.switching")
local unsent = require("reprise.session.unsent")

local M = {}

---@param session reprise.Session
---@param question integer
function M.ask_why(session, question)
  input.ask("Reject, and tell the agent: ", function(reason)
    if not reason then
      return
    elseif not reason:find("%S") then
      host.ask.answer({ id = session.id, question = question, choice = "reject_once" })
    elseif registry.all[session.id] == session then
      sending.say(session, reason, question)
    else
      local shown = switching.show()
      prompt.put(shown, { text = reason, attachments = input.pasted(reason, shown.status.cwd) })
    end
  end)
end

---@param session reprise.Session
---@param in_prompt boolean What is typed there is the reason. Without any, it is asked for.
function M.explain(session, in_prompt)
  requests.on_key(session, function(question)
    if in_prompt and unsent.text(session):find("%S") then
      sending.send_typed(session, question)
    else
      M.ask_why(session, question)
    end
  end)
end

---@param reason? string
function M.by_command(reason)
  local session = switching.shown()
  if session and not reason then
    return requests.by_command(session, "reject_once")
  end
  local question = session and requests.oldest(session)
  if session and reason and question then
    sending.say(session, reason, question)
  end
end

return M
