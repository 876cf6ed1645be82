-- Stages what was kept, and nothing else that differs from the index.
local ask = require("reprise.review.ask")
local buffers = require("reprise.files.buffers")
local kept = require("reprise.review.kept")
local merge = require("reprise.review.merge")
local notify = require("reprise.notify")
local questions = require("reprise.review.questions")
local text = require("reprise.text")

local M = {}

local MOST_NAMED = 5

---@param count integer
---@return string
local function some_hunks(count)
  return count == 1 and "a hunk" or count .. " hunks"
end

---@param change reprise.review.Change
---@param more? table
---@return table arguments For the index's intents.
local function named(change, more)
  local file = change.file
  local source = change.id == file.id and file.source or nil
  local arguments = { id = change.id, source = source, snapshot = file.snapshot }
  return vim.tbl_extend("error", arguments, more or {})
end

---@param change reprise.review.Change
---@return reprise.review.Hunk[] hunks, boolean itself Whether its move or new mode is kept.
local function kept_of(change)
  local keys = change.file.kept_hunks
  local found = vim.tbl_filter(function(hunk)
    return keys[hunk.key] == true
  end, change:hunks())
  return found, keys[change:own_key() or ""] == true
end

---A review also shows what the user changed between its turns and after them, and keeping a whole
---file takes that in. So this finds where the turns themselves were at work.
---@param session reprise.Session
---@param changes reprise.review.Change[]
---@param use fun(reaches: reprise.review.Range[][])
local function with_reaches(session, changes, use)
  local wanted = {}
  for _, change in ipairs(changes) do
    for _, snapshot in ipairs(vim.iter(change.file.steps):flatten():totable()) do
      table.insert(wanted, { id = change.file.id, snapshot = snapshot })
      table.insert(wanted, { id = change.file.source or change.file.id, snapshot = snapshot })
    end
  end
  ask.old_contents({ id = session.id, files = wanted }, function(contents)
    local at, reaches = 0, {}
    local function next_version() -- under either of its names
      at = at + 2
      return contents[at - 1] or contents[at] or ""
    end
    for index, change in ipairs(changes) do
      reaches[index] = {}
      for _ = 1, #change.file.steps do
        vim.list_extend(reaches[index], merge.reach(change.old, next_version(), next_version()))
      end
    end
    use(reaches)
  end)
end

---@param change reprise.review.Change
---@param found reprise.InIndex
---@param reach reprise.review.Range[] Where turns have changed it.
---@param leave fun(change: reprise.review.Change, why: string)
---@return table? arguments
local function with_hunks(change, found, reach, leave)
  local chosen, itself = kept_of(change)
  local theirs = vim.tbl_filter(function(hunk)
    return vim.iter(reach):any(function(each)
      return merge.touch(each, hunk.old)
    end)
  end, chosen)
  if #theirs < #chosen then
    leave(change, some_hunks(#chosen - #theirs) .. " of your own")
  end
  local merged, applied, refused = merge.apply(change, theirs, found.text)
  if refused > 0 then
    leave(change, some_hunks(refused) .. " over unstaged lines")
  end
  if applied > 0 or itself then
    local with_mode = itself and change.file.modes ~= nil
    return named(
      change,
      { oid = found.oid, text = vim.base64.encode(merged), with_mode = with_mode }
    )
  end
end

---In short lines, since notifiers cut long ones.
---@param staged integer
---@param left string[]
local function report(staged, left)
  local done = "staged " .. questions.files(staged)
  if #left == 0 then
    return notify.info(staged > 0 and done or "already staged")
  end
  local names = vim.list_slice(left, 1, MOST_NAMED)
  names[#names + 1] = #left > #names and ("and %d more"):format(#left - #names) or nil
  notify.warn(
    (staged > 0 and done .. "\nNot" or "not") .. " staged:\n" .. table.concat(names, "\n")
  )
end

---@param session reprise.Session
---@param changes reprise.review.Change[]
local function stage(session, changes)
  local left, textual, written, writes = {}, {}, {}, {}
  local function leave(change, why)
    table.insert(left, ("%s\n  %s"):format(text.one_line(change.file.path), text.one_line(why)))
  end
  local function write(change, arguments)
    written[#writes + 1], writes[#writes + 1] = change, arguments
  end
  for _, change in ipairs(changes) do
    local buf, chosen, itself = buffers.find(change.path), kept_of(change)
    if buf and vim.bo[buf].modified then
      leave(change, "has unsaved edits")
    elseif change.textual and (chosen[1] or itself) then
      table.insert(textual, change)
    elseif chosen[1] then
      write(change, named(change, { exists = change.is ~= "" }))
    end
  end
  if #left + #textual + #writes == 0 then
    return notify.info("nothing is kept yet")
  end
  with_reaches(session, textual, function(reaches)
    ask.read_index({ id = session.id, files = vim.tbl_map(named, textual) }, function(found)
      for index, change in ipairs(textual) do
        if found[index].problem then
          leave(change, found[index].problem)
        else
          write(change, with_hunks(change, found[index], reaches[index], leave))
        end
      end
      ask.write_index({ id = session.id, files = writes }, function(outcomes)
        local staged = 0
        for index, outcome in ipairs(outcomes) do
          staged = staged + (outcome.changed and 1 or 0)
          if outcome.problem then
            leave(written[index], outcome.problem)
          end
        end
        report(staged, left)
      end)
    end)
  end)
end

---@param session reprise.Session
---@param listing reprise.review.Listing
function M.run(session, listing)
  kept.read(session, listing, function(changes)
    stage(session, changes)
  end)
end

return M
