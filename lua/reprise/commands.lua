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

local attention = on_demand(function()
  return require("reprise.session.attention")
end)
local sending = on_demand(function()
  return require("reprise.session.sending")
end)
local switching = on_demand(function()
  return require("reprise.session.switching")
end)

local M = {}

---@class reprise.Call: vim.api.keyset.create_user_command.command_args
---@field text? string All that follows the subcommand, as typed.
---@field words string[] The same, split at spaces that are not escaped.

---@class reprise.Takes What may follow a subcommand. It drives both checking and completion.
---@field expected? string For the error. Without it any text goes through, to be checked in use.
---@field pattern? string For the whole text.
---@field words? string[] Any of these.
---@field offer? fun(lead: string, before: string[]): string[] Given the words before the lead.

---@class reprise.Subcommand
---@field [1] fun(call: reprise.Call)
---@field takes? reprise.Takes By default, nothing.
---@field bang? boolean A `!` means something.
---@field whole? boolean A range could be taken to narrow it, but does not.

---@type reprise.Takes
local NOTHING = { expected = "no argument", words = {} }
---@type reprise.Takes
local TEXT = {}
---@type reprise.Takes
local AGENT = {
  offer = function(_, before)
    return before[1] and {} or config.agent_names()
  end,
}

---@type reprise.Takes
local WORKTREE = {
  offer = function(_, before)
    return before[1] and {} or require("reprise.worktrees").names()
  end,
}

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

---A <Cmd> mapping brings no range, but leaves the selection on.
---@param call reprise.Call
---@return reprise.Lines?
local function lines_in(call)
  if call.range == 0 and vim.fn.mode():find("^[vV\22]") then
    vim.cmd("normal! \27")
    return { line1 = vim.fn.line("'<"), line2 = vim.fn.line("'>") }
  end
  return call.range > 0 and { line1 = math.max(call.line1, 1), line2 = math.max(call.line2, 1) }
    or nil
end

---@param run fun(...)
---@param ... any
---@return reprise.Subcommand
local function calling(run, ...)
  local arguments = { n = select("#", ...), ... }
  return {
    function()
      run(unpack(arguments, 1, arguments.n))
    end,
  }
end

---@param run fun(text?: string)
---@param takes reprise.Takes
---@return reprise.Subcommand
local function with_text(run, takes)
  return {
    function(call)
      run(call.text)
    end,
    takes = takes,
  }
end

---@param run fun(session: reprise.Session, call: reprise.Call)
---@return fun(call: reprise.Call)
local function on_shown(run)
  return function(call)
    local session = switching.shown()
    if session then
      run(session, call)
    end
  end
end

---@param run fun(status: reprise.SessionStatus, call: reprise.Call)
---@return fun(call: reprise.Call)
local function on_stored(run)
  return on_shown(function(session, call)
    if session.status.draft and session.sending == 0 then
      return notify.warn("this is a draft: it joins the history with its first prompt")
    end
    run(session.status, call)
  end)
end

---@param name "undo"|"redo"
---@return fun(call: reprise.Call)
local function reverting(name)
  return on_shown(function(session)
    require("reprise.review.undo").run(session, name)
  end)
end

---@param name "pinned"|"archived"
---@return fun(call: reprise.Call)
local function toggling(name)
  return on_stored(function(status)
    history.toggle({ status }, name, function(value)
      notify.info((value and "this session is " or "this session is no longer ") .. name)
    end)
  end)
end

---@param steer boolean
---@return fun(call: reprise.Call)
local function sender(steer)
  return function(call)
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
  end
end

---Only the agent knows its options and their values, so they are checked once it has told them.
---@param category? "mode"|"model" Without one, the first word names the option.
---@return reprise.Subcommand
local function setting(category)
  return {
    function(call)
      local value = category and call.text or call.words[2] and table.concat(call.words, " ", 2)
      require("reprise.session.choosing").option(category or call.words[1], value)
    end,
    takes = {
      offer = function(_, before)
        local name, value = category or before[1], before[category and 1 or 2]
        local shown = require("reprise.session.registry").current or {}
        return not value and vim.tbl_get(shown, "settable", name or "") or {}
      end,
    },
  }
end

---@param log string
---@param height? integer
local function show_log(log, height)
  local buf = vim.api.nvim_create_buf(false, true)
  local lines = vim.split(log == "" and "Nothing has been logged." or log, "\n")
  vim.api.nvim_buf_set_lines(buf, 0, -1, false, lines)
  vim.bo[buf].bufhidden, vim.bo[buf].modifiable, vim.bo[buf].modeline = "wipe", false, false
  vim.api.nvim_open_win(buf, true, { split = "below", win = -1, height = height })
  keys.map(buf, "log", { close = keys.close_window })
  vim.bo[buf].filetype = "reprise-log"
