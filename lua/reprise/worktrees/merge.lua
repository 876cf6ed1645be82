-- :Reprise merge. Passes the host's questions to the user, and says what was done.
local ask = require("reprise.review.ask")
local buffers = require("reprise.files.buffers")
local notify = require("reprise.notify")
local questions = require("reprise.review.questions")
local undo = require("reprise.review.undo")

local M = {}

---@param paths string[]
---@param root string
---@return reprise.Reason[]
local function as_unsaved(paths, root)
  return vim.tbl_map(function(path)
    return { id = path, name = vim.fs.relpath(root, path) or path, why = "has unsaved edits" }
  end, paths)
end

---@param paths string[]
---@return boolean saved
local function save(paths)
  for _, path in ipairs(paths) do
    local buf = buffers.find(path)
    local ok, problem = pcall(buffers.command, buf, "update")
    if not ok or vim.bo[buf].modified then
      notify.warn(("not merged: %s was not saved. %s"):format(path, problem or ""))
      return false
    end
  end
  return true
end

---@param paths string[]
---@param root string
---@param go_on fun() Once they are saved.
---@param go_without? fun() If that can be done.
local function ask_to_save(paths, root, go_on, go_without)
  local choices = { questions.STOP, "Save, and go on", go_without and "Go on without those edits" }
  local prompt = ("Save %s first?"):format(questions.files(#paths))
  questions.select(prompt, choices, as_unsaved(paths, root), function(index)
    if index == 2 and save(paths) then
      go_on()
    elseif index == 3 and go_without then
      go_without()
    end
  end)
end

---@param what string
---@param reasons reprise.MergeConflict[]
local function list_all(what, reasons)
  local all = vim.tbl_map(function(reason)
    return ("%s (%s)"):format(require("reprise.text").one_line(reason.name), reason.why)
  end, reasons)
  notify.info(("not merged. %s:\n%s"):format(what, table.concat(all, "\n")))
end

---@param conflict reprise.MergeConflict
---@return string[] choices Stop, the main folder's side, and the worktree's.
local function sides_of(conflict)
  local main, worktree = "Keep the main folder's version", "Take the worktree's version"
  if conflict.in_main and not conflict.in_worktree then
    worktree = "Delete it from the main folder"
  elseif conflict.in_worktree and not conflict.in_main then
    main = "Leave it out of the main folder"
  end
  return { questions.STOP, main, worktree }
end

---Text gets markers. Of anything else, the user takes one side.
---@param conflicts reprise.MergeConflict[]
---@param answers reprise.MergeAnswers
---@param done fun()
local function choose_sides(conflicts, answers, done)
  for _, conflict in ipairs(conflicts) do
    if conflict.has_markers then
      answers.choices[conflict.id] = "markers"
    elseif not answers.choices[conflict.id] then
      return questions.select(questions.explain(conflict), sides_of(conflict), {}, function(index)
        if index > 1 then
          answers.choices[conflict.id] = index == 2 and "main" or "worktree"
          choose_sides(conflicts, answers, done)
        end
      end)
    end
  end
  done()
end

---@param conflicts reprise.MergeConflict[]
---@param answers reprise.MergeAnswers
---@param done fun()
local function ask_who_resolves(conflicts, answers, done)
  local has_text = vim.iter(conflicts):any(function(conflict)
    return conflict.has_markers
  end)
  local choices = {
    questions.STOP,
    has_text and "Merge, and resolve in diff mode" or "Merge, and choose a side for each",
    "Have the agent resolve, in the worktree",
  }
  local prompt = ("Conflicts in %s. Nothing is written yet."):format(questions.files(#conflicts))
  questions.select(prompt, choices, conflicts, function(index)
    if index == 2 then
      choose_sides(conflicts, answers, done)
    elseif index == 3 then
      answers.by_agent = true
      done()
    elseif index > 3 then
      list_all("The conflicts", conflicts)
    end
  end)
end

---@param losses reprise.MergeConflict[]
---@param answers reprise.MergeAnswers
---@param done fun()
local function ask_to_keep(losses, answers, done)
  local choices = { questions.STOP, "Merge, and keep my work", "Merge, and remove my work too" }
  choices[4] = #losses > 1 and "Decide file by file" or nil
  local count = #choices
  local prompt = ("Your uncommitted work in %s is gone from the worktree."):format(
    questions.files(#losses)
  )
  questions.select(prompt, choices, losses, function(index)
    if index > count then
      list_all("Your work that the worktree lacks", losses)
    elseif index == 4 then
      choose_sides(losses, answers, done)
    elseif index > 1 then
      for _, loss in ipairs(losses) do
        answers.choices[loss.id] = index == 2 and "main" or "worktree"
      end
      done()
    end
  end)
end

---@param outcome reprise.MergeAttempt
local function report(outcome)
  local folder = outcome.in_main and vim.fn.fnamemodify(outcome.root, ":~") or "the worktree"
  local message = ("merged %s into %s"):format(questions.files(#outcome.written), folder)
  if #outcome.marked > 0 then
    local left = ("conflicts to resolve in %s"):format(questions.files(#outcome.marked))
    message = #outcome.written > 0 and ("merged, with " .. left) or ("the last merge has " .. left)
  elseif outcome.was_cut_off then
    message = "finished the merge that was cut off"
  elseif #outcome.written == 0 then
    message = "nothing new to merge"
  end
  if #outcome.remarks > 0 then
    return notify.warn(("%s. %s"):format(message, table.concat(outcome.remarks, " ")))
  end
  notify.aside(message, nil, notify.info)
end

---Brings the work in a session's worktree to the main folder.
---@param session reprise.Session
---@param everything? boolean Also what earlier merges brought, and the user has taken back since.
---@param on_merged? fun() Called if work has come in, and no conflict is left.
function M.run(session, everything, on_merged)
  ---@type reprise.MergeAnswers
  local answers = {
    choices = vim.empty_dict(),
    by_agent = false,
    everything = everything or false,
    unsaved = {},
    without_unsaved = false,
  }
  local function attempt()
    answers.unsaved = vim.tbl_map(vim.text.hexencode, vim.tbl_keys(undo.modified_buffers()))
    local asked_in = vim.api.nvim_get_current_win()
    ask.merge({ id = session.id, answers = answers }, function(outcome)
      if #outcome.unsaved > 0 then
        local is_needed = outcome.in_main or answers.by_agent
        return ask_to_save(outcome.unsaved, outcome.root, attempt, not is_needed and function()
          answers.without_unsaved = true
          attempt()
        end or nil)
      elseif #outcome.losses > 0 then
        return ask_to_keep(outcome.losses, answers, attempt)
      elseif #outcome.conflicts > 0 then
        return ask_who_resolves(outcome.conflicts, answers, attempt)
      end
      undo.show_changed("merge", {}, outcome.written)
      local has_stayed = vim.api.nvim_get_current_win() == asked_in or next(answers.choices)
      if outcome.prompt ~= "" then
        require("reprise.session.sending").say(session, outcome.prompt)
      elseif #outcome.marked > 0 and has_stayed then
        require("reprise.worktrees.resolve").open(session, outcome.marked)
      end
      vim.cmd.redraw()
      report(outcome)
      if on_merged and outcome.in_main and #outcome.written > 0 and #outcome.marked == 0 then
        on_merged()
      end
    end, undo.refused)
  end
  attempt()
end

---@param session reprise.Session
---@param name string
function M.to_branch(session, name)
  local function make()
    ask.keep_as_branch({ id = session.id, name = name }, function(text)
      notify.aside(text, " See the transcript.", notify.info)
    end, undo.refused)
  end
  local top = session.status.worktree and vim.fs.root(session.status.cwd, ".git")
  local unsaved = vim.tbl_filter(function(path)
    return top and vim.startswith(path, top .. "/") or false
  end, vim.tbl_keys(undo.modified_buffers()))
  if top and #unsaved > 0 then
    return ask_to_save(unsaved, top, make, make)
  end
  make()
end

---@param session reprise.Session
---@param words string[] Those of `:Reprise merge`.
function M.command(session, words)
  if words[1] == "branch" and #words == 2 then
    M.to_branch(session, words[2])
  elseif #words == 0 or (words[1] == "all" and #words == 1) then
    M.run(session, words[1] == "all")
  else
    local expected = ":Reprise merge takes `all`, `branch` and a name, or nothing, not `%s`"
    notify.error(expected:format(table.concat(words, " ")))
  end
end

return M
