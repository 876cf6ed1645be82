-- A source for nvim-cmp.

local completion = require("reprise.completion")

local Source = {}

---@type table? We register one ourselves, and the user's set-up may add another later.
local newest

function Source.new()
  newest = setmetatable({}, { __index = Source })
  return newest
end

---@return boolean
function Source:is_available()
  return self == newest and completion.claim(function()
    require("cmp").complete()
  end)
end

---@return string[]
function Source:get_trigger_characters()
  return { "@", "/", ":" }
end

---@return string
function Source:get_keyword_pattern()
  return [[\%(@\|^/\)\S*]]
end

---@return string
function Source:get_position_encoding_kind()
  return "utf-8"
end

---@param params { context: { bufnr: integer, cursor: { row: integer }, cursor_before_line: string } }
---@param callback fun(response: table)
function Source:complete(params, callback)
  local context = params.context
  local row, text = context.cursor.row, context.cursor_before_line
  completion.find_lsp_items(context.bufnr, row, text, function(items)
    callback({ items = items, isIncomplete = true })
  end)
end

return Source
