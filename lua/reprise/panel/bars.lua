-- The winbars: what the session is and does above the transcript; settings and keys above the prompt.
local hooks = require("reprise.hooks")
local keys = require("reprise.ui.keys")
local names = require("reprise.panel.names")
local registry = require("reprise.session.registry")
local session_status = require("reprise.session.status")
local text = require("reprise.text")

local M = {}

local STATE_GROUPS = { waiting = "RepriseAlert", failed = "RepriseError" }

---A piece of a bar. It is shown whole or not at all, unless it has a `least` width.
---@class reprise.Part
---@field [1]? string
---@field [2]? string Its highlight group.
---@field rank integer The lowest get their room first.
---@field key? string Stands before the text.
---@field tail? reprise.Chunk Stands after it, in a colour of its own.
---@field right? boolean
---@field least? integer What it may be cut to.
---@field short? string Takes the place of the text, rather than a cut one.
---@field gap? string Before it, unless it is the first on its side. By default " · ".
---@field room? integer

local width_of = vim.api.nvim_strwidth

---@param part reprise.Part
---@return integer least, integer whole
local function widths(part)
  local key = (part.key and width_of(part.key) + 1 or 0)
    + width_of(part.tail and part.tail[1] or "")
  local whole = width_of(text.one_line(part[1] or ""))
  local least = math.min(whole, part.short and width_of(part.short) or part.least or whole)
  return key + least, key + whole
end

---@param parts reprise.Part[]
---@return integer width Of those that have been given room.
local function width_with_gaps(parts)
  local width, started = 0, { left = false, right = false }
  for _, part in ipairs(parts) do
    if part.room then
      local side = part.right and "right" or "left"
      width = width + part.room + (started[side] and width_of(part.gap or " · ") or 2)
      started[side] = true
    end
  end
  return width
end

---@param parts reprise.Part[]
---@param width integer
local function share_out(parts, width)
  local ranked = vim.list_slice(parts)
  table.sort(ranked, function(a, b)
    return a.rank < b.rank
  end)
  for _, part in ipairs(ranked) do
    part.room = widths(part)
    if width_with_gaps(parts) > width then
      part.room = nil
    end
  end
  local room = width - width_with_gaps(parts)
  -- Text that was cut gets what is left, before a short form gives way to its long one.
  for _, has_short in ipairs({ false, true }) do
    for _, part in ipairs(ranked) do
      local lacking = part.room and select(2, widths(part)) - part.room or 0
      if
        lacking > 0
        and has_short == (part.short ~= nil)
        and not (has_short and lacking > room)
      then
        part.room, room = part.room + math.min(room, lacking), math.max(0, room - lacking)
      end
    end
  end
end

---@param value string
---@param group? string
---@return string
local function painted(value, group)
  return (group and "%#" .. group .. "#" or "") .. text.literal(value) .. (group and "%*" or "")
end

---@param win integer
---@param parts reprise.Part[]
---@param ruled? boolean A line fills it, to set it off from the text below.
local function set(win, parts, ruled)
  if not vim.b[vim.api.nvim_win_get_buf(win)].reprise then
    return -- a file on its way to a code window would take the bar along
  end
  parts = vim.tbl_filter(function(part)
    return (part[1] or "") ~= ""
  end, parts)
  local width = vim.api.nvim_win_get_width(win)
  share_out(parts, width - (ruled and 1 or 0))
  local line = ("─"):rep(math.max(0, width - width_with_gaps(parts)) / width_of("─"))
  local sides = { "", "" }
  for _, part in ipairs(parts) do
    if part.room then
      local side, whole = part.right and 2 or 1, part.room >= select(2, widths(part))
      local value = whole and part[1] or text.cut(part.short or part[1], part.room)
      sides[side] = sides[side]
        .. (sides[side] == "" and "" or painted(part.gap or " · ", "RepriseMuted"))
        .. (part.key and painted(part.key, "RepriseKey") .. " " or "")
        .. painted(value --[[@as string]], part[2])
        .. (part.tail and painted(part.tail[1], part.tail[2]) or "")
    end
  end
  local function padded(side)
    return side == "" and "" or " " .. side .. " "
  end
  local bar = padded(sides[1])
    .. (ruled and painted(line, "RepriseRule") or "")
    .. "%="
    .. padded(sides[2])
  if vim.wo[win].winbar ~= bar then
    vim.api.nvim_set_option_value("winbar", bar, { win = win, scope = "local" })
  end
end

