-- What the keys of the transcript and the prompt do.
local attention = require("reprise.session.attention")
local choosing = require("reprise.session.choosing")
local host = require("reprise.host")
local keys = require("reprise.ui.keys")
local names = require("reprise.panel.names")
local notify = require("reprise.notify")
local panel = require("reprise.panel")
local prompt = require("reprise.panel.prompt")
local reading = require("reprise.panel.reading")
local rejecting = require("reprise.session.rejecting")
local requests = require("reprise.panel.requests")
local sending = require("reprise.session.sending")
local transcript = require("reprise.panel.transcript")
local yanking = require("reprise.panel.yanking")

local M = {}

---@param session reprise.Session
---@param direction 1|-1
local function go_to_turn(session, direction)
  local block, _, document, row = transcript.under_cursor(session)
  local left, goal = vim.v.count1, direction > 0 and vim.fn.line("$") - 1 or 0
  for index = block.index, direction > 0 and document.last or document.first, direction do
    local each = document.blocks[index]
    local start = each.kind == "prompt" and document:row_of(each) + each.head
    if start and (start - row) * direction > 0 then
      left = left - 1
      if left == 0 then
        goal = start
        break
      end
    end
  end
  vim.cmd("normal! m'")
  vim.api.nvim_win_set_cursor(0, { goal + 1, 0 })
end

---@type table<string, fun(session: reprise.Session)>
local in_transcript = {
  open = function(session)
    local _, target = transcript.under_cursor(session)
    if target.choice then
      requests.by_key(session, target.choice, target.question)
    elseif target.queued then
      sending.edit_queued(session, target.queued)
    else
      reading.open(session)
    end
  end,
  jump = reading.jump,
  browse = reading.browse,
  remove = function(session)
    local _, target = transcript.under_cursor(session)
    if target.queued then
      host.ask.unqueue({ id = session.id, run = target.queued })
    elseif target.subagent then
      choosing.stop(session, target.subagent)
    end
  end,
  next_turn = function(session)
    go_to_turn(session, 1)
  end,
  previous_turn = function(session)
    go_to_turn(session, -1)
  end,
  yank_code = yanking.code,
  yank_answer = yanking.answer,
  review = function(session)
    require("reprise.review").open(session)
  end,
  undo = function(session)
    local key = transcript.under_cursor(session).key
    require("reprise.review.undo").run(session, "undo", { key = key })
  end,
  rewind = function(session)
    require("reprise.session.rewinding").at(session, transcript.under_cursor(session).key)
  end,
  compose = function()
    panel.focus("prompt")
    vim.cmd.startinsert({ bang = true })
  end,
  send = sending.send_typed,
}

---@param step 1|-1
---@return reprise.Conditional
local function recalling(step)
  return {
    when = function()
      return vim.fn.line(".") == (step > 0 and 1 or vim.fn.line("$")) and vim.fn.pumvisible() == 0
    end,
    run = function(session)
      prompt.recall(session, step)
    end,
  }
end

---@type table<string, fun(session: reprise.Session)|reprise.Conditional>
local in_prompt = {
  send = sending.send_typed,
  steer = function(session)
    sending.send_typed(session, true)
  end,
  older = recalling(1),
  newer = recalling(-1),
  drop = sending.drop_attachment,
  image = function()
    vim.cmd("Reprise add clipboard")
  end,
  review = function(session)
    require("reprise.review").open(session)
  end,
}

---The keys that answer or cancel act on the buffer's own session, wherever it is shown.
---@type reprise.Handlers
local in_panel = {
  cancel = function(session)
    host.ask.cancel({ id = session.id })
  end,
  allow = function(session)
    requests.by_key(session, "allow_once")
  end,
  reject = function(session)
    requests.by_key(session, "reject_once")
  end,
  preview = function(session)
    require("reprise.review").preview(session)
  end,
  explain = function(session, scope)
    rejecting.explain(session, scope == "prompt")
  end,
  choose = { numbered = requests.by_number },
  mode = {
    when = function()
      return vim.fn.pumvisible() == 0
    end,
    run = function(session)
      host.ask.cycle_mode({ id = session.id }, function(mode)
        if (session.status.requests or 0) > 0 then -- its keys can crowd the mode out of the bar
          notify.info("mode: " .. mode)
        end
      end)
    end,
  },
  next_branch = function(session)
    require("reprise.session.rewinding").step(session, vim.v.count1)
  end,
  previous_branch = function(session)
    require("reprise.session.rewinding").step(session, -vim.v.count1)
  end,
  waiting = attention.go_to_waiting,
  hide = panel.hide,
  switch = function(_, scope)
    panel.focus(scope == "prompt" and "transcript" or "prompt")
  end,
  help = function(_, scope)
    keys.show_help(scope, "panel")
  end,
}
for _, name in ipairs({ "new", "history", "next", "previous", "option" }) do
  in_panel[name] = function()
    vim.cmd.Reprise(name)
  end
end

---@param session reprise.Session
---@param buf integer
---@param scope "transcript"|"prompt"
function M.map(session, buf, scope)
  names.give(session, buf, scope)
  keys.map(buf, "panel", in_panel, session, scope)
  keys.map(buf, scope, scope == "prompt" and in_prompt or in_transcript, session)
end

return M
