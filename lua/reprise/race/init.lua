-- `:Reprise race`: one prompt for several agents, each in a worktree of its own.
local Comparison = require("reprise.race.comparison")
local config = require("reprise.config")
local context = require("reprise.context")
local host = require("reprise.host")
local input = require("reprise.context.input")
local keeping = require("reprise.race.keeping")
local notify = require("reprise.notify")
local origin = require("reprise.context.origin")
local outbox = require("reprise.host.outbox")
local panel = require("reprise.panel")
local paths = require("reprise.worktrees.paths")
local prompt = require("reprise.panel.prompt")
local registry = require("reprise.session.registry")
local saved = require("reprise.context.saved")
local status = require("reprise.session.status")
local switching = require("reprise.session.switching")
local unsent = require("reprise.session.unsent")

local M = {}

---Diff mode compares no more buffers.
local MOST_AGENTS = 8

---@param line string What follows the subcommand.
---@return string[] agents
---@return string text
---@return string? problem
local function parse(line)
  local agents, known = {}, config.agents()
  while known[line:match("^%S+")] do
    agents[#agents + 1], line = line:match("^(%S+)%s*(.*)$")
  end
  local word, text = line:match("^%S+"), line:match("^%-%-%s+(.*)$") or line:gsub("^%-%-$", "")
  -- A misspelt last agent would be sent to the others as their prompt.
  local is_slip = word == text and #word > 3 and vim.fn.matchfuzzy(vim.tbl_keys(known), word)[1]
  if word and word ~= "--" and (#agents < 2 or is_slip) then
    local remedy = #agents < 2 and "" or " If it is the prompt, put `--` before it."
    return agents, text, config.unknown_agent(word) .. remedy
  elseif #agents < 2 or #agents > MOST_AGENTS then
    return agents, text, ("a race takes 2 to %d agents; one may come twice"):format(MOST_AGENTS)
  end
  return agents, text
end

---@param session? reprise.Session Where it came from.
---@param typed reprise.Typed
local function give_back(session, typed)
  prompt.put(session and registry.all[session.id] or switching.show(), typed)
end

---@param id string
---@param agent string
---@param title string
---@param cwd string
---@return reprise.Session
local function add_entrant(id, agent, title, cwd)
  local session = registry.add(id, { agent = agent, title = title, cwd = cwd })
  session.status.draft, session.own_worktree, session.sending = true, true, 1
  return session
end

---@param lineup { agents: string[], first: string, keep: fun(text?: string) } `first` is an id.
---@param typed reprise.Typed
---@param from reprise.context.Origin
---@param source? reprise.Session The one whose prompt buffer gets it back, if it cannot be sent.
local function start(lineup, typed, from, source)
  local agents, keep = lineup.agents, lineup.keep
  local text = saved.expand(typed.text, {}, from) or typed.text
  local attachments, problem = context.resolve(typed.attachments, text, from.cwd, from)
  if not attachments then
    notify.error(problem --[[@as string]])
    keep()
    return give_back(source, typed)
  end
  keep(text)
  host.start()
  local entrants, ids = {}, {}
  for index, agent in ipairs(agents) do
    ids[index] = index == 1 and lineup.first or registry.new_id()
    entrants[index] = add_entrant(ids[index], agent, text:match("%S[^\n]*"), from.cwd)
  end
  local shown = Comparison.open(ids)
  local function refused(message)
    host.report(message)
    shown:close()
    for _, session in ipairs(entrants) do
      switching.drop(session)
      if host.pid() then
        host.ask.forget({ id = session.id })
      end
    end
    give_back(source, typed)
    keep()
  end
  -- The prompts wait for the folders' names: a host makes rows of what it finds in the outbox.
  host.ask.line_up_race({ ids = ids, agents = agents, cwd = from.cwd, text = text }, function(main)
    keep() -- the host has it in the prompt history
    local unsaved, unsent_to = paths.unsaved_under(main), 0
    if unsaved then
      notify.warn(("the worktrees lack your unsaved edits to %s"):format(unsaved))
    end
    for _, session in ipairs(entrants) do
      local function settle()
        session.sending = session.sending - 1
        status.changed()
      end
      local arguments = { id = session.id, text = text, attachments = attachments, steer = false }
      outbox.send(arguments, registry.draft_of(session), settle, function(message)
        unsent_to = unsent_to + 1
        settle()
        host.report(unsent_to == 1 and message or "")
        if unsent_to == #entrants then
          refused("")
        else
          prompt.put(session, typed)
        end
      end)
    end
  end, refused)
  if source then
    unsent.save(source)
  end
  status.changed()
end

---Shows the race of this tab page's session, else the project's last.
local function reopen()
  local shown = registry.current and registry.current.id
  host.ask.find_race({ shown = shown, cwd = panel.working_folder() }, function(ids)
    Comparison.open(ids)
  end)
end

---@param line? string The agents, and perhaps the prompt.
---@param lines? reprise.Lines Of the current buffer, to attach.
function M.run(line, lines)
  if not line then
    return reopen()
  end
  local agents, text, problem = parse(line)
  local from, source = origin.get(panel.working_folder()), registry.current
  local about
  if lines and not problem then
    from.buf, from.line1, from.line2 = vim.api.nvim_get_current_buf(), lines.line1, lines.line2
    about, problem = context.gather_now("selection", from)
  end
  if problem then
    return notify.error(problem)
  end
  local first = registry.new_id()
  local lineup = { agents = agents, first = first, keep = keeping.keeper(first) }
  ---@param words? string Without any, the typed prompt is sent.
  local function send(words)
    source = source and registry.all[source.id]
    -- A prompt buffer that has text of its own keeps its attachments.
    local takes = source and not (words and unsent.text(source):find("%S"))
    local typed = takes and prompt.take(assert(source)) or { attachments = {} }
    local attachments = vim.list_extend(vim.list_slice(typed.attachments), { about })
    vim.list_extend(attachments, words and input.pasted(words, from.cwd) or {})
    start(lineup, { text = words or typed.text, attachments = attachments }, from, source)
  end
  if text ~= "" then
    send(text)
  elseif source and unsent.text(source):find("%S") then
    send()
  else
    local question = ("Prompt for %s: "):format(table.concat(agents, ", "))
    keeping.ask(question, lineup.keep, function(words)
      if words and words:find("%S") then
        send(words)
      else
        lineup.keep()
      end
    end)
  end
end

return M
