-- Menus for what the agent offers: its options, and the answers to its questions.
local host = require("reprise.host")
local notify = require("reprise.notify")
local registry = require("reprise.session.registry")
local switching = require("reprise.session.switching")
local text = require("reprise.text")

local M = {}

---@class reprise.OptionValue
---@field value string|boolean
---@field name string
---@field description string

---@class reprise.AgentOption
---@field id string
---@field name string
---@field category string
---@field value string|boolean
---@field choices reprise.OptionValue[]

---@param option reprise.AgentOption
---@param wanted string|boolean A value, or its name.
---@return reprise.OptionValue?
local function choice_of(option, wanted)
  return vim.iter(option.choices):find(function(choice)
    return tostring(choice.value) == tostring(wanted)
      or choice.name:lower() == tostring(wanted):lower()
  end)
end

---@param option reprise.AgentOption
---@return string[]
local function values_of(option)
  return vim.tbl_map(function(choice)
    return type(choice.value) == "string" and choice.value or choice.name
  end, option.choices)
end

---@param options reprise.AgentOption[]
---@return string[]
local function ids_of(options)
  return vim.tbl_map(function(option)
    return option.id
  end, options)
end

---@param options reprise.AgentOption[]
---@param name? string An id, else a category.
---@return reprise.AgentOption?
local function find(options, name)
  return vim.iter(options):find(function(option)
    return option.id == name
  end) or vim.iter(options):find(function(option)
    return option.category == name
  end)
end

---@param session reprise.Session
---@param option reprise.AgentOption
---@param wanted? string
local function set(session, option, wanted)
  local function apply(choice)
    if choice then
      host.request("set_option", { id = session.id, name = option.id, value = choice.value })
    end
  end
  if wanted then
    -- Agents take models that they do not list.
    local choice = choice_of(option, wanted) or (option.category == "model" and { value = wanted })
    if not choice then
      local values = table.concat(values_of(option), ", ")
      notify.error(("%s has no value %s. There are: %s"):format(option.name, wanted, values))
    end
    return apply(choice)
  end
  vim.ui.select(option.choices, {
    prompt = text.one_line(option.name),
    format_item = function(choice)
      local about = choice.description ~= "" and ": " .. choice.description or ""
      local label = (choice.value == option.value and "● " or "  ") .. choice.name .. about
      return text.cut(label, math.max(30, vim.o.columns - 8))
    end,
  }, apply)
end

---@param name? string An option's id or category. Asked for, if not given.
---@param value? string Likewise.
function M.option(name, value)
  ---@param options reprise.AgentOption[]
  switching.request("option_choices", nil, function(options, session)
    local named = find(options, name)
    if named then
      return set(session, named, value)
    elseif #options == 0 then
      return notify.warn(("%s offers no %s to set"):format(session.status.agent, name or "option"))
    elseif name then
      local message = "%s offers no %s to set. There are: %s"
      local ids = table.concat(ids_of(options), ", ")
      return notify.error(message:format(session.status.agent, name, ids))
    end
    vim.ui.select(options, {
      prompt = "Set which option?",
      format_item = function(option)
        local current = choice_of(option, option.value)
        return text.one_line(option.name .. (current and ": " .. current.name or ""))
      end,
    }, function(option)
      if option then
        set(session, option)
      end
    end)
  end)
end

---For the command line: the values of this option, or with none the ids of all.
---@param name? string
---@return string[]
function M.complete(name)
  local options = registry.current and registry.current.options or {}
  local option = name and find(options, name)
  return option and values_of(option) or not name and ids_of(options) or {}
end

---Answers the oldest open request with any of its options.
---@param number? integer The option's number in the transcript. Asked for, if not given.
function M.answer(number)
  if number then
    return switching.request("answer", { choice = number - 1 })
  end
  switching.request("oldest_question", nil, function(question, session)
    vim.ui.select(question.choices, { prompt = question.title }, function(_, index)
      if index then
        host.request("answer", { id = session.id, question = question.id, choice = index - 1 })
      end
    end)
  end)
end

return M
