-- The subcommands of :Reprise.
local config = require("reprise.config")
local history = require("reprise.history")
local host = require("reprise.host")
local keys = require("reprise.ui.keys")
local notify = require("reprise.notify")
local reprise = require("reprise")

---A module's functions, each of which loads it when called. These bring in the whole panel, which
---the picker and command-line completion do without.
---@generic T
---@param load fun(): T
---@return T
local function on_demand(load)
  return vim.defaulttable(function(name)
    return function(...)
      return load()[name](...)
    end
  end)
end

local choosing = on_demand(function()
  return require("reprise.session.choosing")
end)
local review = on_demand(function()
  return require("reprise.review")
end)
local sending = on_demand(function()
  return require("reprise.session.sending")
end)
local switching = on_demand(function()
  return require("reprise.session.switching")
end)

local M = {}

---@class reprise.Call
---@field text? string All that follows the subcommand, as typed.
---@field words string[] The same, split at spaces that are not escaped.
---@field bang boolean
---@field range integer
---@field line1 integer
---@field line2 integer

---@class reprise.Subcommand
---@field [1] fun(call: reprise.Call)
---@field complete? fun(lead: string, line: string): string[] Set on every subcommand that takes arguments.

---@return string[]
local function anything()
  return {}
end

---@param lead string
---@return string[]
local function files(lead)
  return vim.tbl_map(function(path)
    return (path:gsub(" ", "\\ "))
  end, vim.fn.getcompletion(lead, "file"))
end

---@param call reprise.Call
---@return string?
local function path_in(call)
  return call.text and table.concat(call.words, " ")
end

---@param run fun(...)
---@param ... any
---@return reprise.Subcommand
local function calling(run, ...)
  local arguments = vim.F.pack_len(...)
  return {
    function()
      run(vim.F.unpack_len(arguments))
    end,
  }
end

---@param run fun(text?: string)
---@param complete fun(lead: string): string[]
---@return reprise.Subcommand
local function with_text(run, complete)
  return {
    function(call)
      run(call.text)
    end,
    complete = complete,
  }
end

---@param run fun(status: reprise.SessionStatus, call: reprise.Call)
---@param complete? fun(lead: string): string[]
---@return reprise.Subcommand
local function on_stored(run, complete)
  return {
    function(call)
      local session = switching.shown()
      if session and session.status.draft and session.sending == 0 then
        notify.warn("this is a draft: it joins the history with its first prompt")
      elseif session then
        run(session.status, call)
      end
    end,
    complete = complete,
  }
end

---@param name "pinned"|"archived"
---@return reprise.Subcommand
local function toggling(name)
  return on_stored(function(status)
    history.toggle({ status }, name, function(value)
      notify.info((value and "this session is " or "this session is no longer ") .. name)
    end)
  end)
end

---@param steer boolean
---@return reprise.Subcommand
local function sender(steer)
  return {
    function(call)
      local function send(session)
        if call.text then
          sending.send(session, call.text, steer)
        else
          sending.send_typed(session, steer)
        end
      end
      if call.range > 0 then
        sending.add("selection", call, send)
      else
        send(switching.show())
      end
    end,
    complete = anything,
  }
end

---@param log string
local function show_log(log)
  local buf = vim.api.nvim_create_buf(false, true)
  local lines = vim.split(log == "" and "Nothing has been logged." or log, "\n")
  vim.api.nvim_buf_set_lines(buf, 0, -1, false, lines)
  vim.bo[buf].bufhidden, vim.bo[buf].modifiable, vim.bo[buf].modeline = "wipe", false, false
  vim.api.nvim_open_win(buf, true, { split = "below", win = -1 })
  keys.map(buf, "log", { close = keys.close_window })
  vim.bo[buf].filetype = "reprise-log"
end

