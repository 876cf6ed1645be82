-- Yanks from the transcript give what the author wrote, without what we drew around it.
local Document = require("reprise.render.document")
local host = require("reprise.host")
local notify = require("reprise.notify")
local transcript = require("reprise.panel.transcript")

local M = {}

---@param register string
---@param lines string[]
---@param kind "l"|"c"
local function fill(register, lines, kind)
  lines = vim.tbl_map(function(line)
    return (line:gsub("%z", "\n")) -- which is how a register holds a NUL
  end, lines)
  vim.fn.setreg(register, lines, kind)
  if register ~= '"' then
    vim.fn.setreg('"', lines, kind)
  end
end

---@param register string
---@param lines string[]
local function yank(register, lines)
  fill(register, lines, "l")
  notify.info(("%d line%s yanked"):format(#lines, #lines == 1 and "" or "s"))
end

---@param zone reprise.Zone
---@param line string
---@return string
local function without_margin(zone, line)
  local margin = line:sub(1, zone.column)
  return line:sub(#(zone.style == "diff" and margin or margin:match("^[ >$]*")) + 1)
end

---@param session reprise.Session
---@return string? code That which was in backticks at the cursor.
function M.inline_code(session)
  local block, _, document, row = transcript.under_cursor(session)
  local marks, column = block.marks or {}, vim.fn.col(".") - 1
  row = row - document:row_of(block)
  for index = Document.first_from(marks, row), Document.first_from(marks, row + 1) - 1 do
    local _, from, to, group = unpack(marks[index])
    if group == "RepriseInlineCode" and from <= column and column < to then
      return vim.api.nvim_get_current_line():sub(from + 1, to)
    end
  end
end

---The code at the cursor, or next to it. Of a diff, its new side.
---@param session reprise.Session
function M.code(session)
  local inline = M.inline_code(session)
  if inline then
    fill(vim.v.register, { inline }, "c")
    return notify.info("yanked " .. inline)
  end
  local block, _, document, row = transcript.under_cursor(session)
  local top = document:row_of(block)
  for _, near in ipairs({ 0, 1, -1 }) do
    local zone, first, last = Document.zone_at(block, row - top + near)
    if zone and zone.column and zone.style ~= "output" and first <= last then
      local lines = {}
      for _, line in ipairs(vim.api.nvim_buf_get_lines(0, top + first, top + last + 1, true)) do
        if zone.style ~= "diff" or line:sub(zone.column, zone.column) ~= "-" then
          table.insert(lines, without_margin(zone, line))
        end
      end
      return yank(vim.v.register, lines)
    end
  end
  notify.warn("the cursor is not in a code block")
end

---@param session reprise.Session
function M.answer(session)
  local register, key = vim.v.register, transcript.under_cursor(session).key
  host.ask.answer_text({ id = session.id, key = key }, function(answer)
    if answer == "" then
      return notify.warn("this turn has no answer")
    end
    yank(register, vim.split(answer, "\n"))
  end)
end

---Whole lines from within a diff or a command lose their numbers and signs.
local function after_yank()
  local document, event = Document.all[vim.api.nvim_get_current_buf()], vim.v.event
  if not (document and event.regtype == "V" and not event.regname:find("%u")) then
    return
  end
  local row = vim.fn.line("'[") - 1
  local block = document:block_at(row)
  local zone, _, last = Document.zone_at(block, row - document:row_of(block))
  if zone and (zone.column or 0) > 0 and vim.fn.line("']") - 1 <= document:row_of(block) + last then
    local lines = vim.tbl_map(function(line)
      return without_margin(zone, line)
    end, event.regcontents --[[@as string[] ]])
    fill(vim.v.register, lines, "l")
  end
end

vim.api.nvim_create_autocmd("TextYankPost", {
  group = vim.api.nvim_create_augroup("reprise.yanking", {}),
  callback = after_yank,
})

return M
