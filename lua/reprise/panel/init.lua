-- The panel: two windows that show a tab page's session. Hiding it loses nothing.
local bars = require("reprise.panel.bars")
local buffers = require("reprise.ui.buffers")
local config = require("reprise.config")
local keys = require("reprise.ui.keys")
local layout = require("reprise.panel.layout")
local notify = require("reprise.notify")
local prompt = require("reprise.panel.prompt")
local redraw = require("reprise.ui.redraw")
local registry = require("reprise.session.registry")
local transcript = require("reprise.panel.transcript")

local M = {}

---@class reprise.Panel: reprise.Windows
---@field tab integer
---@field origin integer The window to go back to.
---@field prompt_height? integer What we last made it, so that a height set by hand stays until the text needs another.

---@param seat? reprise.Seat By default this tab page's.
---@return reprise.Panel?
local function open_panel(seat)
  local panel, valid = (seat or registry.seat()).panel, vim.api.nvim_win_is_valid
  return panel and valid(panel.transcript) and valid(panel.prompt) and panel or nil
end

---@return reprise.Panel?
local function visible_panel()
  local panel = open_panel()
  return panel and panel.tab == vim.api.nvim_get_current_tabpage() and panel or nil
end

---@param win integer
---@return reprise.Seat?
local function seat_of(win)
  return vim.iter(registry.seats()):find(function(seat)
    return seat.panel and (win == seat.panel.transcript or win == seat.panel.prompt)
  end)
end

---@param win integer
---@return boolean
function M.owns(win)
  return seat_of(win) ~= nil
end

---@return boolean
function M.is_visible()
  return visible_panel() ~= nil
end

function M.draw_bars()
  bars.draw(registry.current and visible_panel())
end

---@param seat reprise.Seat
function M.close(seat)
  local panel, focused = seat.panel, seat_of(vim.api.nvim_get_current_win()) == seat
  if not panel then
    return
  end
  seat.panel = nil
  if focused then
    buffers.stop_insert()
  end
  for _, win in ipairs({ panel.prompt, panel.transcript }) do
    if vim.api.nvim_win_is_valid(win) then
      vim.wo[win].winfixwidth, vim.wo[win].winfixheight = false, false
      local ours = vim.b[vim.api.nvim_win_get_buf(win)].reprise -- a session file reuses a window
      if ours and not pcall(vim.api.nvim_win_close, win, true) then
        -- The last window cannot be closed.
        vim.api.nvim_win_set_buf(win, vim.api.nvim_create_buf(true, false))
      end
    end
  end
  if panel.position == "tab" and vim.api.nvim_tabpage_is_valid(panel.tab) then
    registry.set_seat(panel.tab, { session = seat.session, used = vim.deepcopy(seat.used) })
  end
  if focused and vim.api.nvim_win_is_valid(panel.origin) then
    vim.api.nvim_set_current_win(panel.origin)
  end
  M.draw_bars()
end

function M.hide()
  M.close(registry.seat())
end

function M.fit_prompt()
  local panel = visible_panel()
  local height = panel and layout.prompt_height(panel)
  if panel and height ~= panel.prompt_height then
    panel.prompt_height = height
    layout.resize(panel, height --[[@as integer]])
    vim.api.nvim_win_call(panel.prompt, function()
      vim.fn.winrestview({ topline = 1, skipcol = 0 })
    end)
  end
end

---@param panel reprise.Panel
---@param session reprise.Session
---@param fresh? boolean The windows were opened on these buffers just now.
local function display(panel, session, fresh)
  local buf = transcript.of(session).document.buf
  if fresh or vim.api.nvim_win_get_buf(panel.transcript) ~= buf then
    vim.api.nvim_win_set_buf(panel.transcript, buf)
    transcript.shown_in(session, panel.transcript)
  end
  if vim.api.nvim_win_get_buf(panel.prompt) ~= prompt.buffer(session) then
    vim.api.nvim_win_set_buf(panel.prompt, prompt.buffer(session))
  end
  buffers.dress(panel.prompt, "reprise-prompt", { scrolloff = 0, statusline = " Prompt" })
  if panel == visible_panel() then
    session.unseen = nil
    M.draw_bars()
    M.fit_prompt()
  end
