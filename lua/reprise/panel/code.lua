-- The window beside the panel in which files are shown.
local config = require("reprise.config")
local notify = require("reprise.notify")
local panel = require("reprise.panel")

local M = {}

local LARGEST_FOLLOWED_BYTES = 10 * 1024 * 1024

---@type boolean? Set by `:Reprise follow`, over the option.
local following

---@return integer? win The last one used, if it shows a file.
function M.find()
  local candidates = { vim.api.nvim_get_current_win(), vim.fn.win_getid(vim.fn.winnr("#")) }
  return vim.iter(vim.list_extend(candidates, vim.api.nvim_tabpage_list_wins(0))):find(function(win)
    return win ~= 0
      and not panel.owns(win)
      and vim.fn.win_gettype(win) == ""
      and not vim.wo[win].winfixbuf
      and vim.bo[vim.api.nvim_win_get_buf(win)].buftype == ""
  end)
end

---@param buf integer
---@param cursor? integer[]
---@param focus? boolean
---@return integer win
function M.show(buf, cursor, focus)
  local win = M.find()
  if not (win and pcall(vim.api.nvim_win_set_buf, win, buf)) then
    local side = config.options.panel.position == "left" and "right" or "left"
    win = vim.api.nvim_open_win(buf, false, { split = side, win = -1 })
  end
  if cursor then
    local line = math.max(1, math.min(cursor[1], vim.api.nvim_buf_line_count(buf)))
    vim.api.nvim_win_set_cursor(win, { line, cursor[2] })
  end
  if focus then
    if panel.is_floating() then
      panel.hide()
    end
    vim.api.nvim_set_current_win(win)
  end
  return win
end

---@class reprise.Spot
---@field path? string
---@field line? integer
---@field landmarks? string[] Texts to look for in the file, where there is no `line`.
---@field skip? integer How many lines into such a text the place is.

---@param buf integer
---@param place reprise.Spot|reprise.Target
---@return integer?
local function line_of(buf, place)
  if place.line or not place.landmarks then
    return place.line
  end
  local whole = table.concat(vim.api.nvim_buf_get_lines(buf, 0, -1, false), "\n")
  for _, landmark in ipairs(place.landmarks) do
    local at = whole:find(landmark, 1, true)
    if at then
      return select(2, whole:sub(1, at - 1):gsub("\n", "")) + 1 + place.skip
    end
  end
end

---@param path string
---@return integer buf
local function load(path)
  local buf = vim.fn.bufadd(path)
  require("reprise.files.buffers").load(buf)
  vim.bo[buf].buflisted = true
  return buf
end

---@param place reprise.Spot|reprise.Target Its path may be relative to the session's folder.
---@param focus? boolean
---@return boolean found
local function visit(place, focus)
  local path = place.path --[[@as string]]
  if not vim.startswith(path, "/") then
    path = vim.fs.joinpath(require("reprise.session.registry").current.status.cwd, path)
  end
  local stat = not path:find("%z") and vim.uv.fs_stat(path)
  if not stat or not (stat.type == "file" or (focus and stat.type == "directory")) then
    return false
  elseif not focus and stat.size > LARGEST_FOLLOWED_BYTES then
    return false
  end
  local buf = load(path)
  local win, line = M.find(), line_of(buf, place)
  if win and focus then
    vim.api.nvim_win_call(win, function()
      vim.cmd("normal! m'")
    end)
  end
  vim.api.nvim_win_call(M.show(buf, line and { line, 0 }, focus), function()
    vim.cmd(line and "normal! ^zvzz" or "")
  end)
  return true
end

---@param place reprise.Spot|reprise.Target
function M.jump(place)
  if not visit(place, true) then
    notify.warn(place.path .. " does not exist")
  end
end

---Shows where the agent is, unless the user is at work in that window.
---@param place reprise.Spot|reprise.Target
function M.follow(place)
  local win = vim.F.if_nil(following, config.options.follow) and M.find()
  local at_work = win == vim.api.nvim_get_current_win()
    and (vim.fn.mode(true) ~= "n" or vim.bo.modified)
  if win and not at_work then
    visit(place)
  end
end

function M.toggle_following()
  following = not vim.F.if_nil(following, config.options.follow)
  notify.info(following and "the code window follows the agent" or "no longer following the agent")
end

return M
