-- Undo and redo: passes the host's questions to the user, and says what was done.
local ask = require("reprise.review.ask")
local buffers = require("reprise.files.buffers")
local keys = require("reprise.ui.keys")
local notify = require("reprise.notify")
local questions = require("reprise.review.questions")
local text = require("reprise.text")

local M = {}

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
function M.modified_buffers()
  local ticks = {}
  for _, buf in ipairs(buffers.of_files()) do
    if vim.bo[buf].modified then
      ticks[path_of(buf)] = vim.api.nvim_buf_get_changedtick(buf)
    end
  end
  return ticks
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

---Brings the buffers and the open review up to date.
---@param name "undo"|"redo"|"merge"
---@param unsaved table<string, integer>
---@param paths string[]
function M.show_changed(name, unsaved, paths)
  reload(unsaved, paths)
  if M.on_done then
    M.on_done(name, paths)
  end
  require("reprise.files").reload_changed()
end

---@param name "undo"|"redo"
---@param outcome reprise.Attempt
local function report(name, outcome)
  local done = name == "undo" and "reverted " or "put back "
  local summary = done .. questions.files(#outcome.ready)
  if outcome.left > 0 then
    summary = ("%s, left %d"):format(summary, outcome.left)
  elseif #outcome.ready == 0 then
    summary = name == "undo" and "already undone on disk" or "nothing to put back"
  end
  local message = ("%s: %s"):format(summary, outcome.title)
  if outcome.unreached ~= "" then
    return notify.warn(("%s. There is %s."):format(message, text.one_line(outcome.unreached)))
  end
  notify.info(text.cut(message, math.max(40, vim.v.echospace - 10)))
end

---@param name "undo"|"redo"
---@param blocked reprise.Reason[]
local function report_blocked(name, blocked)
  local way_on = "Clear the cause and try again"
  local key = name == "undo" and keys.first("transcript", "undo")
  if key then
    way_on = ("%s, or press %s on an earlier turn to go further back"):format(way_on, key)
  end
  local reasons = table.concat(questions.rows(blocked), ", ")
  notify.warn(("no file was changed. Cannot restore %s. %s."):format(reasons, way_on))
end

---@param session reprise.Session
---@param name "undo"|"redo"
---@param arguments? table
---@param done? fun(changed: boolean, outcome: reprise.Attempt) Once it is through.
---@param watch? fun(step: "working"|"asking"|"stopped"|"refused") Hears of every other step.
function M.run(session, name, arguments, done, watch)
  watch = watch or function() end
  local function stop()
    watch("stopped")
  end
  local answers = { yes = {}, no = {}, pass_over = false }
  local function attempt()
    watch("working")
    local unsaved = M.modified_buffers()
    local consent = vim.tbl_extend("keep", answers, {
      unsaved = vim.tbl_map(vim.text.hexencode, vim.tbl_keys(unsaved)),
    })
    local asked = vim.tbl_extend("keep", { id = session.id, consent = consent }, arguments or {})
    local intent = name == "undo" and ask.undo or ask.redo
    intent(asked, function(outcome)
      watch("asking")
      if #outcome.passed > 0 then
        return questions.pass_over(outcome.title, outcome.passed, answers, attempt, stop)
      elseif #outcome.doubts > 0 then
        return questions.doubts(name, outcome.doubts, answers, attempt, stop)
      elseif #outcome.blocked > 0 and #outcome.ready > 0 then
        return questions.the_rest(name, outcome.blocked, #outcome.ready, answers, attempt, stop)
      elseif #outcome.blocked > 0 then
        report_blocked(name, outcome.blocked)
        return stop()
      end
      watch("working")
      M.show_changed(name, unsaved, outcome.ready)
      vim.cmd.redraw()
      report(name, outcome)
      if done then
        done(#outcome.ready > 0, outcome)
      end
    end, function(message)
      M.refused(message)
      watch("refused")
    end)
  end
  attempt()
end

return M
