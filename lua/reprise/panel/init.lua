-- The panel: two windows that show the current session. Hiding it loses nothing.
local bars = require("reprise.panel.bars")
local buffers = require("reprise.ui.buffers")
local config = require("reprise.config")
local layout = require("reprise.panel.layout")
local notify = require("reprise.notify")
local prompt = require("reprise.panel.prompt")
local registry = require("reprise.session.registry")
local transcript = require("reprise.panel.transcript")

local M = {}

---@type reprise.Windows?
local windows
---@type integer? The window to go back to.
local origin
---@type integer? What we last made it, so that a height set by hand stays until the text needs another.
local prompt_height

---@return reprise.Windows?
local function open_windows()
  local valid = vim.api.nvim_win_is_valid
  return windows and valid(windows.transcript) and valid(windows.prompt) and windows or nil
end

---@param win integer
---@return boolean
function M.owns(win)
  return windows ~= nil and (win == windows.transcript or win == windows.prompt)
end

---@return boolean
function M.is_visible()
  local open = open_windows()
  return open ~= nil
    and vim.api.nvim_win_get_tabpage(open.prompt) == vim.api.nvim_get_current_tabpage()
end

function M.hide()
  local closing, focused = windows, M.owns(vim.api.nvim_get_current_win())
  windows, prompt_height = nil, nil
  if focused then
    buffers.stop_insert()
  end
  for _, win in ipairs(closing and { closing.prompt, closing.transcript } or {}) do
    if vim.api.nvim_win_is_valid(win) and not pcall(vim.api.nvim_win_close, win, true) then
      -- The last window cannot be closed.
      vim.api.nvim_win_set_buf(win, vim.api.nvim_create_buf(true, false))
    end
  end
  if focused and origin and vim.api.nvim_win_is_valid(origin) then
    vim.api.nvim_set_current_win(origin)
  end
end

function M.draw_bars()
  local open = open_windows()
  if open and registry.current then
    bars.draw(open)
  end
end

function M.fit_prompt()
  local open = open_windows()
  local height = open and layout.prompt_height(open)
  if open and height ~= prompt_height then
    prompt_height = height
    layout.resize(open, height --[[@as integer]])
    vim.api.nvim_win_call(open.prompt, function()
      vim.fn.winrestview({ topline = 1, skipcol = 0 })
    end)
  end
end

---@param open reprise.Windows
---@param session reprise.Session
---@param fresh? boolean The windows were opened on these buffers just now.
local function display(open, session, fresh)
  local buf = transcript.of(session).document.buf
  if fresh or vim.api.nvim_win_get_buf(open.transcript) ~= buf then
    vim.api.nvim_win_set_buf(open.transcript, buf)
    transcript.shown_in(session, open.transcript)
  end
  if vim.api.nvim_win_get_buf(open.prompt) ~= prompt.buffer(session) then
    vim.api.nvim_win_set_buf(open.prompt, prompt.buffer(session))
  end
  buffers.dress(open.prompt, "reprise-prompt", { scrolloff = 0, statusline = " Prompt" })
  if M.is_visible() then
    session.unseen = nil
  end
  M.draw_bars()
  M.fit_prompt()
end

---Puts the current session in the panel, if that is open.
function M.refresh()
  local open = open_windows()
  if open and registry.current then
    display(open, registry.current)
  end
end

---@param name "transcript"|"prompt"
function M.focus(name)
  local open = open_windows()
  if open then
    if not M.owns(vim.api.nvim_get_current_win()) then
      origin = vim.api.nvim_get_current_win()
    end
    if name == "transcript" then
      buffers.stop_insert()
    end
    vim.api.nvim_set_current_win(open[name])
  end
end

---@param focus? boolean
function M.show(focus)
  local session = assert(registry.current)
  if M.is_visible() or (open_windows() and config.options.panel.position == "tab") then
    M.refresh()
  else
    local ok, opened = pcall(function()
      M.hide()
      return layout.open(transcript.of(session).document.buf, prompt.buffer(session))
    end)
    if not ok then
      return notify.warn("the panel cannot open here: " .. opened)
    end
    windows, origin = opened, vim.api.nvim_get_current_win()
    display(opened, session, true)
    focus = focus or opened.floating -- or keys would go to the window that it covers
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
    if windows and windows.floating then
      M.hide()
    end
    vim.api.nvim_set_current_win(win)
  end
  return win
end

---A file that is opened in the panel moves to a code window.
---@param win integer
local function evict(win)
  local session = registry.current
  if not (session and open_windows() and M.owns(win)) then
    return
  end
  local buf, cursor = vim.api.nvim_win_get_buf(win), vim.api.nvim_win_get_cursor(win)
  if not vim.b[buf].reprise then
    M.show_file(buf, cursor, win == vim.api.nvim_get_current_win())
  end
  M.refresh()
end

local group = vim.api.nvim_create_augroup("reprise.panel", {})

---@param event string
---@param callback fun(event: vim.api.keyset.create_autocmd.callback_args)
local function while_open(event, callback)
  vim.api.nvim_create_autocmd(event, {
    group = group,
    nested = true,
    callback = function(arguments)
      if windows then
        callback(arguments)
      end
    end,
  })
end

while_open("WinClosed", function(event)
  local closing = windows
  local win = tonumber(event.match) or 0
  local ours, split = M.owns(win), vim.fn.win_gettype(win) ~= "popup"
  vim.schedule(function()
    if ours and windows == closing then
      M.hide()
    elseif split then -- the prompt may have been handed its lines
      prompt_height = nil
      M.fit_prompt()
    end
  end)
end)

while_open("WinEnter", function()
  vim.schedule(function() -- a float would cover the window that the user has gone to
    if windows and windows.floating and vim.fn.win_gettype() == "" then
      M.hide()
    end
  end)
end)

while_open("QuitPre", function()
  local open, win = open_windows(), vim.api.nvim_get_current_win()
  if open and M.owns(win) then -- `:q` takes the two as one, so it can also quit Neovim
    vim.api.nvim_win_close(win == open.prompt and open.transcript or open.prompt, true)
  end
end)

while_open("BufWinEnter", function(event)
  local win = vim.api.nvim_get_current_win()
  if M.owns(win) and vim.api.nvim_win_get_buf(win) == event.buf then
    vim.schedule(function()
      evict(win)
    end)
  end
end)

while_open("VimResized", function()
  prompt_height = nil
  M.fit_prompt()
end)

while_open("WinResized", M.draw_bars)

while_open("TabEnter", function()
  if registry.current and M.is_visible() then
    registry.current.unseen = nil
  end
end)

return M
