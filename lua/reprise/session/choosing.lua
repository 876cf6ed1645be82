-- Menus for what the agent offers: its options, and the answers to its questions.
local host = require("reprise.host")
local notify = require("reprise.notify")
local requests = require("reprise.panel.requests")
local switching = require("reprise.session.switching")
local text = require("reprise.text")

local M = {}

---@param session reprise.Session
---@param option reprise.Option
local function pick_value(session, option)
  vim.ui.select(option.choices, {
    prompt = text.one_line(option.name),
    format_item = function(choice)
      local about = choice.description ~= "" and ": " .. choice.description or ""
      local label = (choice.value == option.value and "● " or "  ") .. choice.name .. about
      return text.cut(label, math.max(30, vim.o.columns - 8))
    end,
  }, function(choice)
    if choice then
      host.ask.set_option({ id = session.id, name = option.id, value = choice.value })
    end
  end)
end

---@param name? string An option's id or category. Asked for, if not given.
---@param value? string Likewise.
function M.option(name, value)
  if value then
    return switching.request(host.ask.set_option, { name = name, value = value })
  end
  ---@param options reprise.Option[]
  switching.request(host.ask.option_choices, { name = name }, function(options, session)
    if name then
      return pick_value(session, options[1])
    end
    vim.ui.select(options, {
      prompt = "Set which option?",
      format_item = function(option)
        local current = vim.iter(option.choices):find(function(choice)
          return choice.value == option.value
        end)
        return text.one_line(option.name .. (current and ": " .. current.name or ""))
      end,
    }, function(option)
      if option then
        pick_value(session, option)
      end
    end)
  end)
end

---@param session reprise.Session
---@param subagent string
function M.stop(session, subagent)
  host.ask.stop_subagent({ id = session.id, subagent = subagent }, function()
    notify.info("asked the subagent to stop")
  end)
end

---Stops a subagent, asking which if several are at work.
function M.stop_subagent()
  ---@param running reprise.Piece[]
  switching.request(host.ask.subagents, nil, function(running, session)
    local function stop(piece)
      if piece then
        M.stop(session, piece.subagent)
      end
    end
    if #running == 0 then
      return notify.info("no subagent is at work")
    elseif #running == 1 then
      return stop(running[1])
    end
    vim.ui.select(running, {
      prompt = "Stop which subagent?",
      format_item = function(piece)
        return piece.title
      end,
    }, stop)
  end)
end

---@param choice integer|"allow_once"|"reject_once" An index from 0, or a kind.
function M.answer_with(choice)
  local session = switching.shown()
  if session then
    requests.by_command(session, choice)
  end
end

---Answers the oldest open request with any of its options.
---@param number? integer The option's number in the transcript. Asked for, if not given.
function M.answer(number)
  if number then
    return M.answer_with(number - 1)
  end
  switching.request(host.ask.oldest_question, nil, function(question, session)
    vim.ui.select(question.choices, { prompt = question.title }, function(_, index)
      if index then
        host.ask.answer({ id = session.id, question = question.id, choice = index - 1 })
      end
    end)
  end)
end

return M
