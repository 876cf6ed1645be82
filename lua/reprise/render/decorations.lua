-- Highlights and labels for the visible part of each document, worked out at redraw. No extmark
-- is kept, so the cost does not grow with the transcript.
local Document = require("reprise.render.document")
local code = require("reprise.render.code")
local keys = require("reprise.ui.keys")
local text = require("reprise.text")

local namespace = vim.api.nvim_create_namespace("reprise.decorations")

local BACKGROUND, COLOUR, MARK = 90, 100, 200
local TO_THE_END = -1
local RULE_LABEL_WIDTH = 18
local ZONE_GROUPS = { code = "RepriseCode", output = "RepriseOutput" }
---Labels of the other blocks quote the agent, whose braces are just text.
local HAS_KEY_HINTS = { footer = true, changes = true }

---@param document reprise.Document
---@param block reprise.Block
---@return boolean earlier Later changes follow, which are the ones that keys elsewhere act on.
local function is_earlier(document, block)
  for index = block.index + 1, document.last do
    if document.blocks[index].kind == "changes" then
      return true
    end
  end
  return false
end

---@param width integer
---@param style "after"|"over"|"status"|"rule"|"divider"|"right"|"hint"|"bar"
---@param label string
---@param group string
---@return vim.api.keyset.set_extmark
local function label_mark(width, style, label, group)
  label = text.one_line(label)
  local mark = { virt_text = { { label, group } }, ephemeral = true, hl_mode = "combine" }
  if style == "after" then
    mark.virt_text[1][1], mark.virt_text_pos = "· " .. vim.trim(label), "eol"
  elseif style == "right" then
    mark.virt_text[1][1], mark.virt_text_pos = label .. " ", "right_align"
  elseif style == "hint" then -- at the end of a rule
    mark.virt_text[1][1], mark.virt_text_pos = " " .. label .. " ", "right_align"
    mark.hl_mode = "replace"
  elseif style == "bar" then -- its spaces say where it stands
    mark.virt_text[1][1], mark.virt_text_win_col = vim.trim(label), #label:match("^ *")
    mark.virt_text_repeat_linebreak = true
  else
    mark.virt_text_win_col = 0
    mark.virt_text[1][1] = style == "divider" and label:rep(width) or label
    mark.virt_text[2] = style == "rule" and { " " .. ("─"):rep(width), "RepriseRule" } or nil
  end
  return mark
end

---@param buf integer
---@param row integer
---@param from integer
---@param to integer
---@param group string
---@param priority integer
local function highlight(buf, row, from, to, group, priority)
  vim.api.nvim_buf_set_extmark(buf, namespace, row, from, {
    end_row = to == TO_THE_END and row + 1 or row,
    end_col = math.max(to, 0),
    hl_group = group,
    hl_eol = priority == BACKGROUND,
    priority = priority,
    ephemeral = true,
    strict = false,
  })
end

---No highlight reaches the indent of a wrapped line's further rows, so it is painted over.
---@param buf integer
---@param row integer
---@param width integer
---@param group string
---@param gutter? integer The bytes of a diff's number and sign, which the first row keeps.
local function paint_indent(buf, row, width, group, gutter)
  local line = vim.api.nvim_buf_get_text(buf, row, 0, row, width + 1, {})[1]:gsub("%z", " ")
  local indent = #line > width and vim.fn.matchstr(line, vim.bo[buf].formatlistpat .. [[\|^\s*]])
  if not indent or indent == "" or (not gutter and indent:find("%S")) then
    return
  end
  local mark = { virt_text_win_col = 0, ephemeral = true, hl_mode = "combine", priority = COLOUR }
  mark.virt_text = { { (" "):rep(vim.fn.strdisplaywidth(indent)), group } }
  mark.virt_text_repeat_linebreak = true
  vim.api.nvim_buf_set_extmark(buf, namespace, row, 0, mark)
  if gutter then
    local sign = line:sub(gutter, gutter)
    mark.virt_text = {
      { line:sub(1, gutter - 1), "RepriseLineNumber" },
      { sign, sign == "+" and "RepriseAdded" or "RepriseRemoved" },
    }
    mark.priority, mark.virt_text_repeat_linebreak = MARK, false
    vim.api.nvim_buf_set_extmark(buf, namespace, row, 0, mark)
  end
