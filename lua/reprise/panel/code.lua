-- Goes to a place in a file, beside the panel: on request, or to follow the agent.
local config = require("reprise.config")
local host = require("reprise.host")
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

---@param session reprise.Session
---@param name string It may be relative to the session's folder, or encoded as in an address.
---@return string? path, uv.fs_stat.result? stat
local function existing(session, name)
  for _, each in ipairs({ name, vim.uri_decode(name), (name:gsub("^[ab]/", "")) }) do
    local path = vim.startswith(each, "~/") and vim.fs.normalize(each, { expand_env = false })
      or each
    path = vim.startswith(path, "/") and path or vim.fs.joinpath(session.status.cwd, path)
    local stat = not path:find("%z") and vim.uv.fs_stat(path)
    if stat and (stat.type == "file" or stat.type == "directory") then
      return path, stat
    end
  end
end

---@param session reprise.Session
---@param name string
---@return boolean
function M.exists(session, name)
  return existing(session, name) ~= nil
end

---@param path string
---@param place reprise.Target
---@param focus? boolean
local function visit(path, place, focus)
  local buf = vim.fn.bufadd(path)
  require("reprise.files.buffers").load(buf)
  vim.bo[buf].buflisted = true
  local win, line = panel.code_window(), line_of(buf, place)
  if win and focus then
    vim.api.nvim_win_call(win, function()
      vim.cmd("normal! m'")
    end)
  end
  local cursor = line and { line, math.min(math.max(0, (place.column or 1) - 1), 1e6) }
  win = panel.show_file(buf, cursor, focus)
  require("reprise.worktrees.marking").mark(win)
  vim.api.nvim_win_call(win, function()
    vim.cmd(line and "normal! " .. (place.column and "" or "^") .. "zvzz" or "")
  end)
end

---@param session reprise.Session
---@param place reprise.Target
---@param open? fun(path: string) In place of a window.
function M.jump(session, place, open)
  local name, asked_in = assert(place.path), vim.api.nvim_get_current_win()
  local function go(path)
    if path and open then
      open(path)
    elseif path then
      visit(path, place, true)
    end
  end
  local path = existing(session, name)
  if path then
    return go(path)
  end
  host.ask.files_named({ id = session.id, name = vim.uri_decode(name) }, function(paths)
    if #paths == 0 then
      notify.warn(name .. " does not exist")
    elseif vim.api.nvim_get_current_win() ~= asked_in then
      return
    elseif #paths == 1 then
      go(paths[1])
    else
      vim.ui.select(paths, {
        prompt = "Which " .. name .. "?",
        format_item = function(each)
          return vim.fs.relpath(session.status.cwd, each) or each
        end,
      }, go)
    end
  end)
end

---@return boolean
local function is_following()
  return following or (following == nil and config.options.follow)
end

---Shows where the agent is, unless the user is at work in that window.
---@param place reprise.Target
function M.follow(place)
  local win = is_following() and panel.code_window()
  local at_work = win == vim.api.nvim_get_current_win()
    and (vim.fn.mode(true) ~= "n" or vim.bo.modified)
  if win and not at_work then
    local path, stat = existing(require("reprise.session.registry").current, assert(place.path))
    if path and stat and stat.type == "file" and stat.size <= LARGEST_FOLLOWED_BYTES then
      visit(path, place)
    end
  end
end

function M.toggle_following()
  following = not is_following()
  notify.info(following and "the code window follows the agent" or "no longer following the agent")
end

return M
