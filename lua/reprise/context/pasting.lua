-- Tells when text comes into a prompt by a paste, from the terminal or from a register.
local M = {}

---@class reprise.context.PasteListener
---@field pasting fun(replaces: boolean): fun(pasted?: string) Gives what to call once it is in.
---@field dropped? fun(path: string) An image's path was pasted, and is not inserted.
---@field typed? fun(key: string)

---@type table<integer, reprise.context.PasteListener>
local listeners = {}
---@type reprise.context.PasteListener? For the command line, and other plugins' input boxes.
local of_input
---@type fun()? Set while a register is being put.
local put_done
local awaits_register = false

local PUTS = { p = true, P = true, [vim.keycode("<MiddleMouse>")] = true }
local CTRL_R = vim.keycode("<C-r>")
local CTRL_W = vim.keycode("<C-w>") -- after CTRL-R it gives a word, which has no "@"
local HOW_TO_INSERT =
  { [CTRL_R] = true, [vim.keycode("<C-o>")] = true, [vim.keycode("<C-p>")] = true }

---@return reprise.context.PasteListener?
local function listener_here()
  if vim.fn.getcmdtype() ~= "" then
    return of_input
  end
  local is_box = of_input and (vim.bo.buftype == "nofile" or vim.bo.buftype == "prompt")
  return listeners[vim.api.nvim_get_current_buf()] or is_box and of_input or nil
end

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
  local listener = listener_here()
  if not listener then
    return
  elseif listener.typed then
    listener.typed(typed)
  end
  local mode = vim.api.nvim_get_mode().mode
  local inserting = mode:find("^[iRc]") ~= nil
  local names_register = awaits_register and not HOW_TO_INSERT[key]
  awaits_register = inserting and (key == CTRL_R or (awaits_register and not names_register))
  local puts = PUTS[key] and (#key > 1 or not inserting)
  if (names_register and key ~= CTRL_W or puts) and not put_done then
    put_done = listener.pasting(mode:find("^[vV\22]") ~= nil)
    vim.schedule(settle)
  end
end

local function watch_terminal()
  local paste, held = vim.paste, nil ---@type function, string[]?
  ---@diagnostic disable-next-line: duplicate-set-field
  vim.paste = function(lines, phase)
    local listener = listener_here()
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
    local paths = listener and listener.dropped and require("reprise.context.images").dropped(whole)
      or {}
    if listener and #paths > 0 then
      vim.iter(paths):each(listener.dropped)
      return true
    end
    local done = listener and listener.pasting(vim.fn.mode():find("^[vV\22]") ~= nil)
    local result = paste(vim.split(whole, "\n", { plain = true }), -1)
    if done then
      done(whole)
    end
    return result
  end
end

local watching = false

local function start()
  if not watching then
    watching = true
    vim.on_key(on_key, vim.api.nvim_create_namespace("reprise.pasting"))
    watch_terminal()
  end
end

---@param listener? reprise.context.PasteListener
function M.watch_input(listener)
  start()
  of_input = listener
end

---@param buf integer
---@param listener reprise.context.PasteListener
function M.watch(buf, listener)
  start()
  listeners[buf] = listener
  vim.api.nvim_create_autocmd("BufWipeout", {
    pattern = ("<buffer=%d>"):format(buf),
    callback = function()
      listeners[buf] = nil
    end,
  })
end

M.settle = settle

return M