end

---Puts each tab page's session in its panel, if that is open.
function M.refresh()
  for _, seat in ipairs(registry.seats()) do
    if open_panel(seat) and seat.session then
      display(seat.panel, seat.session)
    end
  end
end

---@param size? integer A width or height, as if the user had given it to the panel.
function M.set_size(size)
  local panel = visible_panel()
  if panel and panel.seen and size then
    panel.by_hand, panel.seen.size = size, nil
    layout.keep_size(panel)
  end
end

---@param name "transcript"|"prompt"
function M.focus(name)
  local panel = open_panel()
  if panel then
    if not M.owns(vim.api.nvim_get_current_win()) then
      panel.origin = vim.api.nvim_get_current_win()
    end
    if name == "transcript" then
      buffers.stop_insert()
    end
    vim.api.nvim_set_current_win(panel[name])
  end
end

---A review needs no second tab page for a panel that has one already.
---@param seat reprise.Seat
---@return reprise.Seat
local function with_panel_tab(seat)
  for _, other in ipairs(seat.lent and registry.seats_of(seat.session) or {}) do
    if (open_panel(other) or {}).position == "tab" then
      registry.set_seat(vim.api.nvim_get_current_tabpage(), other)
      return other
    end
  end
  return seat
end

---@param focus? boolean
function M.show(focus)
  local seat = with_panel_tab(registry.seat())
  local session = assert(seat.session)
  if M.is_visible() or (open_panel() and config.options.panel.position == "tab") then
    M.refresh()
  else
    local ok, panel = pcall(function()
      M.hide()
      return layout.open(transcript.of(session).document.buf, prompt.buffer(session))
    end)
    if not ok then
      return notify.warn("the panel cannot open here: " .. panel)
    end
    ---@cast panel reprise.Panel
    panel.tab = vim.api.nvim_win_get_tabpage(panel.prompt)
    seat.panel, panel.origin = panel, vim.api.nvim_get_current_win()
    registry.set_seat(panel.tab, seat)
    display(panel, session, true)
    layout.keep_size(panel)
    focus = focus or panel.floating -- or keys would go to the window that it covers
  end
  if focus then
    M.focus("prompt")
    session.unseen = nil
  end
end

---If the user unloads this buffer of a session while the panel is there, the panel gets a new one.
---@param buf integer
function M.replace_when_unloaded(buf)
  buffers.on_unload(buf, function()
    vim.schedule(function()
      M.refresh()
      buffers.wipe(buf)
    end)
  end)
end

---@return integer? win The one beside the panel that was last used for a file.
function M.code_window()
  local candidates = { vim.api.nvim_get_current_win(), vim.fn.win_getid(vim.fn.winnr("#")) }
  return vim.iter(vim.list_extend(candidates, vim.api.nvim_tabpage_list_wins(0))):find(function(win)
    return win ~= 0
      and not M.owns(win)
      and vim.fn.win_gettype(win) == ""
      and not vim.wo[win].winfixbuf
      and vim.bo[vim.api.nvim_win_get_buf(win)].buftype == ""
  end)
end

---@param buf integer
---@param cursor? integer[]
---@param focus? boolean
---@return integer win
function M.show_file(buf, cursor, focus)
  local win = M.code_window()
  if not (win and pcall(vim.api.nvim_win_set_buf, win, buf)) then
    local side = config.options.panel.position == "left" and "right" or "left"
    win = vim.api.nvim_open_win(buf, false, { split = side, win = -1 })
  end
  if cursor then
    local line = math.max(1, math.min(cursor[1], vim.api.nvim_buf_line_count(buf)))
    vim.api.nvim_win_set_cursor(win, { line, cursor[2] })
  end
  if focus then
    if (open_panel() or {}).floating then
      M.hide()
    end
    vim.api.nvim_set_current_win(win)
  end
  return win
end

---The panel's own windows keep the folder that they were opened in, also after a `:lcd` beside them.
---@return string folder The current one of the window that the user works in.
function M.working_folder()
  local seat = seat_of(vim.api.nvim_get_current_win())
  local tab, number =
    unpack(vim.fn.win_id2tabwin(seat and (M.code_window() or seat.panel.origin) or 0))
  return tab > 0 and vim.fn.getcwd(number, tab) or vim.fn.getcwd()
