-- Draws hunks over a buffer without changing it. It takes no sign, so the gutter stays gitsigns'.
local hunks = require("reprise.review.hunks")
local text = require("reprise.text")
local words = require("reprise.review.words")

local M = {}

local namespace = vim.api.nvim_create_namespace("reprise.review")

---Under Treesitter's, so that syntax keeps its colours.
local PRIORITY = 90
---Words are compared in so much of a file's changed text, since that is redone after each edit.
local MOST_WORD_BYTES = 100 * 1024

---@param win integer
---@return string size Marks must be drawn again when it changes.
---@return integer columns, integer rows Of its text.
function M.size(win)
  local info = vim.fn.getwininfo(win)[1]
  local columns = math.max(2, info.width - info.textoff)
  return columns .. "x" .. info.height, columns, info.height
end

---Virtual lines neither wrap nor scroll sideways, so a long one is broken here.
---@param rows reprise.Chunk[][] Gets the line's rows.
---@param line string
---@param spans integer[][]
---@param room { columns: integer, rows: integer, tabstop: integer }
---@return boolean whole False if the rows ran out.
local function add_removed(rows, line, spans, room)
  local row, used, column, span = {}, 0, 0, 1
  local function put(piece, group)
    if row[#row] and row[#row][2] == group then
      row[#row][1] = row[#row][1] .. piece
    else
      table.insert(row, { piece, group })
    end
  end
  local function finish()
    put((" "):rep(room.columns - used), "RepriseDiffDelete")
    table.insert(rows, row)
    row, used = {}, 0
  end
  for at, char in line:gmatch("()(.[\128-\191]*)") do
    while spans[span] and spans[span][2] < at do
      span = span + 1
    end
    local width = 1
    if char == "\t" then
      width = room.tabstop - column % room.tabstop
      char = (" "):rep(width)
    elseif not char:find("^[ -~]$") then
      -- After a letter, a combining character has its true width of none.
      char = vim.fn.strtrans("a" .. char:gsub("%z", "\n")):sub(2)
      width = vim.api.nvim_strwidth("a" .. char) - 1
    end
    if used + width > room.columns then
      finish()
    end
    if #rows >= room.rows then
      return false
    end
    put(
      char,
      spans[span] and spans[span][1] < at and "RepriseDiffDeleteText" or "RepriseDiffDelete"
    )
    used, column = used + width, column + width
  end
  finish()
  return true
end

---@class reprise.review.Drawing
---@field win integer
---@field buf integer
---@field old string[]
---@field hunks reprise.review.Hunk[]
---@field rest string Says where removed lines can be read that do not fit the window.

---No scrolling reaches the middle of virtual lines that are taller than the window.
---@param drawing reprise.review.Drawing
---@param lines string[]
---@param spans reprise.review.Spans
---@param room { columns: integer, rows: integer, tabstop: integer }
---@return reprise.Chunk[][]
local function removed_rows(drawing, lines, spans, room)
  local rows = {}
  for index, line in ipairs(lines) do
    if #rows >= room.rows or not add_removed(rows, line, spans[index] or {}, room) then
      local more = ("… %d more removed. %s"):format(#lines - index + 1, drawing.rest)
      table.insert(rows, { { more, "RepriseWarning" } })
      break
    end
  end
  return rows
end

---@param buf integer
function M.clear(buf)
  if vim.api.nvim_buf_is_valid(buf) then
    vim.api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
  end
end

---@param buf integer
---@param range reprise.review.Range
---@param group string
function M.lines(buf, range, group)
  if range.count > 0 then
    vim.api.nvim_buf_set_extmark(buf, namespace, range.first - 1, 0, {
      end_row = range.first - 1 + range.count,
      hl_group = group,
      hl_eol = true,
      priority = PRIORITY,
      strict = false,
    })
  end
end

---@param drawing reprise.review.Drawing
function M.hunks(drawing)
  local buf, budget = drawing.buf, MOST_WORD_BYTES
  local new, _, columns, height = vim.api.nvim_buf_get_lines(buf, 0, -1, false), M.size(drawing.win)
  local room = { columns = columns, rows = math.max(1, height - 4), tabstop = vim.bo[buf].tabstop }
  for _, hunk in ipairs(drawing.hunks) do
    local removed, added = hunks.slice(drawing.old, hunk.old), hunks.slice(new, hunk.new)
    local old_spans, new_spans = {}, {}
    local bytes = #removed > 0 and #added > 0 and #table.concat(removed) + #table.concat(added)
    if bytes and bytes <= budget then
      budget = budget - bytes
      old_spans, new_spans = words.between(removed, added)
    end
    M.lines(buf, hunk.new, "RepriseDiffAdd")
    for row, spans in pairs(new_spans) do
      for _, span in ipairs(spans) do
        local mark = { end_col = span[2], hl_group = "RepriseDiffAddText", priority = PRIORITY + 1 }
        vim.api.nvim_buf_set_extmark(buf, namespace, hunk.new.first + row - 2, span[1], mark)
      end
    end
    if #removed > 0 then
      vim.api.nvim_buf_set_extmark(buf, namespace, math.min(hunk.new.first, #new) - 1, 0, {
        virt_lines = removed_rows(drawing, removed, old_spans, room),
        virt_lines_above = hunk.new.first <= #new,
      })
    end
  end
end

---@param win integer
---@param line integer They stand above this one, and above what was removed there.
---@param texts string[]
function M.heading(win, line, texts)
  local buf, rows, _, columns = vim.api.nvim_win_get_buf(win), {}, M.size(win)
  for index, each in ipairs(texts) do
    rows[index] = { { text.cut(each, columns), "RepriseQuestion" } }
  end
  local row = math.min(line, vim.api.nvim_buf_line_count(buf)) - 1
  local mark = { virt_lines = rows, virt_lines_above = true, right_gravity = false }
  vim.api.nvim_buf_set_extmark(buf, namespace, row, 0, mark)
end

---@param buf integer
---@param kept reprise.review.Hunk[]
function M.kept(buf, kept)
  local last = vim.api.nvim_buf_line_count(buf)
  for _, hunk in ipairs(kept) do
    vim.api.nvim_buf_set_extmark(buf, namespace, math.min(hunk.new.first, last) - 1, 0, {
      virt_text = { { "✓ kept", "RepriseSuccess" } },
      virt_text_pos = "right_align",
      hl_mode = "combine",
    })
  end
end

---Neovim scrolls to neither the lines above a file's first, nor those below its last, by itself.
---@param win integer
---@param landing? boolean The cursor was just put on a hunk, whose removed lines should show.
function M.reveal(win, landing)
  vim.api.nvim_win_call(win, function()
    local line, last, above, below = vim.fn.line("."), vim.fn.line("$"), 0, 0
    local found = vim.api.nvim_buf_get_extmarks(
      0,
      namespace,
      { line - 1, 0 },
      { line - 1, 0 },
      { details = true }
    )
    for _, mark in ipairs(found) do
      local rows = #(mark[4].virt_lines or {})
      above = above + (mark[4].virt_lines_above and rows or 0)
      below = below + (mark[4].virt_lines_above and 0 or rows)
    end
    local top = vim.fn.line("w0")
    if above > 0 and (line == 1 or (landing and top == line)) then
      vim.fn.winrestview({ topline = line, topfill = above })
    elseif below > 0 and line == last then
      local lacking = vim.fn.winline() + below - select(3, M.size(win))
      if lacking > 0 then
        vim.cmd.normal({ lacking .. vim.keycode("<C-e>"), bang = true })
      end
    end
  end)
end

return M
