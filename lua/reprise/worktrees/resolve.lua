-- A tab page for a merge's conflicts: the file itself, in diff mode between its two sides.
local Window = require("reprise.review.window")
local bar = require("reprise.review.bar")
local buffers = require("reprise.ui.buffers")
local files = require("reprise.files.buffers")
local keys = require("reprise.ui.keys")
local lending = require("reprise.review.keys")
local markers = require("reprise.worktrees.markers")
local notify = require("reprise.notify")
local text = require("reprise.text")

local TITLES = { main = "Main folder", worktree = "Worktree" }

---@class reprise.Resolver
---@field paths string[]
---@field index integer
---@field origin integer The window to go back to.
---@field win integer The file's.
---@field sides table<"main"|"worktree", { win: integer, buf: integer }>
---@field group integer
---@field buf? integer
---@field loan? reprise.review.Loan
---@field stop_waiting fun()
local Resolver = {}
Resolver.__index = Resolver

local M = {}

---@type reprise.Resolver?
local current

---@param buf integer
---@return string[]
local function lines_of(buf)
  return vim.api.nvim_buf_get_lines(buf, 0, -1, false)
end

---@param win integer
---@param command string
local function run_in(win, command)
  vim.api.nvim_win_call(win, function()
    vim.cmd(command)
  end)
end

---@param path string
---@return integer buf
local function loaded(path)
  local buf = files.find(path) or vim.fn.bufadd(path)
  files.load(buf)
  return buf
end

---@param action string
---@param word string
---@return string
local function hint(action, word)
  local key = keys.first("conflict", action)
  return key and (" %%#RepriseKey#%s%%* %s"):format(text.literal(key), word) or ""
end

---@param side "main"|"worktree"
---@param more? string
---@return string
local function side_bar(side, more)
  local take = hint("take_" .. side, "take")
  return (" %%#RepriseHeading#%s%%*%s%s"):format(
    TITLES[side],
    more and take or " " .. take,
    more or ""
  )
end

---@param win integer
---@param name string
---@param state string
---@return string winbar The state gives way to the name.
local function narrow_bar(win, name, state)
  local room = vim.api.nvim_win_get_width(win) - 1
  state = vim.api.nvim_strwidth(name) + #state + 1 <= room and state or ""
  return (" %%#RepriseHeading#%s%%*%%=%s"):format(text.literal(bar.cut_path(name, room)), state)
end

---@return boolean is_shown The user may have gone to another file in its window.
function Resolver:has_file()
  return vim.fn.winbufnr(self.win) == self.buf
end

---@return reprise.Marked[]
function Resolver:conflicts()
  return markers.find(lines_of(self.buf))
end

