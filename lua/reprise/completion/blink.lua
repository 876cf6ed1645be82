-- A source for blink.cmp.

local completion = require("reprise.completion")

local Source = {}

function Source.new()
  return setmetatable({}, { __index = Source })
end

---@return boolean
function Source:enabled()
  return completion.claim(function()
    require("blink.cmp.completion.trigger").show({ force = true, trigger_kind = "manual" })
  end)
end

---@return string[]
function Source:get_trigger_characters()
  return { "@", "/", ".", ":" }
end

---@param context { bufnr: integer, cursor: integer[], line: string }
---@param callback fun(response: table)
function Source:get_completions(context, callback)
  local row, column = context.cursor[1], context.cursor[2]
  completion.find_lsp_items(context.bufnr, row, context.line:sub(1, column), function(items)
    callback({ items = items, is_incomplete_forward = true, is_incomplete_backward = true })
  end)
end

return Source