end

---A file that is opened in the panel moves to a code window.
---@param win integer
local function evict(win)
  local panel = visible_panel()
  if panel and (win == panel.transcript or win == panel.prompt) then
    local buf, cursor = vim.api.nvim_win_get_buf(win), vim.api.nvim_win_get_cursor(win)
    if not vim.b[buf].reprise then
      M.show_file(buf, cursor, win == vim.api.nvim_get_current_win())
    end
    M.refresh()
  end
end

local group = vim.api.nvim_create_augroup("reprise.panel", {})

---@param events string|string[]
---@param callback fun(event: vim.api.keyset.create_autocmd.callback_args)
local function on(events, callback)
  vim.api.nvim_create_autocmd(events, { group = group, nested = true, callback = callback })
end

---@param events string|string[]
---@param callback fun(panel: reprise.Panel, event: vim.api.keyset.create_autocmd.callback_args)
local function while_visible(events, callback)
  on(events, function(event)
    local panel = visible_panel()
    if panel then
      callback(panel, event)
    end
  end)
end

local function refit()
  local panel = visible_panel()
  if panel then
    layout.keep_size(panel)
    panel.prompt_height = nil
    M.fit_prompt()
  end
  M.draw_bars()
end

---@param seat reprise.Seat
---@return boolean spent Half of its panel has gone, or the review that it was opened beside.
local function is_spent(seat)
  local panel = open_panel(seat)
  if not panel or not seat.lent or panel.position == "tab" then
    return not panel
  end
  return vim.iter(vim.api.nvim_tabpage_list_wins(panel.tab)):all(function(win)
    return M.owns(win) or vim.fn.win_gettype(win) == "popup"
  end)
end

on("WinClosed", function(event)
  local win = tonumber(event.match) or 0
  local split = vim.fn.win_gettype(win) ~= "popup"
  local panel = visible_panel()
  if split and panel and panel.seen then
    panel.seen.windows = 0 -- it may have come and gone since we looked
  end
  if split or M.owns(win) then
    vim.schedule(function()
      vim.iter(registry.seats()):filter(is_spent):each(M.close)
      refit() -- the prompt may have been handed its lines
    end)
  end
end)

while_visible("WinEnter", function(panel)
  vim.schedule(function() -- a float would cover the window that the user has gone to
    if panel == visible_panel() and panel.floating and vim.fn.win_gettype() == "" then
      M.hide()
    end
  end)
end)

while_visible("QuitPre", function(panel)
  local win = vim.api.nvim_get_current_win()
  if M.owns(win) then -- `:q` takes the two as one, so it can also quit Neovim
    vim.api.nvim_win_close(win == panel.prompt and panel.transcript or panel.prompt, true)
  end
end)

while_visible("BufWinEnter", function(_, event)
  local win = vim.api.nvim_get_current_win()
  if M.owns(win) and vim.api.nvim_win_get_buf(win) == event.buf then
    vim.schedule(function()
      evict(win)
    end)
  end
end)

on("VimResized", refit)

while_visible("WinResized", function(panel)
  layout.keep_size(panel)
  M.draw_bars()
end)

on("TabEnter", function()
  local session = registry.seat().session
  if session and M.is_visible() then
    session.unseen, session.seen_at = nil, vim.uv.hrtime() / 1e6
  end
  vim.schedule(refit) -- the screen may have been resized meanwhile
end)

while_visible("DirChanged", M.draw_bars)

---@type string? What the hints were last drawn for.
local hinted

on({ "ModeChanged", "InsertLeave", "WinEnter", "BufEnter" }, function()
  local buf = vim.api.nvim_get_current_buf()
  local situation = (keys.mode() or "") .. (vim.b[buf].reprise and buf or "")
  if situation == hinted then
    return
  end
  hinted = situation
  M.draw_bars()
  for _, win in ipairs(vim.api.nvim_tabpage_list_wins(0)) do
    if select(2, registry.owner_of(vim.api.nvim_win_get_buf(win))) == "transcript" then
      redraw.later({ win = win })
    end
  end
end)

return M