function Resolver:draw_bar()
  local left = #self:conflicts()
  local state = left > 0 and left .. " left" or vim.bo[self.buf].modified and ":write" or "resolved"
  local name = text.one_line(vim.fs.basename(self.paths[self.index]))
  local whole = bar.format(self.win, {
    hints = "conflict",
    count = ("%d/%d"):format(self.index, #self.paths),
    title = vim.fn.fnamemodify(self.paths[self.index], ":~:."),
    is_path = true,
    state = state,
  })
  local fits = whole:find(text.literal(name) .. "%*", 1, true)
  vim.wo[self.win][0].winbar = fits and whole or narrow_bar(self.win, name, state)
  local right = self.sides.worktree.win
  if vim.api.nvim_win_is_valid(right) then
    vim.wo[right][0].winbar = side_bar("worktree", not fits and hint("help", "keys") or nil)
  end
end

---Neovim remembers a window's options with the buffer that leaves it.
function Resolver:release()
  if self.loan then
    self.loan.give_back()
    self.loan = nil
  end
  if self.buf and vim.api.nvim_win_is_valid(self.win) then
    run_in(self.win, "diffoff! | setlocal winbar=")
  end
end

---@param conflict? reprise.Marked
function Resolver:land(conflict)
  vim.api.nvim_set_current_win(self.win)
  if conflict then
    vim.api.nvim_win_set_cursor(self.win, { conflict.first, 0 })
    vim.cmd("normal! zvzz")
  end
end

---@param index integer
function Resolver:show(index)
  self:release()
  self.index, self.buf = index, loaded(self.paths[index])
  vim.bo[self.buf].buflisted = true
  Window.put(self.win, self.buf)
  for name, side in pairs(self.sides) do
    buffers.fill(side.buf, markers.resolved(lines_of(self.buf), name))
    vim.bo[side.buf].syntax = vim.bo[self.buf].filetype
    run_in(side.win, "diffthis")
  end
  run_in(self.win, "diffthis")
  self:draw_bar()
  self:land(self:conflicts()[1])
  self:lend_keys()
end

function Resolver:lend_keys()
  local is_here = vim.api.nvim_get_current_win() == self.win and vim.fn.bufnr() == self.buf
  if is_here and not self.loan then
    self.loan = lending.lend(self.buf, self:handlers(), "conflict")
  elseif self.loan and not is_here then
    self.loan.give_back()
    self.loan = nil
  end
end

---@param direction 1|-1
---@return boolean found Another file that has conflicts, or whose resolution is not saved.
function Resolver:next_file(direction)
  for offset = 1, #self.paths - 1 do
    local index = (self.index - 1 + direction * offset) % #self.paths + 1
    local buf = loaded(self.paths[index])
    if vim.bo[buf].modified or markers.find(lines_of(buf))[1] then
      self:show(index)
      return true
    end
  end
  return false
end

---@param direction 1|-1
function Resolver:step(direction)
  vim.api.nvim_set_current_win(self.win)
  local line, every = vim.fn.line("."), self:conflicts()
  local found = (direction == 1 and vim.iter(every) or vim.iter(every):rev()):find(function(each)
    return (direction == 1 and each.first > line) or (direction == -1 and each.last < line)
  end)
  if found then
    self:land(found)
  elseif not self:next_file(direction) then
    self:land(every[direction == 1 and 1 or #every])
  end
end

---@param ... "main"|"worktree"
function Resolver:take(...)
  local line, lines = vim.api.nvim_win_get_cursor(self.win)[1], {}
  local conflict = vim.iter(self:conflicts()):find(function(each)
    return each.first <= line and line <= each.last
  end)
  if not conflict then
    return notify.warn("the cursor is not on a conflict")
  end
  for _, side in ipairs({ ... }) do
    vim.list_extend(lines, conflict[side])
  end
  vim.api.nvim_buf_set_lines(self.buf, conflict.first - 1, conflict.last, true, lines)
  local rest = self:conflicts()
  self:land(vim.iter(rest):find(function(each)
    return each.first >= conflict.first
  end) or rest[1])
  self:draw_bar()
end

function Resolver:after_write()
  if current ~= self or not self:has_file() then
    return
  end
  self:draw_bar()
  local is_here = vim.api.nvim_get_current_win() == self.win and vim.fn.mode() == "n"
  if is_here and not self:conflicts()[1] and not self:next_file(1) then
    self:close()
    notify.info("all conflicts are resolved")
  end
end

function Resolver:close()
  if current ~= self then
    return
  end
  current = nil
  vim.api.nvim_del_augroup_by_id(self.group)
  self.stop_waiting()
  self:release()
  local windows = { self.sides.main.win, self.sides.worktree.win, self.win }
  local was_here = vim.list_contains(windows, vim.api.nvim_get_current_win())
  for _, win in ipairs(windows) do
    pcall(vim.api.nvim_win_hide, win) -- It may be gone, or the last one.
  end
  for _, side in pairs(self.sides) do
    buffers.wipe(side.buf)
  end
  if was_here and vim.api.nvim_win_is_valid(self.origin) then
    vim.api.nvim_set_current_win(self.origin)
  end
end

---@return reprise.Handlers
function Resolver:handlers()
  local function calling(method, ...)
    local arguments = { ... }
    return function()
      if self:has_file() or method == self.close then
        method(self, unpack(arguments))
      else
        self:show(self.index)
      end
    end
  end
  return {
    next_conflict = calling(self.step, 1),
    previous_conflict = calling(self.step, -1),
    take_main = calling(self.take, "main"),
    take_worktree = calling(self.take, "worktree"),
    take_both = calling(self.take, "main", "worktree"),
    close = calling(self.close),
    help = function()
      keys.show_help("conflict")
    end,
  }
end

function Resolver:listen()
  local function on(events, callback)
    vim.api.nvim_create_autocmd(events, { group = self.group, callback = callback })
  end
  on({ "WinEnter", "BufEnter" }, function()
    self:lend_keys()
  end)
  on({ "TextChanged", "InsertLeave", "WinResized" }, function()
    if self:has_file() then
      self:draw_bar()
    end
  end)
  on("BufWritePost", function(event)
    if event.buf == self.buf then
      vim.schedule(function()
        self:after_write()
      end)
    end
  end)
  on("BufReadPost", function(event) -- as when the merge is undone
    local is_ours = event.buf == self.buf
    vim.schedule(function()
      if is_ours and self.buf == event.buf and self:has_file() and not self:conflicts()[1] then
        self:close()
      end
    end)
  end)
  on("WinClosed", function(event)
    local windows = { self.win, self.sides.main.win, self.sides.worktree.win }
    if vim.list_contains(windows, tonumber(event.match)) then
      self:release()
      vim.schedule(function()
        self:close()
      end)
    end
  end)
  self.stop_waiting = lending.outlast_timeout(self.group, function()
    return self.loan ~= nil
  end, "conflict")
end

function M.close()
  if current then
    current:close()
  end
end

---@param session reprise.Session
---@param paths string[] Files that have conflict markers.
function M.open(session, paths)
  M.close()
  require("reprise.review.active").close()
  local self = setmetatable({ paths = paths, origin = vim.api.nvim_get_current_win() }, Resolver)
  vim.cmd.stopinsert()
  vim.cmd.tabnew()
  require("reprise.session.registry").lend(session)
  vim.bo.bufhidden, vim.bo.buflisted, vim.bo.buftype = "wipe", false, "nofile"
  self.win, self.sides = vim.api.nvim_get_current_win(), {}
  for name, split in pairs({ main = "left", worktree = "right" }) do
    local buf = buffers.create(name)
    buffers.name(buf, TITLES[name])
    local win = vim.api.nvim_open_win(buf, false, { split = split, win = self.win })
    vim.wo[win][0].winbar, vim.wo[win][0].winfixbuf = side_bar(name), true
    keys.map(buf, "conflict", self:handlers())
    self.sides[name] = { win = win, buf = buf }
  end
  vim.cmd.wincmd("=")
  current, self.group = self, vim.api.nvim_create_augroup("reprise.worktrees.resolve", {})
  self:show(1)
  self:listen()
end

return M