end

---What is missing must stay readable, and a notifier cuts its lines and fades.
---@param report string
local function show_recovery(report)
  local lines = vim.split(report, "\n")
  if #lines > 1 then
    local origin = vim.api.nvim_get_current_win()
    show_log(report, math.min(#lines + 2, math.floor(vim.o.lines / 2)))
    vim.wo[0][0].wrap = true
    vim.api.nvim_set_current_win(origin)
  end
  notify.info(lines[1])
end

---@type table<string, reprise.Subcommand>
M.subcommands = {
  open = with_text(reprise.open, { expected = "a session's id or nothing", pattern = "^%x+$" }),
  toggle = calling(reprise.toggle),
  new = with_text(reprise.new, AGENT),
  worktree = with_text(function(agent)
    reprise.new(agent, { worktree = true })
  end, AGENT),
  visit = with_text(function(name)
    require("reprise.worktrees.visiting").visit(name)
  end, WORKTREE),
  discard = {
    function(call)
      require("reprise.worktrees.discarding").discard(call.text)
    end,
    takes = WORKTREE,
    whole = true,
  },
  race = {
    function(call)
      require("reprise.race").run(call.text, lines_in(call))
    end,
    takes = {
      offer = function(_, before)
        local agents = config.agents()
        local all_agents = vim.iter(before):all(function(word)
          return agents[word] ~= nil
        end)
        return all_agents and config.agent_names() or {}
      end,
    },
  },
  next = calling(switching.step, 1),
  previous = calling(switching.step, -1),
  back = calling(attention.go_back),
  last = calling(history.open_last),
  history = with_text(reprise.history, TEXT),
  live = calling(function()
    require("reprise.history.picker").open_live()
  end),

  send = { sender(false), takes = TEXT },
  steer = { sender(true), takes = TEXT },
  ask = {
    function(call)
      require("reprise.session.asking").ask(lines_in(call), call.text)
    end,
    takes = TEXT,
  },
  prompt = {
    function(call)
      local more = call.text and call.text:match("^%S+%s+(.+)")
      require("reprise.session.asking").saved(call.words[1], lines_in(call), more)
    end,
    takes = {
      offer = function(_, before)
        return before[1] and {} or require("reprise.context.saved").names()
      end,
    },
  },
  edit = {
    function(call)
      local lines = lines_in(call) or call
      require("reprise.inline").start(lines.line1, lines.line2, call.text)
    end,
    takes = TEXT,
  },
  edits = calling(function()
    require("reprise.inline").pick(reprise.open)
  end),
  cancel = calling(reprise.cancel),
  stop = calling(function()
    require("reprise.session.choosing").stop_subagent()
  end),
  resume = calling(switching.request, host.ask.resume),
  retry = calling(sending.retry),
  queue = calling(sending.pick_queued),
  add = {
    function(call)
      sending.add(path_in(call) or call.range > 0 and "selection" or "buffer", call)
    end,
    takes = {
      offer = function(lead)
        return vim.list_extend(vim.deepcopy(require("reprise.context").sources), files(lead))
      end,
    },
  },
  drop = calling(function()
    sending.drop_attachment(switching.show())
  end),

  allow = calling(function()
    require("reprise.session.choosing").answer_with("allow_once")
  end),
  reject = with_text(function(reason)
    require("reprise.session.rejecting").by_command(reason)
  end, TEXT),
  answer = with_text(function(number)
    require("reprise.session.choosing").answer(tonumber(number))
  end, { expected = "an option's number (from 1) or nothing", pattern = "^0*[1-9]%d*$" }),
  mode = setting("mode"),
  model = setting("model"),
  option = setting(),
  login = calling(function()
    host.ask.login({ id = switching.show().id })
  end),
  logout = calling(switching.request, host.ask.logout, nil, notify.info),
  follow = calling(function()
    require("reprise.panel.code").toggle_following()
  end),

  rename = {
    on_stored(function(status, call)
      history.rename({ status }, call.text)
    end),
    takes = TEXT,
  },
  pin = { toggling("pinned") },
  archive = { toggling("archived") },
  delete = {
    on_stored(function(status)
      history.delete({ status })
    end),
    whole = true,
  },
  export = {
    on_stored(function(status, call)
      history.export(status, path_in(call), call.bang)
    end),
    takes = { offer = files },
    bang = true,
    whole = true,
  },
  import = with_text(function(cancel)
    if cancel then
      host.ask.cancel_import()
    else
      host.ask.import({ cwd = vim.fn.getcwd() })
    end
  end, { expected = "`cancel` or nothing", words = { "cancel" } }),
  relocate = calling(require("reprise.history.moving").relocate),
  backup = {
    function(call)
      history.back_up(path_in(call), call.bang)
    end,
    takes = { offer = files },
    bang = true,
    whole = true,
  },
  recover = calling(host.ask.recover, nil, show_recovery),
  fork = calling(switching.branch, "fork"),
  handoff = with_text(function(agent)
    switching.branch("handoff", agent)
  end, AGENT),
  rewind = with_text(function(turn)
    reprise.rewind({ turn = tonumber(turn) })
  end, { expected = "a turn's number (from 1) or nothing", pattern = "^0*[1-9]%d*$" }),
  detach = {
    on_shown(function(session, call)
      require("reprise.host.quitting").detach(session, not call.text)
    end),
    takes = { expected = "`off` or nothing", words = { "off" } },
  },
  release = calling(switching.request, host.ask.release, nil, function()
    notify.info("released: another Neovim can continue this session")
  end),

  review = {
    on_shown(function(session, call)
      require("reprise.review").open(session, call.words)
    end),
    takes = {
      expected = "`session`, and `inline`, `tab` or `quickfix`",
      words = { "session", "inline", "tab", "quickfix" },
    },
  },
  stage = {
    on_shown(function(session, call)
      require("reprise.review").stage(session, call.text ~= nil)
    end),
    takes = { expected = "`session` or nothing", words = { "session" } },
    whole = true,
  },
  preview = {
    on_shown(function(session)
      require("reprise.review").preview(session)
    end),
  },
  merge = {
    function(call)
      -- The tab page of a worktree that has no session gets a draft, to list the merge in.
      local session = vim.t.reprise_worktree
          and not require("reprise.session.registry").current
          and switching.show()
        or switching.shown()
      if session then
        require("reprise.worktrees.merge").command(session, call.words)
      end
    end,
    takes = {
      offer = function(_, before)
        return before[1] and {} or { "all", "branch" }
      end,
    },
    whole = true,
  },
  undo = { reverting("undo"), whole = true },
  redo = { reverting("redo"), whole = true },

  blame = {
    function(call)
      local blame = require("reprise.blame")
      if call.text then
        return blame.list()
      end
      blame.show(call.range > 0 and call.line1 or nil)
    end,
    takes = { expected = "`file` or nothing", words = { "file" } },
  },

  log = calling(host.ask.log, nil, show_log),
  install = calling(require("reprise.python").install, function(_, failure)
    if failure then
      notify.error(failure)
    end
  end),
}

---@param takes reprise.Takes
---@param call reprise.Call
---@return string? text The part of the argument that is not accepted.
local function refused(takes, call)
  if takes.pattern and call.text and not call.text:find(takes.pattern) then
    return call.text
  end
  return takes.words
    and vim.iter(call.words):find(function(word)
      return not vim.list_contains(takes.words, word)
    end)
end

---@param command vim.api.keyset.create_user_command.command_args
function M.run(command)
  local name, rest = command.args:match("^%s*(%S*)%s*(.*)$")
  name = name == "" and "open" or name
  local subcommand = M.subcommands[name]
  if not subcommand then
    return notify.error(("there is no subcommand `%s`. See :help :Reprise"):format(name))
  elseif vim.fn.getcmdwintype() ~= "" then
    return notify.error("close the command-line window first")
  end
  local call = vim.tbl_extend("force", command, {
    text = rest ~= "" and vim.trim(rest) or nil,
    words = vim.list_slice(command.fargs, 2),
  })
  local takes = subcommand.takes or NOTHING
  local wrong = refused(takes, call)
  if wrong then
    return notify.error((":Reprise %s takes %s, not `%s`"):format(name, takes.expected, wrong))
  end
  -- Neither stops the subcommand: mappings bring them along, as `:` does a Visual range.
  if call.bang and not subcommand.bang then
    notify.warn((":Reprise %s ignores the `!`"):format(name))
  elseif call.range > 0 and subcommand.whole then
    notify.warn((":Reprise %s ignores the range"):format(name))
  end
  subcommand[1](call)
end

---@param lead string
---@param line string Up to the cursor.
---@return string[]
function M.complete(lead, line)
  local typed = line:sub(1, #line - #lead):match("Rep%a*!?%s+(.*)") or ""
  local before = vim.split(typed, "%s+", { trimempty = true })
  local name = table.remove(before, 1)
  local takes = vim.tbl_get(M.subcommands, name or "", "takes") or NOTHING
  local candidates = not name and vim.fn.sort(vim.tbl_keys(M.subcommands))
    or takes.offer and takes.offer(lead, before)
    or takes.words
  return vim.tbl_filter(function(candidate)
    return vim.startswith(candidate, lead)
      and not (takes.words and vim.list_contains(before, candidate))
  end, candidates or {})
end

return M
