-- From a line of code to the turn that wrote it, and from a file to its conversations.
local files = require("reprise.files.buffers")
local host = require("reprise.host")
local notify = require("reprise.notify")
local text = require("reprise.text")

local M = {}

---No larger file is recorded: store/deltas.py has the same number.
local MOST_MEGABYTES = 2
local MOST_NAMED_TURNS = 4

---@class reprise.LineOrigin
---@field session string
---@field turn integer From 1.
---@field prompt string
---@field agent string
---@field time integer

---@param buf? integer
---@return boolean
local function is_too_large(buf)
  return buf ~= nil and files.size(buf) > MOST_MEGABYTES * 2 ^ 20
end

---@param path string
---@param line integer
---@param buf? integer Its text counts, saved or not.
---@param done fun(found: reprise.Blamed)
---@param failed? fun(message: string)
local function ask(path, line, buf, done, failed)
  local lines = buf and table.concat(vim.api.nvim_buf_get_lines(buf, 0, -1, false), "\n")
  host.ask.blame({ path = vim.text.hexencode(path), line = line, text = lines }, done, failed)
end

---@return string? path Of the current buffer; if it has none, the user is told.
local function current_file()
  local path = vim.api.nvim_buf_get_name(0)
  if vim.bo.buftype == "" and path ~= "" then
    return path
  end
  notify.warn("blame works in the window of a file, and this is none")
end

---@param time number
---@return string
local function ago(time)
  local age = require("reprise.history.list").age(time)
  return age == "now" and "just now" or age .. " ago"
end

---@param origin reprise.Origin
local function open(origin)
  local switching = require("reprise.session.switching")
  local start = vim.fn.strcharpart(vim.trim(origin.prompt):match("^[^\n%z]*"), 0, 60)
  switching.open(origin.session, { position = origin.position, query = start })
  switching.show({ focus = true })
  require("reprise.panel").focus("transcript")
end

---Calls back once, also after a failure.
---@param place { path?: string, line?: integer }
---@param callback fun(origin?: reprise.LineOrigin)
function M.origin(place, callback)
  vim.validate("path", place.path, "string", true)
  vim.validate("line", place.line, function(line)
    return type(line) == "number" and line >= 1 and line < 2 ^ 31 and line % 1 == 0
  end, place.path == nil, "a line number, from 1")
  local path = vim.fn.fnamemodify(place.path or vim.api.nvim_buf_get_name(0), ":p")
  local buf = files.find(path)
  if is_too_large(buf) then
    return callback(nil)
  end
  ask(path, place.line or vim.fn.line("."), buf, function(found)
    local origin = found.origin
    callback(origin and {
      session = origin.session,
      turn = origin.turn,
      prompt = origin.prompt,
      agent = origin.agent,
      time = origin.time,
    })
  end, function(message)
    host.report(message)
    callback(nil)
  end)
end

---@param each reprise.FileConversation
---@return string
local function turns_of(each)
  if #each.turns > MOST_NAMED_TURNS then
    return #each.turns .. " turns"
  end
  return (each.turns[2] and "turns " or "turn ") .. table.concat(each.turns, ", ")
end

---Offers the conversations that changed the current file.
function M.list()
  local path = current_file()
  if not path then
    return
  end
  local name = text.one_line(vim.fs.basename(path))
  host.ask.file_conversations({ path = vim.text.hexencode(path) }, function(found)
    if not found[1] then
      return notify.info(("no turn is known to have changed %s"):format(name))
    end
    local title, agent = 0, 0
    for _, each in ipairs(found) do
      title = math.max(title, vim.api.nvim_strwidth(text.cut(each.title, 40)))
      agent = math.max(agent, vim.api.nvim_strwidth(text.cut(each.last.agent, 12)))
    end
    vim.ui.select(found, {
      prompt = "Conversations that changed " .. name,
      kind = "reprise.blame",
      format_item = function(each)
        local who, when = text.fit(each.last.agent, agent), ago(each.last.time)
        return ("%s  %s  %8s  %s"):format(text.fit(each.title, title), who, when, turns_of(each))
      end,
    }, function(chosen)
      if chosen then
        open(chosen.last)
      end
    end)
  end)
end

---@return any[] place It differs once the user has gone on to something else.
local function whereabouts()
  local mode = vim.api.nvim_get_mode().mode
  return { vim.fn.win_getid(), vim.fn.bufnr(), vim.b.changedtick, vim.fn.line("."), mode }
end

---@param line? integer By default, the cursor's.
function M.show(line)
  local path, buf = current_file(), vim.api.nvim_get_current_buf()
  if not path then
    return
  elseif is_too_large(buf) then
    return notify.warn(("blame leaves out files over %d MB"):format(MOST_MEGABYTES))
  end
  line = math.max(1, line or vim.fn.line("."))
  local asked_at = whereabouts()
  ask(path, line, buf, function(found)
    local origin = found.origin
    if not origin then
      local others = found.known > 0 and "this line" or "any line of this file"
      return notify.info("no turn is known to have written " .. others)
    end
    local float = require("reprise.blame.float")
    local wanted = { session = origin.session, position = origin.position, width = float.width() }
    host.ask.turn_summary(wanted, function(summary)
      local about = ("%s · %s · turn %d"):format(origin.agent, ago(origin.time), origin.turn)
      if not vim.deep_equal(asked_at, whereabouts()) then
        return notify.aside(
          ("line %d: %s of %s"):format(line, about, summary.title),
          nil,
          notify.info
        )
      end
      local shown = { line = line, lines = found.lines, about = about, blocks = summary.blocks }
      shown.title = not vim.startswith(origin.prompt, summary.title) and summary.title or nil
      float.open(shown, {
        open = function()
          open(origin)
        end,
        file = M.list,
      })
    end)
  end)
end

return M
