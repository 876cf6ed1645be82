-- Going back to before a prompt, and stepping between the branches that this makes.
local ask = require("reprise.review.ask")
local context = require("reprise.context")
local holding = require("reprise.session.holding")
local items = require("reprise.context.items")
local mentions = require("reprise.context.mentions")
local notify = require("reprise.notify")
local origin = require("reprise.context.origin")
local question = require("reprise.session.rewind_question")
local registry = require("reprise.session.registry")
local switching = require("reprise.session.switching")
local text = require("reprise.text")
local undo = require("reprise.review.undo")

local M = {}

---What an 80-column screen leaves, after a picker's border and numbers.
local WIDTH = 68

---@class reprise.RewindOptions
---@field turn? integer From 1.
---@field files? boolean Whether they go back too.
---@field conversation? boolean With `false`, only the files go back.

---@param session reprise.Session
---@param plan reprise.Rewind
---@param moved reprise.Moved
---@return reprise.Session
local function branch(session, plan, moved)
  local cwd, missing, plain = session.status.cwd, {}, nil
  if plan.lost[1] then -- its mentions can attach their files again, as those are now
    missing, plain = context.compare(plan.lost, plan.text, origin.get(cwd))
  end
  local attachments = vim.tbl_map(items.ready, plan.attachments)
  attachments = context.with_plain(attachments, plain or mentions.count(plan.text, cwd))
  local typed = { text = plan.text, attachments = attachments }
  local made = switching.rewind(session, plan.key, typed, moved)
  if not registry.seats_of(made)[1] then
    notify.info("rewound. The branch is in :Reprise history")
  end
  if plan.lost[1] then
    local message = "what was attached to this prompt is not kept: "
      .. table.concat(plan.lost, ", ")
    notify.warn(message .. (#missing < #plan.lost and ". Mentions attach what is there now" or ""))
  end
  return made
end

---@param session reprise.Session
---@param wanted reprise.RewindOptions With a turn.
local function rewind(session, wanted)
  local hold, conversation = holding.begin(session), wanted.conversation ~= false

  ---@param on_plan fun(plan: reprise.Rewind)
  local function look(on_plan)
    local arguments = { id = session.id, turn = wanted.turn, conversation = conversation }
    ask.plan_rewind(arguments, on_plan, function(message)
      undo.refused(message)
      holding.give_back(hold)
    end)
  end

  local go_by ---@type fun(plan: reprise.Rewind)

  ---The files go first, so that backing out of one of undo's questions leaves everything as it is.
  ---@param plan reprise.Rewind
  ---@param choice reprise.RewindOptions
  ---@param seal? string If the user has seen the files.
  local function carry_out(plan, choice, seal)
    local function go_on(moved)
      holding.release(
        hold,
        choice.conversation ~= false and branch(session, plan, moved) or session
      )
    end
    if not (choice.files and plan.files[1]) then
      return go_on({ reverted = 0, left = #plan.files })
    end
    undo.run(session, "undo", { key = plan.key, seal = seal }, function(_, outcome)
      go_on({ reverted = #outcome.ready, left = outcome.left })
    end, function(step)
      hold.asks = step == "asking"
      if step == "refused" and seal then
        look(function(now)
          if now.seal == seal then
            return holding.give_back(hold)
          end
          go_by(now)
        end)
      elseif step == "refused" or step == "stopped" then
        holding.give_back(hold)
      end
    end)
  end

  function go_by(plan)
    if wanted.files ~= false and plan.limits[1] then
      local lead = plan.files[1] and "" or "no file was changed. "
      notify.warn(lead .. table.concat(plan.limits, " "))
    elseif not (conversation or plan.files[1]) then
      notify.info(("no change that was recorded since turn %d is left to undo"):format(plan.turn))
    end
    if wanted.files ~= nil or not plan.files[1] then
      return carry_out(plan, wanted)
    end
    hold.asks = true
    question.ask(plan, wanted.conversation, function(choice)
      if not choice then
        return holding.give_back(hold)
      end
      carry_out(plan, choice, plan.seal)
    end)
  end

  look(go_by)
end

---@param options reprise.RewindOptions
function M.start(options)
  vim.validate("turn", options.turn, function(turn)
    return type(turn) == "number" and turn >= 1 and turn % 1 == 0
  end, true, "a whole number, from 1")
  vim.validate("files", options.files, "boolean", true)
  vim.validate("conversation", options.conversation, "boolean", true)
  local wanted, session = vim.deepcopy(options), switching.shown()
  if wanted.conversation == false then
    assert(wanted.files ~= false, "rewind: `files` and `conversation` cannot both be false")
    wanted.files = true
  end
  local function on_branch(made)
    if made == registry.current then
      M.start(options)
    end
  end
  if not session or holding.take(session, nil, on_branch) then
    return
  elseif wanted.turn then
    return rewind(session, wanted)
  end
  ask.rewind_points({ id = session.id }, function(points)
    vim.ui.select(vim.iter(points):rev():totable(), {
      prompt = "Rewind to before which prompt?",
      format_item = function(point)
        return text.cut(("turn %d: %s"):format(point.turn, point.text), WIDTH)
      end,
    }, function(point)
      if point then
        wanted.turn = point.turn
        rewind(session, wanted)
      end
    end)
  end, undo.refused)
end

---@param session reprise.Session
---@param key integer Of any entry of the turn.
function M.at(session, key)
  ask.turn_number({ id = session.id, key = key }, function(turn)
    rewind(session, { turn = turn })
  end, undo.refused)
end

---Goes to another session of the family, in the order in which they were made.
---@param session reprise.Session
---@param steps integer
function M.step(session, steps)
  local known = session.status.draft and session.source or session.id
  ask.family({ id = known }, function(family)
    local places = {}
    for place, member in ipairs(family) do
      places[member.id] = place
    end
    for _, draft in ipairs(registry.sorted_by("number")) do
      if places[draft.source] and not places[draft.id] then
        table.insert(family, draft.status)
        places[draft.id] = #family
      end
    end
    if #family < 2 or not places[session.id] then
      return notify.info("this conversation has no other branch")
    elseif registry.current ~= session then
      return
    end
    local place = (places[session.id] - 1 + steps) % #family + 1
    switching.open(family[place].id)
    switching.show()
    notify.info(("%d of %d: %s"):format(place, #family, text.cut(family[place].title, 50)))
  end)
end

return M
