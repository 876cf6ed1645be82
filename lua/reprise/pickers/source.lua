-- What the adapters for other plugins' pickers share.
local text = require("reprise.text")

local M = {}

local LIMIT = 200
local TITLE_WIDTH = 40

---@param options reprise.SessionsOptions A picker's options. Those that are not ours are ignored.
---@param query string
---@param callback fun(rows: reprise.Row[])
function M.find(options, query, callback)
  require("reprise").sessions({
    query = query,
    scope = options.scope,
    agent = options.agent,
    pinned = options.pinned,
    archived = options.archived or false,
    limit = options.limit or LIMIT,
  }, callback)
end

---@param row reprise.Row
---@return reprise.Chunk[]
function M.chunks(row)
  local day = row.updated_at > 0 and os.date("%Y-%m-%d", math.floor(row.updated_at)) or ""
  local title = row.title == "" and "(untitled)" or row.title
  return {
    { ("%10s  "):format(day), "Number" },
    { text.fit(row.agent, 8) .. "  ", "Identifier" },
    { row.snippet and text.cut(title, TITLE_WIDTH) or text.one_line(title) },
    { row.snippet and "  " .. text.one_line(row.snippet) or "", "Comment" },
  }
end

return M
