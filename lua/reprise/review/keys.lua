-- A review's keys, in our buffers and lent to the user's, whose own mappings come back afterwards.
local config = require("reprise.config")
local defaults = require("reprise.config.keys")
local keys = require("reprise.ui.keys")

local M = {}

local namespace = vim.api.nvim_create_namespace("reprise.review.keys")

---@param buf integer
---@return table<string, table> mappings By mode and key.
local function mappings_of(buf)
  local found = {}
  for _, mode in ipairs(vim.api.nvim_buf_is_valid(buf) and { "n", "i", "o" } or {}) do
    for _, mapping in ipairs(vim.api.nvim_buf_get_keymap(buf, mode)) do
      found[mode .. mapping.lhs] = mapping
    end
  end
  return found
end

---@class reprise.review.Loan
---@field buf integer
---@field is_whole fun(): boolean Whether nobody has mapped over our keys, or removed them.
---@field give_back fun()

---@param buf integer
---@param map fun() Maps keys in the buffer, to Lua functions.
---@return reprise.review.Loan
local function borrow(buf, map)
  local theirs, ours = mappings_of(buf), {}
  map()
  for name, mapping in pairs(mappings_of(buf)) do
    if mapping.callback and mapping.callback ~= (theirs[name] or {}).callback then
      ours[name] = mapping.callback
    end
  end
  local function still_ours()
    local now = mappings_of(buf)
    return vim.tbl_filter(function(name)
      return (now[name] or {}).callback == ours[name]
    end, vim.tbl_keys(ours))
  end
  return {
    buf = buf,
    is_whole = function()
      return #still_ours() == vim.tbl_count(ours)
    end,
    give_back = function()
      for _, name in ipairs(still_ours()) do
        vim.api.nvim_buf_del_keymap(buf, name:sub(1, 1), name:sub(2))
        vim.api.nvim_buf_call(buf, function()
          return theirs[name] and vim.fn.mapset(name:sub(1, 1), false, theirs[name])
        end)
      end
    end,
  }
end

---@param buf integer
---@param handlers reprise.Handlers
---@param scope? string Of the keys, if not a review's.
---@return reprise.review.Loan
function M.lend(buf, handlers, scope)
  return borrow(buf, function()
    keys.map(buf, scope or "review", handlers)
  end)
end

---@param scope string
---@return table<string, { key: string, desc: string }[]> keys Those that begin with an operator.
local function by_operator(scope)
  local found = {}
  for _, action in ipairs(defaults[scope]) do
    for _, key in
      ipairs(vim.iter({ config.options.keys[scope][action.name] or {} }):flatten():totable())
    do
      local operator = key:match("^([dcy=!>]).")
      if operator then
        found[operator] = found[operator] or {}
        table.insert(found[operator], { key = key, desc = action.desc })
      end
    end
  end
  return found
end

---After 'timeoutlen', the `d` of `do` is taken for the operator. While that is pending, the
---rest of each key is mapped, and types the whole key again. Those mappings must be there before
---the mode changes, which is when which-key lists them.
---@param group integer
---@param has_keys fun(): boolean Whether the review's keys work where the cursor is.
---@param scope? string Of the keys, if not a review's.
---@return fun() stop
function M.outlast_timeout(group, has_keys, scope)
  local operators, loan = by_operator(scope or "review"), nil
  local function give_back()
    if loan then
      loan.give_back()
      loan = nil
    end
  end
  vim.on_key(function(operator)
    if not (operators[operator] and vim.fn.mode(true) == "n" and has_keys()) then
      return
    end
    give_back()
    local buf = vim.api.nvim_get_current_buf()
    loan = borrow(buf, function()
      for _, each in ipairs(operators[operator]) do
        local rest = each.key:sub(2)
        vim.api.nvim_buf_set_keymap(buf, "o", rest, "", {
          callback = function()
            -- The letter may have been another command's, as in `fd`.
            return vim.v.operator == operator and "<C-\\><C-n>" .. each.key or rest
          end,
          expr = true,
          replace_keycodes = true,
          nowait = true,
          desc = each.desc,
        })
      end
    end)
  end, namespace)
  vim.api.nvim_create_autocmd("SafeState", { group = group, callback = give_back })
  return function()
    vim.on_key(nil, namespace)
    give_back()
  end
end

return M
