-- Where the panel's two windows go.
local buffers = require("reprise.ui.buffers")
local config = require("reprise.config")
local registry = require("reprise.session.registry")

local M = {}

local LEAST_WIDTH, LEAST_HEIGHT = 44, 12
local SPLITS = { right = "right", left = "left", top = "above", bottom = "below" }

---@class reprise.Windows
---@field transcript integer
---@field prompt integer
---@field floating boolean
---@field position string
---@field by_hand? integer The width or height that the user gave it.
---@field seen? { screen: integer, windows: integer, size?: integer } When we last looked.

---@param size number A share of `whole` up to 1, and cells above that.
---@param whole integer
---@param least integer For a share.
---@return integer
local function cells(size, whole, least)
  local wanted = size > 1 and size or math.max(least, size * whole)
  return math.floor(math.max(1, math.min(wanted, whole - 4)))
end

---@param position string
---@return boolean
local function is_beside(position)
  return position == "left" or position == "right"
end

---@param prompt_height integer With its winbar.
---@return vim.api.keyset.win_config transcript, vim.api.keyset.win_config prompt
local function floats(prompt_height)
  local columns, lines = buffers.screen()
  local width = cells(math.min(120, math.max(76, columns * 0.8)), columns, 0)
  local height = math.max(2, lines - prompt_height - (lines > 30 and 8 or 4))
  local row = math.max(0, math.floor((lines - height - prompt_height - 4) / 2))
  local shared =
    { relative = "editor", col = (columns - width - 2) / 2, width = width, zindex = 40 }
  shared.border = buffers.border()
  return vim.tbl_extend("keep", { row = row, height = height }, shared),
    vim.tbl_extend("keep", { row = row + height + 2, height = prompt_height }, shared)
end

---@param buf integer
---@return integer win
local function open_tab(buf)
  local here = vim.api.nvim_get_current_win()
  vim.cmd("tab sbuffer " .. buf)
  local win = vim.api.nvim_get_current_win()
  vim.api.nvim_set_current_win(here)
  return win
end

---Opens the windows without entering them.
---@param transcript_buf integer
---@param prompt_buf integer
---@return reprise.Windows
function M.open(transcript_buf, prompt_buf)
  local panel = config.options.panel
  local prompt_height = math.floor(panel.prompt_height) + 1
  if panel.position == "float" then
    local upper, lower = floats(prompt_height)
    return {
      transcript = vim.api.nvim_open_win(transcript_buf, false, upper),
      prompt = vim.api.nvim_open_win(prompt_buf, false, lower),
      floating = true,
      position = panel.position,
    }
  end
  local beside = is_beside(panel.position)
  local transcript = panel.position == "tab" and open_tab(transcript_buf)
    or vim.api.nvim_open_win(transcript_buf, false, {
      split = SPLITS[panel.position],
      win = -1,
      width = beside and cells(panel.width, vim.o.columns, LEAST_WIDTH) or nil,
      height = not beside and cells(panel.height, vim.o.lines, LEAST_HEIGHT) or nil,
    })
  vim.wo[transcript].winfixwidth, vim.wo[transcript].winfixheight = beside, not beside
  local below = { split = "below", win = transcript, height = prompt_height }
  local ok, prompt = pcall(vim.api.nvim_open_win, prompt_buf, false, below)
  if not ok then
    vim.api.nvim_win_close(transcript, true)
    error(prompt, 0)
  end
  vim.wo[prompt].winfixwidth, vim.wo[prompt].winfixheight = beside, true
  return { transcript = transcript, prompt = prompt, floating = false, position = panel.position }
end

---@param win integer
---@param direction string As for `winnr()`.
---@return integer? win
local function neighbour(win, direction)
  return vim.api.nvim_win_call(win, function()
    local other = vim.fn.win_getid(vim.fn.winnr(direction))
    return other ~= win and other or nil
  end)
end

---@param windows reprise.Windows
---@param beside boolean
---@return integer? size Its width, or the transcript's height over an empty prompt. Nothing if it has all.
local function size_of(windows, beside)
  local upper, lower = windows.transcript, windows.prompt
  if beside and (neighbour(upper, "h") or neighbour(upper, "l")) then
    return vim.api.nvim_win_get_width(upper)
  elseif not beside and (neighbour(upper, "k") or neighbour(lower, "j")) then
    local grown = vim.api.nvim_win_get_height(lower)
      - math.floor(config.options.panel.prompt_height)
      - 1
    return vim.api.nvim_win_get_height(upper) + grown
  end
end

---The panel keeps its share of the screen, until the user gives it a size. That is a change which
---neither the screen nor another window's coming or going explains.
---@param windows reprise.Windows Of the current tab page.
function M.keep_size(windows)
  if not SPLITS[windows.position] then
    return
  end
  local beside = is_beside(windows.position)
  local screen, size = beside and vim.o.columns or vim.o.lines, size_of(windows, beside)
  local count = #vim.tbl_filter(function(win)
    return vim.fn.win_gettype(win) ~= "popup"
  end, vim.api.nvim_tabpage_list_wins(0))
  local seen, panel = windows.seen, config.options.panel
  if size and seen and (seen.screen ~= screen or not seen.size) then
    if beside then
      local width = cells(windows.by_hand or panel.width, screen, LEAST_WIDTH)
      vim.api.nvim_win_set_width(windows.transcript, width)
    else
      local more = cells(windows.by_hand or panel.height, screen, LEAST_HEIGHT) - size
      local above = neighbour(windows.transcript, "k")
      vim.fn.win_move_statusline(above or windows.prompt, above and -more or more)
      M.resize(windows, M.prompt_height(windows))
    end
  elseif size and seen and seen.windows == count and seen.size ~= size then
    windows.by_hand = math.max(2, size)
  end
  windows.seen = { screen = screen, windows = count, size = size_of(windows, beside) }
end

---@param windows reprise.Windows
---@return integer height For the prompt's text and winbar, up to 40% of the panel. With a list of
---attachments, up to 60%.
function M.prompt_height(windows)
  local least = math.floor(config.options.panel.prompt_height)
  local whole = vim.api.nvim_win_get_height(windows.transcript)
    + vim.api.nvim_win_get_height(windows.prompt)
  local listed = registry.current and registry.current.prompt.listed or 0
  local most = math.max(least, math.floor(math.min(whole * 0.4 + listed, whole * 0.6)))
  local lines = vim.api.nvim_buf_line_count(vim.api.nvim_win_get_buf(windows.prompt))
  local needed = lines > most and most or vim.api.nvim_win_text_height(windows.prompt, {}).all
  return math.max(least, math.min(needed, most)) + 1
end

---@param windows reprise.Windows
---@param prompt_height integer
function M.resize(windows, prompt_height)
  if windows.floating then
    local upper, lower = floats(prompt_height)
    vim.api.nvim_win_set_config(windows.transcript, upper)
    vim.api.nvim_win_set_config(windows.prompt, lower)
  else -- whatever is above or below the panel keeps its height
    local spare = vim.api.nvim_win_get_height(windows.prompt) - prompt_height
    if neighbour(windows.prompt, "k") == windows.transcript then
      vim.fn.win_move_statusline(windows.transcript, spare)
    else
      vim.api.nvim_win_set_height(windows.prompt, prompt_height)
    end
  end
end

return M
