-- The saved prompts of the `prompts` option.
local config = require("reprise.config")

local M = {}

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
---@return string?
function M.text(name)
  return config.options.prompts[name] or nil
end

---@param typed string
---@param commands? { name: string }[]
---@return string? text What `/name` at the start stands for, and then the rest.
function M.expand(typed, commands)
  local name, rest = typed:match("^/(%S+)%s*(.*)$")
  if name and vim.list_contains(M.names(commands), name) then
    return M.text(name) .. (rest == "" and "" or "\n\n" .. rest)
  end
end

return M
