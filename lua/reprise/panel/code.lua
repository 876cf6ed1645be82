-- Goes to a place in a file, beside the panel: on request, or to follow the agent.
local config = require("reprise.config")
local notify = require("reprise.notify")
local panel = require("reprise.panel")

local M = {}

local LARGEST_FOLLOWED_BYTES = 10 * 1024 * 1024

---@type boolean? Set by `:Reprise follow`, over the option.
local following

---@param buf integer
---@param place reprise.Target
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

---@param place reprise.Target Its path may be relative to the session's folder.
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
  local buf = vim.fn.bufadd(path)
  require("reprise.files.buffers").load(buf)
  vim.bo[buf].buflisted = true
  local win, line = panel.code_window(), line_of(buf, place)
  if win and focus then
    vim.api.nvim_win_call(win, function()
      vim.cmd("normal! m'")
    end)
  end
  vim.api.nvim_win_call(panel.show_file(buf, line and { line, 0 }, focus), function()
    vim.cmd(line and "normal! ^zvzz" or "")
  end)
  return true
end

---@param place reprise.Target
function M.jump(place)
  if not visit(place, true) then
    notify.warn(place.path .. " does not exist")
  end
end

---Shows where the agent is, unless the user is at work in that window.
---@param place reprise.Target
function M.follow(place)
  local win = vim.F.if_nil(following, config.options.follow) and panel.code_window()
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
