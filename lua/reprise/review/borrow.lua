-- Our keys in one of the user's own buffers, whose mappings come back afterwards.
local keys = require("reprise.ui.keys")

local M = {}

---@param buf integer
---@return table<string, table> mappings By mode and key.
local function mappings_of(buf)
  local found = {}
  for _, mode in ipairs({ "n", "i" }) do
    for _, mapping in ipairs(vim.api.nvim_buf_get_keymap(buf, mode)) do
      found[mode .. mapping.lhs] = mapping
    end
  end
  return found
end

---@param buf integer
---@param scope string
---@param handlers reprise.Handlers
---@return fun() give_back
function M.keys(buf, scope, handlers)
  local theirs = mappings_of(buf)
  keys.map(buf, scope, handlers)
  local ours = mappings_of(buf)
  return function()
    for name, mapping in pairs(vim.api.nvim_buf_is_valid(buf) and mappings_of(buf) or {}) do
      local own = ours[name] and ours[name].callback
      if own and own == mapping.callback and own ~= (theirs[name] or {}).callback then
        vim.api.nvim_buf_del_keymap(buf, name:sub(1, 1), mapping.lhs)
        vim.api.nvim_buf_call(buf, function()
          return theirs[name] and vim.fn.mapset(theirs[name])
        end)
      end
    end
  end
end

return M
