-- Undo and redo: asks about the files that the host has doubts about, and says what was done.
local intents = require("reprise.review.ask")
local buffers = require("reprise.files.buffers")
local keys = require("reprise.ui.keys")
local notify = require("reprise.notify")
local text = require("reprise.text")

local M = {}

local NAMED_FILES = 3

---@class reprise.review.Reason
---@field id string
---@field path string
---@field why string

---@class reprise.review.Outcome
---@field title string
---@field doubts reprise.review.Reason[] If there are any, nothing was done.
---@field failed reprise.review.Reason[]
---@field restored string[] Real paths.
---@field left integer

---@alias reprise.review.Answers { yes: string[], no: string[] }

---@type fun(name: string, restored: string[])? The open review's.
M.on_done = nil

---@param message string
function M.refused(message)
  if message ~= "" then
    notify.warn(message)
  end
end

---@param buf integer
---@return string
local function path_of(buf)
  return vim.fn.resolve(vim.api.nvim_buf_get_name(buf))
end

---@return table<string, integer> ticks Of the modified buffers, by their files' real paths.
local function modified_buffers()
  local ticks = {}
  for _, buf in ipairs(buffers.of_files()) do
    if vim.bo[buf].modified then
      ticks[path_of(buf)] = vim.api.nvim_buf_get_changedtick(buf)
    end
  end
  return ticks
end

---@param count integer
---@return string
local function files(count)
  return ("%d file%s"):format(count, count == 1 and "" or "s")
end

---@param reasons reprise.review.Reason[]
---@return string
local function describe(reasons)
  local parts = vim.tbl_map(function(reason)
    return ("%s (%s)"):format(text.one_line(reason.path), reason.why)
  end, vim.list_slice(reasons, 1, NAMED_FILES))
  local rest = #reasons - #parts
  return table.concat(parts, ", ") .. (rest > 0 and (" and %d more"):format(rest) or "")
end

---@param verb string
---@param doubts reprise.review.Reason[]
---@param answers reprise.review.Answers
---@param done fun() Not called if the user backs out.
local function ask(verb, doubts, answers, done)
  local them = #doubts == 1 and "it" or "them"
  local choices = { "Leave " .. them .. " alone", ("%s %s anyway"):format(verb, them) }
  table.insert(choices, #doubts > 1 and "Decide file by file" or nil)
  local function one_by_one(index)
    if index > #doubts then
      return done()
    end
    ask(verb, { doubts[index] }, answers, function()
      one_by_one(index + 1)
    end)
  end
  vim.ui.select(choices, { prompt = ("%s %s?"):format(verb, describe(doubts)) }, function(_, index)
    if index == 3 then
      one_by_one(1)
    elseif index then
      for _, doubt in ipairs(doubts) do
        table.insert(index == 2 and answers.yes or answers.no, doubt.id)
      end
      done()
    end
  end)
end

---@param unsaved table<string, integer> Edits that the user agreed to drop. `u` brings them back.
---@param restored string[]
local function reload(unsaved, restored)
  for _, buf in ipairs(buffers.of_files()) do
    local path = path_of(buf)
    if vim.list_contains(restored, path) then
      if not vim.uv.fs_stat(path) then
        vim.b[buf].reprise_deleted = true -- No warning of what the user has asked for.
      elseif unsaved[path] == vim.api.nvim_buf_get_changedtick(buf) then
        pcall(buffers.with_options, { undoreload = -1 }, function()
          buffers.command(buf, "edit!")
        end)
      end
    end
  end
end

---@param name "undo"|"redo"
---@param outcome reprise.review.Outcome
local function report(name, outcome)
  local message = ("%s %s"):format(
    name == "undo" and "reverted" or "put back",
    files(#outcome.restored)
  ) .. (outcome.left > 0 and (", left %d"):format(outcome.left) or "") .. ": " .. outcome.title
  if #outcome.failed > 0 then
    local way_on = "Clear the cause and try again"
    local key = name == "undo" and keys.first("transcript", "undo")
    if key then
      way_on = ("%s, or press %s on an earlier turn to go further back"):format(way_on, key)
    end
    notify.warn(("%s. Not restored: %s. %s."):format(message, describe(outcome.failed), way_on))
  else
    notify.info(text.cut(message, math.max(40, vim.v.echospace - 10)))
  end
end

---@param session reprise.Session
---@param name "undo"|"redo"
---@param arguments? table
function M.run(session, name, arguments)
  local answers = { yes = {}, no = {} }
  local function attempt()
    local unsaved = modified_buffers()
    local consent = vim.tbl_extend("keep", answers, {
      unsaved = vim.tbl_map(vim.text.hexencode, vim.tbl_keys(unsaved)),
    })
    local asked = vim.tbl_extend("keep", { id = session.id, consent = consent }, arguments or {})
    local intent = name == "undo" and intents.undo or intents.redo
    ---@param outcome reprise.review.Outcome
    intent(asked, function(outcome)
      if #outcome.doubts > 0 then
        return ask(name == "undo" and "Revert" or "Overwrite", outcome.doubts, answers, attempt)
      end
      reload(unsaved, outcome.restored)
      if M.on_done then
        M.on_done(name, outcome.restored)
      end
      require("reprise.files").reload_changed()
      vim.cmd.redraw()
      report(name, outcome)
    end, M.refused)
  end
  attempt()
end

return M
