-- Stages what was kept, and nothing else that differs from the index.
local ask = require("reprise.review.ask")
local buffers = require("reprise.files.buffers")
local hunks = require("reprise.review.hunks")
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

---@param change reprise.review.Change
---@param found reprise.InIndex
---@param result string|false The file as the agent left it.
---@param leave fun(change: reprise.review.Change, why: string)
---@return table? arguments
local function with_hunks(change, found, result, leave)
  local chosen, itself = kept_of(change)
  -- A review also shows the user's later edits, which keeping a file passes over with the rest.
  local agents = hunks.ranges(hunks.split(change.old), hunks.split(result or ""))
  local theirs = vim.tbl_filter(function(hunk)
    return vim.iter(agents):any(function(each)
      return merge.touch(each.old, hunk.old)
    end)
  end, chosen)
  if #theirs < #chosen then
    leave(change, some_hunks(#chosen - #theirs) .. " of your own")
  end
  local merged, applied, refused = merge.apply(change, theirs, found.text)
  if refused > 0 then
    leave(change, some_hunks(refused) .. " on lines with other unstaged changes")
  end
  if applied > 0 or itself then
    local with_mode = itself and change.file.modes ~= nil
    return named(
      change,
      { oid = found.oid, text = vim.base64.encode(merged), with_mode = with_mode }
    )
  end
end

---@param staged integer
---@param left string[]
local function report(staged, left)
  local done = "staged the kept changes of " .. questions.files(staged)
  if #left == 0 then
    return notify.info(staged > 0 and done or "what is kept is staged already")
  end
  local names = vim.list_slice(left, 1, MOST_NAMED)
  names[#names + 1] = #left > #names and ("and %d more"):format(#left - #names) or nil
  local start = staged > 0 and done .. ". Not staged" or "not staged"
  notify.warn(("%s: %s"):format(start, table.concat(names, ", ")))
end

---@param session reprise.Session
---@param changes reprise.review.Change[]
local function stage(session, changes)
  local left, textual, written, writes = {}, {}, {}, {}
  local function leave(change, why)
    table.insert(left, text.one_line(("%s (%s)"):format(change.file.path, why)))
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
    return notify.info("nothing is kept, so nothing was staged")
  end
  local results = vim.tbl_map(function(change)
    return { id = change.file.id, snapshot = change.file.result }
  end, textual)
  ask.old_contents({ id = session.id, files = results }, function(contents)
    ask.read_index({ id = session.id, files = vim.tbl_map(named, textual) }, function(found)
      for index, change in ipairs(textual) do
        if found[index].problem then
          leave(change, found[index].problem)
        else
          write(change, with_hunks(change, found[index], contents[index], leave))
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
