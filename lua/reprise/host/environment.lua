-- Neovim's environment, on its way to the host and back.
local M = {}

---A terminal of Neovim's has its own.
local OF_THE_OUTER_TERMINAL = { "TERM", "TERMCAP", "COLORTERM", "COLORFGBG", "COLUMNS", "LINES" }

---@param known? table<string, string>
---@return table<string, string> variables
---@return string? block If they differ: each as NAME=value, joined by NUL. In base64, since a value
---can hold any bytes.
function M.since(known)
  local variables = vim.uv.os_environ()
  variables.NVIM = vim.v.servername -- as every job gets
  if vim.deep_equal(variables, known) then
    return variables
  end
  local entries = {}
  for name, value in pairs(variables) do
    table.insert(entries, name .. "=" .. value)
  end
  return variables, vim.base64.encode(table.concat(entries, "\0"))
end

---@param entries string[] Each as NAME=value.
---@return table<string, string>
function M.for_terminal(entries)
  local variables = {}
  for _, entry in ipairs(entries) do
    local name, value = entry:match("^([^=]+)=(.*)$")
    if name and not vim.list_contains(OF_THE_OUTER_TERMINAL, name) then
      variables[name] = value
    end
  end
  return variables
end

return M
