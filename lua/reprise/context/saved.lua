-- The saved prompts of the `prompts` option.
local config = require("reprise.config")

local M = {}

---With nothing selected, these are about the whole buffer.
local WIDENED = { explain = true, test = true }

---@param commands? { name: string }[] The agent's own, which win.
---@return string[] names
function M.names(commands)
  local texts = vim.tbl_extend("force", {}, config.options.prompts)
  for _, command in ipairs(commands or {}) do
    texts[command.name] = nil
  end
  return vim.fn.sort(vim.tbl_filter(function(name)
    return texts[name] ~= false
  end, vim.tbl_keys(texts)))
end

---@param name string
---@param from? reprise.context.Origin Where it is used.
---@return string?
function M.text(name, from)
  local text = config.options.prompts[name] or nil
  local buf = from and not from.line1 and from.buf
  if text and WIDENED[name] and buf and vim.api.nvim_buf_get_mark(buf, "<")[1] == 0 then
    return (text:gsub("@selection%f[%W]", "@buffer"))
  end
  return text
end

---@param typed string
---@param commands? { name: string }[]
---@param from? reprise.context.Origin
---@return string? text What `/name` at the start stands for, and then the rest.
function M.expand(typed, commands, from)
  local name, rest = typed:match("^/(%S+)%s*(.*)$")
  if name and vim.list_contains(M.names(commands), name) then
    return M.text(name, from) .. (rest == "" and "" or "\n\n" .. rest)
  end
end

return M