---@type table<string, reprise.Subcommand>
M.subcommands = {
  open = with_text(reprise.open, anything),
  toggle = calling(reprise.toggle),
  new = with_text(reprise.new, config.agent_names),
  next = calling(switching.step, 1),
  previous = calling(switching.step, -1),
  last = calling(history.open_last),
  history = with_text(reprise.history, anything),

  send = sender(false),
  steer = sender(true),
  cancel = calling(reprise.cancel),
  resume = calling(switching.request, "resume"),
  retry = calling(sending.retry),
  queue = calling(sending.pick_queued),
  add = {
    function(call)
      sending.add(path_in(call) or call.range > 0 and "selection" or "buffer", call)
    end,
    complete = function(lead)
      return vim.list_extend(vim.deepcopy(require("reprise.context").sources), files(lead))
    end,
  },
  drop = calling(function()
    sending.drop_attachment(switching.show())
  end),

  allow = calling(switching.request, "answer", { choice = "allow_once" }),
  reject = calling(switching.request, "answer", { choice = "reject_once" }),
  answer = with_text(function(number)
    choosing.answer(number and number:find("^%d+$") and tonumber(number) or nil)
  end, anything),
  mode = with_text(function(value)
    choosing.option("mode", value)
  end, function()
    return choosing.complete("mode")
  end),
  model = with_text(function(value)
    choosing.option("model", value)
  end, function()
    return choosing.complete("model")
  end),
  option = {
    function(call)
      choosing.option(call.words[1], call.words[2] and table.concat(call.words, " ", 2))
    end,
    complete = function(_, line)
      return choosing.complete(line:match("option%s+(%S+)%s"))
    end,
  },
  logout = calling(switching.request, "logout", nil, notify.info),
  follow = calling(function()
    require("reprise.panel.code").toggle_following()
  end),

  rename = on_stored(function(status, call)
    history.rename({ status }, call.text)
  end, anything),
  pin = toggling("pinned"),
  archive = toggling("archived"),
  delete = on_stored(function(status)
    history.delete({ status })
  end),
  export = on_stored(function(status, call)
    history.export(status, path_in(call), call.bang)
  end, files),
  import = with_text(function(word)
    if word == "cancel" then
      host.request("cancel_import")
    else
      host.request("import", { cwd = vim.fn.getcwd() })
    end
  end, function()
    return { "cancel" }
  end),
  fork = calling(switching.branch, "fork"),
  handoff = with_text(function(agent)
    switching.branch("handoff", agent)
  end, config.agent_names),
  release = calling(switching.request, "release", nil, function()
    notify.info("released: another Neovim can continue this session")
  end),

  review = with_text(review.review, review.complete),
  undo = calling(review.undo),
  redo = calling(review.redo),

  log = calling(host.request, "log", nil, show_log),
  install = calling(require("reprise.python").install),
}

---@param command vim.api.keyset.create_user_command.command_args
function M.run(command)
  local name, rest = command.args:match("^%s*(%S*)%s*(.*)$")
  local subcommand = M.subcommands[name == "" and "open" or name]
  if not subcommand then
    return notify.error(("there is no subcommand `%s`. See :help :Reprise"):format(name))
  elseif vim.fn.getcmdwintype() ~= "" then
    return notify.error("close the command-line window first")
  elseif rest ~= "" and not subcommand.complete then
    return notify.error((":Reprise %s takes no argument"):format(name))
  end
  subcommand[1]({
    text = rest ~= "" and vim.trim(rest) or nil,
    words = vim.list_slice(command.fargs, 2),
    bang = command.bang,
    range = command.range,
    line1 = command.line1,
    line2 = command.line2,
  })
end

---@param lead string
---@param line string Up to the cursor.
---@return string[]
function M.complete(lead, line)
  local name = line:match("Rep%a*!?%s+(%S+)%s")
  local subcommand = M.subcommands[name]
  local candidates = not name and vim.fn.sort(vim.tbl_keys(M.subcommands))
    or subcommand and subcommand.complete and subcommand.complete(lead, line)
  return vim.tbl_filter(function(candidate)
    return vim.startswith(candidate, lead)
  end, candidates or {})
end

return M
