-- Brings back the conversations of a Vim session, from the store. saving.lua is the other side.
require("reprise") -- for its wiring

local M = {}

---Session files outlive versions of the plugin, so fields can only be added.
---@class reprise.SavedTab
---@field id? string Its session.
---@field panel? boolean The panel was open.
---@field size? integer The width or height that the user gave it.
---@field focus? "transcript"|"prompt"
---@field of? integer The tab page was the panel of the one with this number.

---@class reprise.SavedSessions
---@field open string[]
---@field tabs reprise.SavedTab[]

---Removes the empty buffers that stand where ours were.
function M.remove_leftovers()
  for _, buf in ipairs(vim.api.nvim_list_bufs()) do
    local name = vim.api.nvim_buf_get_name(buf)
    local named = name:find("^reprise://") or vim.fs.basename(name):find("^Reprise: ")
    if named and not (vim.b[buf].reprise or vim.bo[buf].modified or vim.uv.fs_stat(name)) then
      vim.api.nvim_buf_delete(buf, { force = true })
    end
  end
end

---Where 'sessionoptions' leaves out our windows, a panel's tab page comes back empty.
---@param tab integer
local function close_if_empty(tab)
  local wins = vim.api.nvim_tabpage_is_valid(tab) and vim.api.nvim_tabpage_list_wins(tab) or {}
  local buf = #wins == 1 and vim.api.nvim_win_get_buf(wins[1])
  if buf and vim.api.nvim_buf_get_name(buf) == "" and not vim.bo[buf].modified then
    pcall(vim.api.nvim_win_close, wins[1], false)
  end
end

---@param saved reprise.SavedSessions
---@param tabs integer[]
local function bring_back(saved, tabs)
  local panel = require("reprise.panel")
  local registry = require("reprise.session.registry")
  local switching = require("reprise.session.switching")
  local focused = vim.iter(ipairs(saved.tabs)):find(function(_, each)
    return each.focus ~= nil
  end)
  M.remove_leftovers()
  for number, each in ipairs(saved.tabs) do
    if each.of and tabs[number] then
      close_if_empty(tabs[number])
    end
  end
  for _, id in ipairs(saved.open) do
    switching.load(switching.register(id), nil, true)
  end
  local last = vim.api.nvim_get_current_tabpage()
  for number, each in ipairs(saved.tabs) do
    local tab = tabs[number]
    if each.id and not each.of and tab and vim.api.nvim_tabpage_is_valid(tab) then
      vim.api.nvim_set_current_tabpage(tab)
      panel.hide()
      registry.make_current(switching.register(each.id))
      if each.panel then
        panel.show()
        panel.set_size(each.size)
      end
    end
  end
  local focus = saved.tabs[focused]
  for _, tab in ipairs({ last, focus and tabs[focus.of or focused] }) do
    if vim.api.nvim_tabpage_is_valid(tab) then
      vim.api.nvim_set_current_tabpage(tab)
    end
  end
  if focus then
    panel.focus(focus.focus)
  end
  require("reprise.session.status").changed()
end

---Called by the last line of a session file.
---@param saved reprise.SavedSessions
function M.restore(saved)
  local tabs = #saved.tabs == 1 and { vim.api.nvim_get_current_tabpage() }
    or vim.api.nvim_list_tabpages() -- now, before some of them close
  vim.schedule(function()
    bring_back(saved, tabs)
  end)
end

return M
