-- The winbars: agent, title and state above the transcript; settings and keys above the prompt.
local keys = require("reprise.ui.keys")
local session_status = require("reprise.session.status")
local text = require("reprise.text")

local M = {}

local HINTS_WIDTH = 24
local STATE_GROUPS = {
  connecting = "RepriseRunning",
  running = "RepriseRunning",
  waiting = "RepriseWarning",
  failed = "RepriseError",
}

---@param chunks reprise.Chunk[]
---@return string bar, integer width
local function join(chunks)
  local bar, width = "", 0
  for _, chunk in ipairs(chunks) do
    bar = bar .. (chunk[2] and "%#" .. chunk[2] .. "#" or "%*") .. text.literal(chunk[1])
    width = width + vim.api.nvim_strwidth(text.one_line(chunk[1]))
  end
  return bar, width
end

---The middle gives way when the window is narrow.
---@param win integer
---@param left reprise.Chunk[]
---@param middle reprise.Chunk
---@param right reprise.Chunk[]
local function set(win, left, middle, right)
  if not vim.b[vim.api.nvim_win_get_buf(win)].reprise then
    return -- a file on its way to a code window would take the bar along
  end
  local start, start_width = join(left)
  local finish, finish_width = join(right)
  local room = vim.api.nvim_win_get_width(win) - start_width - finish_width
  local centre = room > 1 and join({ { text.cut(middle[1], room), middle[2] } }) or ""
  local bar = start .. centre .. "%*%=" .. finish
  if vim.wo[win].winbar ~= bar then
    vim.api.nvim_set_option_value("winbar", bar, { win = win, scope = "local" })
  end
end

---@param status reprise.Status
---@return string
local function settings(status)
  local usage, parts = status.usage or {}, { status.mode }
  parts[#parts + 1] = status.model
  if usage.used and usage.size and usage.size > 0 then
    table.insert(parts, ("%.0f%% full"):format(100 * usage.used / usage.size))
  end
  if usage.cost and usage.cost > 0 then
    table.insert(parts, vim.trim(("%.2f %s"):format(usage.cost, usage.currency or "")))
  end
  return table.concat(parts, " · ")
end

---@param status reprise.Status
---@param width integer
---@return reprise.Chunk[]
local function hints(status, width)
  local wanted = { { "prompt", "send", "send" }, { "panel", "help", "keys" } }
  if status.usage and vim.api.nvim_strwidth(settings(status)) + HINTS_WIDTH > width then
    wanted[2] = nil -- after a first turn, what it has used matters more
  end
  if (status.requests or 0) > 0 then
    wanted = { { "panel", "allow", "allow" }, { "panel", "reject", "reject" } }
  elseif status.state == "running" then
    wanted[1] = { "panel", "cancel", "cancel" }
  end
  local chunks = {}
  for _, hint in ipairs(wanted) do
    local key = keys.first(hint[1], hint[2])
    if key then
      table.insert(chunks, { " " .. key, "RepriseKey" })
      table.insert(chunks, { " " .. hint[3] .. " ", "RepriseMuted" })
    end
  end
  return chunks
end

---@param windows reprise.Windows
function M.draw(windows)
  local status = session_status.get()
  local right = { { " " .. status.state .. " ", STATE_GROUPS[status.state] or "RepriseMuted" } }
  local elsewhere = session_status.elsewhere(status)[1]
  if elsewhere then
    local group = status.background.waiting > 0 and "RepriseWarning" or "RepriseMuted"
    table.insert(right, { "· " .. elsewhere .. " ", group })
  end
  local title = status.title == "" and status.draft and "New conversation" or status.title
  set(windows.transcript, { { " " .. status.agent .. " ", "RepriseAgent" } }, { title }, right)
  local key_hints = hints(status, vim.api.nvim_win_get_width(windows.prompt))
  set(windows.prompt, { { " " } }, { settings(status), "RepriseMuted" }, key_hints)
end

return M
