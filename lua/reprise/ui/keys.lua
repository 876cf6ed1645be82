-- Buffer-local keys as the user has configured them, and the `g?` list.
local buffers = require("reprise.ui.buffers")
local config = require("reprise.config")
local defaults = require("reprise.config.keys")
local text = require("reprise.text")

local M = {}

---@class reprise.Conditional
---@field when fun(): boolean While this is false, the key does what it does elsewhere.
---@field run fun(...)

---@alias reprise.Handlers table<string, fun(...)|reprise.Conditional>

---@param scope string
---@param name string
---@return string[]
local function keys_of(scope, name)
  local keys = config.options.keys[scope][name]
  return type(keys) == "table" and keys or { keys or nil }
end

---@param scope string
---@param name string
---@param insert? boolean Prefer one that works in Insert mode.
---@return string? key To show in a hint.
function M.first(scope, name, insert)
  local keys = keys_of(scope, name)
  local key = vim.iter(keys):find(function(each)
    return vim.startswith(each, "i_") == (insert or false)
  end) or keys[1]
  return key and (key:gsub("^i_", ""))
end

---@param buf integer
---@param scope string
---@param handlers reprise.Handlers
---@param ... any What each handler is called with.
function M.map(buf, scope, handlers, ...)
  local arguments = { ... }
  for _, action in ipairs(defaults[scope]) do
    local handler = handlers[action.name]
    for _, key in ipairs(keys_of(scope, action.name)) do
      local lhs, insert = key:gsub("^i_", "")
      local options = { buffer = buf, nowait = true, desc = action.desc }
      vim.keymap.set(insert == 1 and "i" or "n", lhs, function()
        if type(handler) == "function" then
          handler(unpack(arguments))
        elseif handler.when() then
          handler.run(unpack(arguments))
        else
          local count = vim.v.count > 0 and insert == 0 and vim.v.count or ""
          vim.api.nvim_feedkeys(count .. vim.keycode(lhs), "in", false)
        end
      end, options)
    end
  end
end

---As if typed, so that Neovim itself says why the last window cannot close.
function M.close_window()
  vim.api.nvim_feedkeys(vim.keycode("<C-w>c"), "in", false)
end

---@param keys string[]
---@return string label A key that works in both modes is named once.
local function label(keys)
  local shown = vim.tbl_filter(function(key)
    return not (vim.startswith(key, "i_") and vim.list_contains(keys, key:sub(3)))
  end, keys)
  return table.concat(shown, " ")
end

---@param ... string Scopes.
function M.show_help(...)
  local rows, key_width, desc_width = {}, 0, 0
  for _, scope in ipairs({ ... }) do
    for _, action in ipairs(defaults[scope]) do
      local keys = label(keys_of(scope, action.name))
      if keys ~= "" then
        table.insert(rows, { keys, action.desc })
        key_width, desc_width = math.max(key_width, #keys), math.max(desc_width, #action.desc)
      end
    end
  end
  buffers.stop_insert()
  local buf = buffers.create()
  local drawn = vim.tbl_map(function(row)
    return { { " " }, { text.fit(row[1], key_width + 2), "RepriseKey" }, { row[2] } }
  end, rows)
  buffers.draw(buf, drawn)
  local columns, lines = buffers.screen()
  local width = math.min(key_width + desc_width + 4, columns - 2)
  local height = math.min(#rows, lines - 2)
  local win = vim.api.nvim_open_win(buf, true, {
    relative = "editor",
    row = (lines - height - 2) / 2,
    col = (columns - width - 2) / 2,
    width = math.max(1, width),
    height = math.max(1, height),
    border = buffers.border(),
    title = " Keys ",
    zindex = 60,
  })
  vim.bo[buf].bufhidden = "wipe"
  M.map(buf, "help", { close = M.close_window })
  vim.api.nvim_create_autocmd({ "WinLeave", "VimResized" }, {
    once = true,
    callback = vim.schedule_wrap(function()
      buffers.wipe(buf)
    end),
  })
  buffers.dress(win, "reprise-keys", { wrap = false })
end

return M
