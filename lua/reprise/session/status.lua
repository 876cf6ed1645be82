-- What statuslines, the winbar and User autocommands are told.
local elsewhere = require("reprise.host.elsewhere")
local hooks = require("reprise.hooks")
local registry = require("reprise.session.registry")
local text = require("reprise.text")

local M = {}

---@class reprise.Status: reprise.SessionStatus
---@field background { running: integer, waiting: integer, finished: integer } The other sessions.
---@field detached? boolean Its work goes on when Neovim ends, whatever `on_quit` says.
---@field progress? string Of a running import.
---@field edits? integer How many edits in place are running, if any.

---@type string?
local progress
---@type integer?
local edits

---@return reprise.Status status Only `background` is certain: there may be no session yet.
function M.get()
  local background, current = { running = 0, waiting = 0, finished = 0 }, registry.current
  for _, session in pairs(registry.all) do
    local state = session.unseen and session.status.state == "idle" and "finished"
      or registry.state(session)
    if session ~= current and background[state] then
      background[state] = background[state] + 1
    end
  end
  for _, held in ipairs(elsewhere.unattended()) do
    if background[held.state] then
      background[held.state] = background[held.state] + 1
    end
  end
  local live =
    { state = current and registry.state(current), background = background, progress = progress }
  live.edits, live.detached = edits, current and current.detached or nil
  return vim.tbl_extend("keep", live, current and vim.deepcopy(current.status) or {})
end

---@class reprise.LiveStatus: reprise.SessionStatus
---@field unseen? boolean A turn ended while it was out of sight.

---@param session reprise.Session
---@return reprise.LiveStatus
function M.of(session)
  local known = { state = registry.state(session), unseen = session.unseen and true }
  if type(session.unseen) == "string" and (known.state == "idle" or known.state == "stored") then
    known.state = session.unseen --[[@as string]]
  end
  known.draft = session.status.draft and session.sending == 0
  return vim.tbl_extend("keep", known, session.status)
end

---@return reprise.LiveStatus[] statuses Of every open session, in the order of opening.
function M.all()
  return vim.tbl_map(M.of, registry.sorted_by("number"))
end

---@param status reprise.Status
---@return string[] notes What goes on out of sight, most urgent first.
function M.elsewhere(status)
  local notes = {}
  for _, state in ipairs({ "waiting", "finished", "running" }) do
    if status.background[state] > 0 then
      table.insert(notes, ("+%d %s"):format(status.background[state], state))
    end
  end
  notes[#notes + 1] = status.edits and ("+%d editing"):format(status.edits)
  notes[#notes + 1] = status.progress
  return notes
end

---@return string
function M.line()
  local status = M.get()
  local parts = M.elsewhere(status)
  if status.doing then
    table.insert(parts, 1, text.cut(status.doing, 30))
  end
  if status.id then
    table.insert(parts, 1, vim.trim(status.agent .. " " .. status.state))
  end
  return text.literal(table.concat(parts, " · "))
end

---@param name string
---@param data table
function M.announce(name, data)
  vim.api.nvim_exec_autocmds("User", { pattern = "Reprise" .. name, data = data, modeline = false })
end

---@type table<fun(), true>
local watchers = {}

---@param watcher fun() Called when any session's status may have changed.
---@return fun() stop
function M.watch(watcher)
  watchers[watcher] = true
  return function()
    watchers[watcher] = nil
  end
end

local last

---Call after anything that `get()` reports may have changed.
function M.changed()
  for _, watcher in ipairs(vim.tbl_keys(watchers)) do
    watcher()
  end
  local status = M.get()
  if not vim.deep_equal(status, last) then
    last = status
    hooks.status_changed()
    vim.cmd("redrawstatus!")
    M.announce("SessionChanged", status)
  end
end

---@param step? string Of an import or an install.
function M.set_progress(step)
  progress = step
  M.changed()
end

---@param count integer Of running edits in place.
function M.set_edits(count)
  edits = count > 0 and count or nil
  M.changed()
end

return M