---@param cwd string
---@return reprise.Part part With no text if the session's folder is the current one.
local function folder(cwd)
  local here, real = vim.fn.getcwd(), vim.uv.fs_realpath
  if cwd == here or (real(cwd) or cwd) == real(here) then
    return { rank = 2 }
  end
  local short = "in " .. vim.fs.basename(cwd)
  if vim.fs.basename(cwd) == vim.fs.basename(here) then
    short = "in " .. vim.fs.basename(vim.fs.dirname(cwd)) .. "/" .. vim.fs.basename(cwd)
  end
  local whole = "in " .. vim.fn.fnamemodify(cwd, ":~")
  return { whole, "ReprisePath", rank = 2, short = text.cut(short, 24) }
end

---@param status reprise.Status
---@return reprise.Part
local function in_worktree(status)
  local is_gone = status.stand_in and not status.draft and status.state ~= "connecting"
  local name = status.worktree .. (is_gone and " (gone)" or "")
  return { "worktree " .. name, is_gone and "RepriseMuted" or "ReprisePath", rank = 2, short = name }
end

---@param status reprise.Status
---@param elapsed? number
---@param width integer
---@return reprise.Part[]
local function above_transcript(status, elapsed, width)
  local roomy = not status.step or width - math.min(width_of(status.step), 60) > 36
  local others = status.background.waiting > 0 and "RepriseAlert" or nil
  local time = elapsed and text.clock(elapsed)
  return {
    { roomy and status.agent or nil, "RepriseAgent", rank = 5 },
    { roomy and names.title(status) or nil, rank = 6, least = 12 },
    status.worktree and in_worktree(status) or folder(status.cwd),
    { status.detached and "detached" or nil, "RepriseMuted", rank = 2.5, right = true },
    { not elapsed and status.merged or nil, "RepriseSuccess", rank = 4 },
    { status.step, "RepriseHeading", rank = 3, least = math.max(14, width - 44) },
    {
      status.state .. (time and " " .. time or ""),
      STATE_GROUPS[status.state],
      rank = 1,
      short = status.step and status.state == "running" and time or nil,
      right = true,
    },
    { session_status.elsewhere(status)[1], others, rank = others and 0 or 4, right = true },
  }
end

---@param status reprise.Status
---@return reprise.Part[]
local function above_prompt(status)
  local usage = status.usage or {}
  local full = usage.used and (usage.size or 0) > 0 and 100 * usage.used / usage.size
  local cost = (usage.cost or 0) > 0
    and vim.trim(("%.2f %s"):format(usage.cost, usage.currency or ""))
  local listed = registry.current and registry.current.prompt.listed or 0 -- they may not all fit
  local parts = {
    { listed > 0 and listed .. " attached" or nil, "RepriseAttachment", rank = 0 },
    { status.mode, rank = 3, least = 12 },
    { status.model, rank = 8, least = 16 },
    { full and ("%.0f%% full"):format(full) or nil, rank = 6 },
    { cost or nil, rank = 7 },
  }
  local function hint(action, label, rank)
    local key = keys.hint(action)
    local part = { label, key = key, rank = rank, right = true, gap = "  " }
    if key and vim.startswith(key, ":Reprise") then -- it says what it does
      part[1], part[2], part.key = key, "RepriseKey", nil
    end
    parts[#parts + 1] = key and part
  end
  if (status.requests or 0) > 0 then
    hint("allow", "allow", 1)
    hint("reject", "reject", 2)
    hint("explain", "say why", 4)
  elseif status.state == "running" then
    hint("cancel", "cancel", 1)
  else
    hint("send", "send", 1)
  end
  if status.background.waiting > 0 then
    hint("waiting", "waiting", 5)
  end
  if status.mode then
    hint("mode", "mode", 11)
  end
  hint("help", "keys", 10)
  return parts
end

M.set = set

---@type uv.uv_timer_t?
local ticker

---While the panel shows a running turn, it is drawn again at each of that turn's seconds.
---@param windows? reprise.Windows Nothing if this tab page shows no panel.
function M.draw(windows)
  if ticker then
    ticker:stop()
  end
  if not windows then
    return
  end
  local status, seconds, microseconds = session_status.get(), vim.uv.gettimeofday()
  local elapsed = status.started_at
    and math.max(0, seconds + microseconds / 1e6 - status.started_at)
  local width = vim.api.nvim_win_get_width(windows.transcript)
  set(windows.transcript, above_transcript(status, elapsed, width), true)
  set(windows.prompt, above_prompt(status))
  if elapsed then
    ticker = ticker or assert(vim.uv.new_timer())
    ticker:start(1010 - math.floor(elapsed % 1 * 1000), 0, vim.schedule_wrap(hooks.status_changed))
  end
end

return M