end

---@param document reprise.Document
---@param block reprise.Block
---@param width integer
---@param first integer
---@param last integer
local function decorate_zones(document, block, width, first, last)
  local buf, start = document.buf, document:row_of(block)
  for row = first, block.zones and last or -1 do
    local zone = Document.zone_at(block, row)
    if zone and ZONE_GROUPS[zone.style] then
      highlight(buf, start + row, 0, TO_THE_END, ZONE_GROUPS[zone.style], BACKGROUND)
    end
    if zone and zone.style == "code" then
      paint_indent(buf, start + row, width, "RepriseCode")
    end
    local spans = zone and (zone.language or "") ~= "" and code.spans(document, block, row) or {}
    for index = 1, #spans, 3 do
      local column, to = assert(zone).column, spans[index + 1]
      to = to == TO_THE_END and to or column + to
      highlight(buf, start + row, column + spans[index], to, spans[index + 2], COLOUR)
    end
  end
end

---@param document reprise.Document
---@param block reprise.Block
---@param width integer
---@param top integer
---@param bottom integer
local function decorate(document, block, width, top, bottom)
  local buf, start = document.buf, document:row_of(block)
  local first, last = math.max(0, top - start), math.min(block.count - 1, bottom - start)
  decorate_zones(document, block, width, first, last)
  local marks, labels = block.marks or {}, block.labels or {}
  for index = Document.first_from(marks, first), Document.first_from(marks, last + 1) - 1 do
    local row, from, to, group = unpack(marks[index])
    highlight(buf, start + row, from, to, group, to == TO_THE_END and BACKGROUND or MARK)
    local zone = to == TO_THE_END and Document.zone_at(block, row)
    if zone and zone.style == "diff" then
      paint_indent(buf, start + row, width, group, zone.column)
    end
  end
  for index = Document.first_from(labels, first), Document.first_from(labels, last + 1) - 1 do
    local row, style, words, group = unpack(labels[index])
    if style == "hint" then
      words = keys.fill(words, buf, width - RULE_LABEL_WIDTH, true)
    elseif HAS_KEY_HINTS[block.kind] then
      local line = vim.api.nvim_buf_get_lines(buf, start + row, start + row + 1, true)[1]
      local room = width - vim.api.nvim_strwidth(line) % width - (style == "after" and 3 or 0)
      words = keys.fill(words, buf, room, is_earlier(document, block))
    end
    if words ~= "" then
      local mark = label_mark(width, style, words, group)
      vim.api.nvim_buf_set_extmark(buf, namespace, start + row, 0, mark)
    end
  end
end

---@param win integer
---@param buf integer
---@param top integer
---@param bottom integer
local function decorate_rows(win, buf, top, bottom)
  local document, width = Document.all[buf], vim.api.nvim_win_get_width(win)
  for index = document:block_at(top).index, document:block_at(bottom).index do
    local block = document.blocks[index]
    if block.count > 0 then
      decorate(document, block, width, top, bottom)
    end
  end
end

---A stream changes a line or two of the window. From 0.12 on, Neovim says which it draws.
local BY_RANGE = vim.fn.has("nvim-0.12") == 1

vim.api.nvim_set_decoration_provider(namespace, {
  on_win = function(_, win, buf, top, bottom)
    if not (Document.all[buf] and Document.all[buf]:is_intact()) then
      return false
    end
    code.begin_frame()
    if not BY_RANGE then
      decorate_rows(win, buf, top, bottom)
    end
    return BY_RANGE
  end,
  on_range = BY_RANGE and function(_, win, buf, top, _, end_row, end_column)
    local bottom = math.max(top, end_column == 0 and end_row - 1 or end_row)
    decorate_rows(win, buf, top, bottom)
    return bottom + 1 -- a long line comes in several ranges
  end or nil,
})
