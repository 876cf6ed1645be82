-- What undo and redo ask. Some pickers clip a prompt, so a prompt is one short line, and further
-- details are rows below the answers. The first answer always leaves the files as they are.
local bar = require("reprise.review.bar")
local text = require("reprise.text")

local M = {}

---What an 80-column screen leaves, after a picker's border and numbers.
local WIDTH = 68
local MOST_ROWS = 6

M.STOP = "Stop: leave everything as it is"
local VERB = { undo = "Revert", redo = "Overwrite" }
---A redo brings back what an undo has replaced, but nothing does so for a redo.
local ANYWAY = { undo = "Revert %s anyway", redo = "Overwrite %s anyway (cannot be undone)" }

---@alias reprise.review.Answers { yes: string[], no: string[], pass_over: boolean }

---@param count integer
---@return string
function M.files(count)
  return ("%d file%s"):format(count, count == 1 and "" or "s")
end

---@param reason reprise.Reason|reprise.MergeConflict
---@param width? integer
---@return string
function M.explain(reason, width)
  width = width or WIDTH
  local why = (" (%s)"):format(text.cut(reason.why, 40))
  local cut = reason.id and bar.cut_path or text.cut
  return cut(reason.name, width - vim.api.nvim_strwidth(why)) .. why
end

---@param reasons reprise.Reason[]
---@return integer count So many get a row of their own.
local function count_named(reasons)
  -- A picker takes some 40% of the screen, and needs 6 lines for its input and the answers.
  local rows = math.max(3, math.min(MOST_ROWS, math.floor(vim.o.lines * 0.4) - 6))
  return #reasons > rows and rows - 1 or #reasons
end

---@param reasons reprise.Reason[]
---@return string[]
function M.rows(reasons)
  local rows = vim.tbl_map(function(reason)
    return M.explain(reason, WIDTH - 2)
  end, vim.list_slice(reasons, 1, count_named(reasons)))
  table.insert(rows, #reasons > #rows and ("and %d more"):format(#reasons - #rows) or nil)
  return rows
end

---@param prompt string
---@param choices string[]
---@param reasons reprise.Reason[]|reprise.MergeConflict[]
---@param on_choice fun(index: integer) Not called if the user backs out.
---@param on_cancel? fun()
function M.select(prompt, choices, reasons, on_choice, on_cancel)
  for _, row in ipairs(M.rows(reasons)) do
    table.insert(choices, "· " .. row)
  end
  vim.ui.select(choices, { prompt = prompt }, function(_, index)
    if index then
      on_choice(index)
    elseif on_cancel then
      on_cancel()
    end
  end)
end

---@param list string[]
---@param reasons reprise.Reason[]
local function add(list, reasons)
  for _, reason in ipairs(reasons) do
    table.insert(list, reason.id)
  end
end

---@param name "undo"|"redo"
---@param doubts reprise.Reason[]
---@param answers reprise.review.Answers
---@param done fun()
---@param stop fun()
local function one_by_one(name, doubts, answers, done, stop)
  if #doubts == 0 then
    return done()
  end
  local prompt = ("%s %s?"):format(VERB[name], M.explain(doubts[1], WIDTH - #VERB[name] - 2))
  M.select(prompt, { "Leave it alone", ANYWAY[name]:format("it"), M.STOP }, {}, function(index)
    if index == 3 then
      return stop()
    end
    add(index == 2 and answers.yes or answers.no, { doubts[1] })
    one_by_one(name, vim.list_slice(doubts, 2), answers, done, stop)
  end, stop)
end

---@param name "undo"|"redo"
---@param doubts reprise.Reason[]
---@param answers reprise.review.Answers
---@param done fun()
---@param stop fun()
function M.doubts(name, doubts, answers, done, stop)
  if #doubts == 1 then
    return one_by_one(name, doubts, answers, done, stop)
  end
  local prompt = ("%s %d files that may hold other work?"):format(VERB[name], #doubts)
  local choices = { "Leave them alone", ANYWAY[name]:format("them"), "Decide file by file", M.STOP }
  M.select(prompt, choices, doubts, function(index)
    local row = index - 4 -- of the details
    if row == 0 then
      return stop()
    elseif index > 2 then
      if row > 0 and row <= count_named(doubts) then
        table.insert(doubts, 1, table.remove(doubts, row))
      end
      return one_by_one(name, doubts, answers, done, stop)
    end
    add(index == 2 and answers.yes or answers.no, doubts)
    done()
  end, stop)
end

---@param name "undo"|"redo"
---@param blocked reprise.Reason[]
---@param others integer
---@param answers reprise.review.Answers
---@param done fun()
---@param stop fun()
function M.the_rest(name, blocked, others, answers, done, stop)
  local prompt = ("%s cannot be restored. Go on with the %s?"):format(M.files(#blocked), name)
  local rest = others == 1 and "file" or M.files(others)
  local choices = { "Leave everything alone", "Restore the other " .. rest }
  M.select(prompt, choices, blocked, function(index)
    if index ~= 2 then
      return stop()
    end
    add(answers.no, blocked)
    done()
  end, stop)
end

---@param title string
---@param passed reprise.Reason[]
---@param answers reprise.review.Answers
---@param done fun()
---@param stop fun()
function M.pass_over(title, passed, answers, done, stop)
  local turns = #passed == 1 and "A later turn is" or #passed .. " later turns are"
  local choices = { "Leave everything alone", ("Revert %s anyway"):format(text.cut(title, 50)) }
  M.select(turns .. " not undone. Go further back?", choices, passed, function(index)
    if index ~= 2 then
      return stop()
    end
    answers.pass_over = true
    done()
  end, stop)
end

return M
