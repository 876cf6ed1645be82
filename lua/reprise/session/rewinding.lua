-- Going back to before a prompt, and stepping between the branches that this makes.
local ask = require("reprise.review.ask")
local bar = require("reprise.review.bar")
local context = require("reprise.context")
local items = require("reprise.context.items")
local mentions = require("reprise.context.mentions")
local notify = require("reprise.notify")
local origin = require("reprise.context.origin")
local questions = require("reprise.review.questions")
local registry = require("reprise.session.registry")
local switching = require("reprise.session.switching")
local text = require("reprise.text")
local undo = require("reprise.review.undo")

local M = {}

---What an 80-column screen leaves, after a picker's border and numbers.
local WIDTH = 68
local FEW_FILES = 8
local VERBS =
  { added = "remove ", deleted = "restore ", modified = "revert ", renamed = "move back " }

---@class reprise.RewindOptions
---@field turn? integer From 1.
---@field files? boolean Whether they go back too.
---@field conversation? boolean With `false`, only the files go back.

---A branch that is still a draft has only its original's turns, under the same numbers.
---@param session reprise.Session
---@return reprise.Session
local function original_of(session)
  if not (session.before and session.status.draft and session.sending == 0) then
    return session
  end
  local original = registry.all[session.source]
  if not original then
    original = switching.register(assert(session.source))
    switching.load(original, nil, true)
  end
  return original
end

---@param session reprise.Session
---@param plan reprise.Rewind
local function branch(session, plan)
  local cwd, missing, plain = session.status.cwd, {}, nil
  if plan.lost[1] then -- its mentions can attach their files again, as those are now
    missing, plain = context.compare(plan.lost, plan.text, origin.get(cwd))
  end
  local attachments = vim.tbl_map(items.ready, plan.attachments)
  attachments = context.with_plain(attachments, plain or mentions.count(plan.text, cwd))
  switching.rewind(session, plan.key, { text = plan.text, attachments = attachments })
  if plan.lost[1] then
    local message = "what was attached to this prompt is not kept: "
      .. table.concat(plan.lost, ", ")
    notify.warn(message .. (#missing < #plan.lost and ". Mentions attach what is there now" or ""))
  end
end

---The files go first, so that backing out of one of undo's questions leaves everything as it is.
---@param session reprise.Session
---@param plan reprise.Rewind
---@param wanted reprise.RewindOptions
local function carry_out(session, plan, wanted)
  local function go_on()
    if wanted.conversation ~= false then
      branch(session, plan)
    end
  end
  if wanted.files and plan.files[1] then
    return undo.run(session, "undo", { key = plan.key }, go_on)
  end
  go_on()
end

---@param file reprise.review.File
---@return string row What going back does to it.
local function row_of(file)
  local counts = file.binary and " binary" or (" +%d -%d"):format(file.removed, file.added)
  local verb = VERBS[file.status]
  return verb .. bar.cut_path(file.path, WIDTH - 2 - #verb - #counts) .. counts
end

---@param session reprise.Session
---@param plan reprise.Rewind
---@param wanted reprise.RewindOptions
---@param most integer So many files get a row. Choosing a row that is no answer shows them all.
local function choose(session, plan, wanted, most)
  local files = questions.files(#plan.files)
  local choices = {
    { "Conversation and " .. files, files = true, conversation = true },
    { "Conversation only", files = false, conversation = true },
    { "Only the " .. files, files = true, conversation = false },
  }
  choices = vim.tbl_filter(function(choice)
    return choice.conversation or not wanted.conversation
  end, choices)
  local rows = vim.list_extend({}, plan.limits)
  vim.list_extend(rows, vim.tbl_map(row_of, vim.list_slice(plan.files, 1, most)))
  rows[#rows + 1] = #plan.files > most and ("and %d more"):format(#plan.files - most) or nil
  for _, row in ipairs(rows) do
    table.insert(choices, { "· " .. row })
  end
  vim.ui.select(choices, {
    prompt = ("Rewind to before turn %d, “%s”"):format(plan.turn, text.cut(plan.text, 40)),
    format_item = function(choice)
      return choice[1]
    end,
  }, function(choice)
    if choice and choice.files == nil then
      choose(session, plan, wanted, #plan.files)
    elseif choice then
      carry_out(session, plan, choice)
    end
  end)
end

---@param shown reprise.Session
---@param wanted reprise.RewindOptions With a turn.
local function rewind(shown, wanted)
  local conversation = wanted.conversation ~= false
  local session = conversation and original_of(shown) or shown
  if session ~= shown then -- only a new draft would know of the revert, and so could redo it
    wanted.conversation = true
  end
  local arguments = { id = session.id, turn = wanted.turn, conversation = conversation }
  ask.plan_rewind(arguments, function(plan)
    if wanted.files == nil and plan.files[1] then
      return choose(session, plan, wanted, FEW_FILES)
    elseif wanted.files ~= false and plan.limits[1] then
      local lead = plan.files[1] and "" or "no file was changed. "
      notify.warn(lead .. table.concat(plan.limits, " "))
    elseif not (conversation or plan.files[1]) then
      notify.info(("the files are already as before turn %d"):format(plan.turn))
    end
    carry_out(session, plan, wanted)
  end, undo.refused)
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
  if not session then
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
