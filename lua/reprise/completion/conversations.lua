-- Past conversations, as candidates for "@". The host finds them by the words of their titles.

local conversations = require("reprise.context.conversations")
local host = require("reprise.host")
local text = require("reprise.text")

local M = {}

local MOST_ALONE, MOST_AMONG_FILES = 30, 3
local TITLE_WIDTH = 40
---Files wait no longer than this for a host that is busy or starting.
local PATIENCE_MS = 80

---@type { wanted: table, found: reprise.completion.Candidate[] }? For the menu that it renews.
local late

---@param row reprise.Row
---@param cwd string
---@return reprise.completion.Candidate
local function candidate(row, cwd)
  local title, day = text.one_line(row.title), os.date("%b %d", row.updated_at)
  local folder = row.cwd ~= cwd and " in " .. text.cut(vim.fs.basename(row.cwd), 16) or ""
  local word = conversations.mention(row)
  return {
    word = word,
    label = conversations.PREFIX .. " " .. text.cut(title, TITLE_WIDTH),
    kind = "Reference",
    summary = ("%s, %s%s"):format(row.agent, day, folder),
    description = ("%s\n\n%s, %s, in %s"):format(title, row.agent, day, row.cwd),
    also = title,
  }
end

---@param query string what follows the "@"
---@return boolean
function M.are_asked_for(query)
  return vim.startswith(query, conversations.PREFIX)
end

---@param session reprise.completion.Session
---@param query string what follows the "@"
---@param callback fun(found: reprise.completion.Candidate[]) Called once.
---@param renew fun() Called if they came too late for that.
function M.match(session, query, callback, renew)
  local alone = M.are_asked_for(query)
  if not session.id or query:find(alone and "#" or "/") then
    return callback({})
  end
  local wanted = {
    words = query:sub(alone and #conversations.PREFIX + 1 or 1):gsub("[-_]", " "),
    cwd = session.cwd,
    but = session.id,
    limit = alone and MOST_ALONE or MOST_AMONG_FILES,
  }
  local kept = late
  late = nil
  if kept and vim.deep_equal(kept.wanted, wanted) then
    return callback(kept.found)
  end
  local answered = false
  local function answer(found)
    if not answered then
      answered = true
      callback(found)
    elseif #found > 0 then
      late = { wanted = wanted, found = found }
      renew()
    end
  end
  local function give_up()
    answer({})
  end
  host.ask.conversations(wanted, function(rows)
    answer(vim.tbl_map(function(row)
      return candidate(row, session.cwd)
    end, rows))
  end, give_up)
  if not alone then
    vim.defer_fn(give_up, PATIENCE_MS)
  end
end

return M
