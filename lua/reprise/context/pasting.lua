-- Tells when text comes into a prompt by a paste, from the terminal or from a register.
local images = require("reprise.context.images")

local M = {}

---@class reprise.context.PasteListener
---@field pasting fun(replaces: boolean): fun() Gives what to call once the text is in.
---@field dropped fun(path: string) An image's path was pasted, and is not inserted.

---@type table<integer, reprise.context.PasteListener>
local listeners = {}
---@type fun()? Set while a register is being put.
local put_done
local awaits_register = false

local PUTS = { p = true, P = true, [vim.keycode("<MiddleMouse>")] = true }
local CTRL_R = vim.keycode("<C-r>")
local HOW_TO_INSERT =
  { [CTRL_R] = true, [vim.keycode("<C-o>")] = true, [vim.keycode("<C-p>")] = true }

local function settle()
  local done = put_done
  put_done = nil
  if done then
    done()
  end
end

---Neovim has no event for a put. This also sees the keys that mappings and `:normal` run.
---@param key string
---@param typed string
local function on_key(key, typed)
  if typed ~= "" then
    settle()
  end
  local listener = listeners[vim.api.nvim_get_current_buf()]
  if not listener then
    return
  end
  local mode = vim.api.nvim_get_mode().mode
  local inserting = mode:find("^[iR]") ~= nil
  local names_register = awaits_register and not HOW_TO_INSERT[key]
  awaits_register = inserting and (key == CTRL_R or (awaits_register and not names_register))
  local puts = PUTS[key] and (#key > 1 or not inserting)
  if (names_register or puts) and not put_done then
    put_done = listener.pasting(mode:find("^[vV\22]") ~= nil)
    vim.schedule(settle)
  end
end

local function watch_terminal()
  local paste, held = vim.paste, nil ---@type function, string[]?
  ---@diagnostic disable-next-line: duplicate-set-field
  vim.paste = function(lines, phase)
    local listener = vim.fn.getcmdtype() == "" and listeners[vim.api.nvim_get_current_buf()]
    if phase == -1 or phase == 1 then
      held = listener and {} or nil
    end
    if not held then
      return paste(lines, phase)
    end
    held[#held + 1] = table.concat(lines, "\n") -- only the whole tells whether it is a path
    if phase == 1 or phase == 2 then
      return true
    end
    local whole = table.concat(held)
    held = nil
    local paths = listener and images.dropped(whole) or {}
    if listener and #paths > 0 then
      vim.iter(paths):each(listener.dropped)
      return true
    end
    local done = listener and listener.pasting(vim.fn.mode():find("^[vV\22]") ~= nil)
    local result = paste(vim.split(whole, "\n", { plain = true }), -1)
    if done then
      done()
    end
    return result
  end
end

local watching = false

---@param buf integer
---@param listener reprise.context.PasteListener
function M.watch(buf, listener)
  if not watching then
    watching = true
    vim.on_key(on_key, vim.api.nvim_create_namespace("reprise.pasting"))
    watch_terminal()
  end
  listeners[buf] = listener
  vim.api.nvim_create_autocmd("BufWipeout", {
    buffer = buf,
    callback = function()
      listeners[buf] = nil
    end,
  })
end

M.settle = settle

return M
