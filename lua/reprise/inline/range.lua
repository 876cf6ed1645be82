-- Lines of a buffer that wait for their replacement: marked, and followed through other edits.
local edit = require("reprise.files.edit")
local text = require("reprise.text")
require("reprise.ui.highlights")

local namespace = vim.api.nvim_create_namespace("reprise.inline")

---@class reprise.inline.Range
---@field buf integer
---@field lines string[] As they were sent.
---@field attached string[] What else went to the agent. The mark names it.
---@field private mark integer
---@field private was_unique boolean
---@field package on_disk string
---@field package saves integer
---@field package overwritten? boolean Something other than this Neovim has written the file.
---@field private watcher integer
local Range = {}
Range.__index = Range

---@param buf integer
---@return string
local function stamp(buf)
  local stat = vim.uv.fs_stat(vim.api.nvim_buf_get_name(buf))
  return stat and ("%d.%d:%d"):format(stat.mtime.sec, stat.mtime.nsec, stat.size) or ""
end

---@param buf integer
---@param lines string[]
---@return integer? row From 0, if the lines are there exactly once.
local function only_place(buf, lines)
  local whole = "\n" .. table.concat(vim.api.nvim_buf_get_lines(buf, 0, -1, false), "\n") .. "\n"
  local wanted = "\n" .. table.concat(lines, "\n") .. "\n"
  local at = whole:find(wanted, 1, true)
  if at and not whole:find(wanted, at + 1, true) then
    return (select(2, whole:sub(1, at - 1):gsub("\n", "")))
  end
end

---@param buf integer
---@param first integer From 1.
---@param last integer
---@return reprise.inline.Range
function Range.new(buf, first, last)
  local self = setmetatable({ buf = buf, attached = {}, on_disk = stamp(buf) }, Range)
  self.saves = vim.fn.undotree(buf).save_last
  self.lines = vim.api.nvim_buf_get_lines(buf, first - 1, last, true)
  self.was_unique = only_place(buf, self.lines) ~= nil
  self:draw(first - 1, last)
  self.watcher = vim.api.nvim_create_autocmd({ "BufWritePre", "BufWritePost" }, {
    pattern = ("<buffer=%d>"):format(buf),
    callback = function(event)
      self.overwritten = event.event == "BufWritePre" and self:changed_on_disk() or self.overwritten
      self.on_disk, self.saves = stamp(buf), vim.fn.undotree(buf).save_last
    end,
  })
  return self
end

---@private
---@param top integer
---@param bottom integer
---@param label? reprise.Chunk
function Range:draw(top, bottom, label)
  self.mark = vim.api.nvim_buf_set_extmark(self.buf, namespace, top, 0, {
    id = self.mark,
    end_row = bottom,
    end_col = 0,
    strict = false,
    invalidate = true,
    hl_group = "RepriseEditing",
    hl_eol = true,
    priority = 90, -- under the syntax
    virt_text = label and { label },
    virt_lines = vim.tbl_map(function(name) -- the end of a long line can be out of view
      return { { "+ " .. text.one_line(name), "RepriseMuted" } }
    end, self.attached),
    hl_mode = "combine",
  })
end

---@private
---@return integer? top Nothing, if all of the marked text has been deleted.
---@return integer bottom The row after it.
function Range:marked()
  local mark = vim.api.nvim_buf_is_loaded(self.buf)
      and vim.api.nvim_buf_get_extmark_by_id(self.buf, namespace, self.mark, { details = true })
    or {}
  local details = mark[3] or { invalid = true }
  local bottom = details.end_row or 0
  local is_empty = bottom <= (mark[1] or 0) and details.end_col == 0 -- as Neovim 0.11 leaves it
  return not (details.invalid or is_empty) and mark[1] or nil, bottom
end

---@param words string
---@param group string
function Range:label(words, group)
  local top, bottom = self:marked()
  if top then
    self:draw(top, bottom, { words, group })
  end
end

---@return boolean
function Range:has_cursor()
  local top, bottom = self:marked()
  local row = vim.fn.line(".") - 1
  return vim.api.nvim_get_current_buf() == self.buf and top ~= nil and row >= top and row < bottom
end

---@param row integer Where the lines are.
---@return boolean
function Range:in_view(row)
  return vim.iter(vim.api.nvim_tabpage_list_wins(0)):any(function(win)
    return vim.api.nvim_win_get_buf(win) == self.buf
      and row < vim.fn.line("w$", win)
      and row + #self.lines >= vim.fn.line("w0", win)
      and vim.api.nvim_win_call(win, function()
        return vim.fn.foldclosedend(row + 1) < row + #self.lines
      end)
  end)
end

---Insert mode remembers by line number where it began, and which lines a block covers. Neovim does
---not adjust those, so they must stay where they are.
---@param lines string[] The new ones.
---@return boolean
function Range:would_disturb_typing(lines)
  local row = self:find()
  if not row then
    return false
  elseif #lines == #self.lines then
    return vim.fn.line(".") > row and vim.fn.line(".") <= row + #lines
  end
  local block_end = vim.fn.visualmode() == "\22" and vim.fn.line("'>") or 0
  return row < math.max(vim.fn.line("."), block_end)
end

---@return boolean
function Range:changed_on_disk()
  local autosaved = vim.fn.undotree(self.buf).save_last > self.saves -- that often fires no event
  return self.overwritten or (stamp(self.buf) ~= self.on_disk and not autosaved)
end

---@return integer? row Where the lines are now, from 0, if they are as they were.
function Range:find()
  local top, bottom = self:marked()
  local count = #self.lines
  local there = top and vim.api.nvim_buf_get_lines(self.buf, top, top + count, false)
  if top and bottom - top >= count and vim.deep_equal(there, self.lines) then
    return top
  end
  -- A move, or a formatter that sets every line, loses the mark. A twin must not pass for the lines.
  local row = self.was_unique and only_place(self.buf, self.lines) or nil
  return row and (not top or (row < bottom and row + count > top)) and row or nil
end

---As an undo step of its own, and touching only what differs.
---@param row integer
---@param lines string[]
function Range:replace(row, lines)
  local buf = self.buf
  local whole = vim.list_extend(vim.api.nvim_buf_get_lines(buf, 0, row, true), lines)
  vim.list_extend(whole, vim.api.nvim_buf_get_lines(buf, row + #self.lines, -1, false))
  edit.end_undo_step(buf)
  edit.replace(buf, whole)
  edit.end_undo_step(buf)
end

function Range:release()
  pcall(vim.api.nvim_del_autocmd, self.watcher) -- it goes with a wiped buffer
  if vim.api.nvim_buf_is_valid(self.buf) then
    vim.api.nvim_buf_del_extmark(self.buf, namespace, self.mark)
  end
end

return Range
