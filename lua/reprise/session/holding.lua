-- A rewind takes a moment. What is sent meanwhile waits, since it is meant for the branch.
local host = require("reprise.host")
local notify = require("reprise.notify")
local prompt = require("reprise.panel.prompt")
local registry = require("reprise.session.registry")
local status = require("reprise.session.status")

local M = {}

---@class reprise.Hold
---@field session reprise.Session
---@field id string As a draft's, it keeps the text in the prompt history, should Neovim end first.
---@field text string
---@field asks? boolean A question is open. Whoever sends now has left it, and means what is shown.
---@field steps { typed?: reprise.Typed, run: fun(session: reprise.Session) }[]

---@type table<reprise.Session, reprise.Hold>
local holds = {}

---@param session reprise.Session
---@return reprise.Hold
function M.begin(session)
  holds[session] = { session = session, id = registry.new_id(), text = "", steps = {} }
  return holds[session]
end

---@param hold reprise.Hold
---@param text string
local function keep(hold, text)
  if text ~= hold.text then
    host.ask.unsent({ id = hold.id, typed = { text = text }, replaces = hold.text })
    hold.text = text
  end
end

---@param session reprise.Session
---@param typed? reprise.Typed What would be lost with it.
---@param run fun(session: reprise.Session, ...) Gets the session that the rewind leads to.
---@param ... any
---@return boolean held
function M.take(session, typed, run, ...)
  local hold, arguments = holds[session], { n = select("#", ...), ... }
  if not hold or hold.asks then
    return false
  end
  table.insert(hold.steps, {
    typed = typed,
    run = function(target)
      run(target, unpack(arguments, 1, arguments.n))
    end,
  })
  if typed then
    keep(hold, vim.trim(hold.text .. "\n\n" .. typed.text))
  end
  session.sending = session.sending + 1
  status.changed()
  return true
end

---@param hold reprise.Hold
local function finish(hold)
  local session = hold.session
  holds[session] = holds[session] ~= hold and holds[session] or nil
  session.sending = session.sending - #hold.steps
  keep(hold, "")
  status.changed()
end

---@param hold reprise.Hold
---@param target reprise.Session
function M.release(hold, target)
  finish(hold)
  for _, step in ipairs(hold.steps) do
    step.run(target)
  end
end

---There is no branch, and the original must not hear what was meant for one.
---@param hold reprise.Hold
function M.give_back(hold)
  finish(hold)
  local any = false
  for _, step in ipairs(hold.steps) do
    if step.typed and registry.all[hold.session.id] then
      prompt.put(hold.session, step.typed)
      any = true
    end
  end
  if any then
    notify.warn("not sent, as nothing was rewound. The text is in the prompt")
  end
end

return M
