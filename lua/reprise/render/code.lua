-- Colours the code in view, in slices of a few dozen lines: with Treesitter where its parser is
-- installed, and else by asking the host. Treesitter on a whole transcript would take a core.
local Document = require("reprise.render.document")
local grammars = require("reprise.render.grammars")
local host = require("reprise.host")
local redraw = require("reprise.ui.redraw")

local M = {}

local SLICE = 32
-- A slice is parsed with its surroundings, so that a long comment or string is seen as one.
local LINES_BEFORE, LINES_AFTER = 64, 16
local LONGEST_LINE, MOST_BYTES = 400, 5000
local SLICES_KEPT = 200
local REPARSE_MS = 150
local FRAME_BUDGET_NS = 1e6
local NONE = {}

---@alias reprise.Spans any[] Flat triples: first byte, end byte (-1: the line's), group.

---@class reprise.Slice
---@field version? integer Of its block, when the text was last read.
---@field text? string
---@field top integer The block's row at which the text of `spans` starts.
---@field spans table<integer, reprise.Spans> By line of that text, from 1.
---@field parsed_at number
---@field asking? boolean

local deadline = 0
---@type table<integer, true>
local redraw_pending = {}
---@type { [1]: table, [2]: integer }[] Where each slice is, the oldest first.
local kept = {}

---@param buf integer
---@param delay integer In milliseconds.
local function redraw_later(buf, delay)
  if redraw_pending[buf] then
    return
  end
  redraw_pending[buf] = true
  vim.defer_fn(function()
    redraw_pending[buf] = nil
    if vim.api.nvim_buf_is_loaded(buf) then
      redraw.later({ buf = buf })
    end
  end, delay)
end

---@param lines string[]
---@param limit integer
---@return integer index of the first line up to `limit` that looks like the start of a definition
local function top_level_start(lines, limit)
  for index = 2, limit do
    if lines[index - 1] == "" and lines[index]:find("^%S") then
      return index
    end
  end
  return 1
end

---@param document reprise.Document
---@param block reprise.Block
---@param first integer The slice's row.
---@return string text, integer top The row at which it starts.
local function read(document, block, first)
  local zone, zone_first, zone_last = Document.zone_at(block, first)
  local column, last = assert(zone).column or 0, math.min(first + SLICE - 1, zone_last)
  local from, lines = math.max(first - LINES_BEFORE, zone_first), {}
  for row = from, math.min(last + LINES_AFTER, zone_last) do
    local at = document:row_of(block) + row
    local line = vim.api.nvim_buf_get_text(document.buf, at, 0, at, LONGEST_LINE + 1, {})[1]
    lines[#lines + 1] = #line > LONGEST_LINE and "" or line:sub(column + 1)
  end
  local top = from == zone_first and from or from + top_level_start(lines, first - from + 1) - 1
  local text = table.concat(lines, "\n", top - from + 1)
  if #text > MOST_BYTES then
    top, text = first, table.concat(lines, "\n", first - from + 1, last - from + 1)
  end
  return (#text > MOST_BYTES and "" or text) .. "\n", top
end

---@param document reprise.Document
---@param block reprise.Block
---@param first integer
---@param language string
local function refresh(document, block, first, language)
  local slice, buf = block.slices[first], document.buf
  local grammar = grammars.get(language, function()
    redraw_later(buf, 1)
  end)
  if grammar == "loading" or vim.uv.hrtime() >= deadline then
    return redraw_later(buf, 1)
  elseif slice.asking or vim.uv.now() - slice.parsed_at < REPARSE_MS then
    return redraw_later(buf, REPARSE_MS)
  end
  local text, top = read(document, block, first)
  slice.version = block.version
  if text == slice.text then
    return
  elseif slice.text then -- Neovim redraws only changed lines, but those above can change colour
    redraw_later(buf, REPARSE_MS)
  end
  slice.text, slice.parsed_at = text, vim.uv.now()
  if grammar then
    -- A query can name a predicate that only some plugin defines.
    local parsed, spans = pcall(grammars.capture, grammar, text, first - top, first - top + SLICE)
    slice.top, slice.spans = top, parsed and spans or NONE
  else
    slice.asking = true
    local function take(spans)
      slice.top, slice.spans, slice.asking = top, type(spans) == "table" and spans or NONE, nil
      redraw_later(buf, 1)
    end
    vim.schedule(function()
      host.ask.colours({ language = language, code = text }, take, take)
    end)
  end
end

---Work that would stall this frame is left to a later one.
function M.begin_frame()
  deadline = vim.uv.hrtime() + FRAME_BUDGET_NS
end

---@param document reprise.Document
---@param block reprise.Block
---@param row integer Of the block, in a zone that has a language.
---@return reprise.Spans spans Their bytes count from the zone's column.
function M.spans(document, block, row)
  local zone, zone_first = Document.zone_at(block, row)
  local first = row - (row - zone_first) % SLICE
  block.slices = block.slices or {}
  if not block.slices[first] then
    block.slices[first] = { top = first, spans = NONE, parsed_at = -math.huge }
    table.insert(kept, { block.slices, first })
    if #kept > SLICES_KEPT then
      local slices, oldest = unpack(table.remove(kept, 1))
      slices[oldest] = nil
    end
  end
  local slice = block.slices[first]
  if slice.version ~= block.version then
    refresh(document, block, first, assert(assert(zone).language))
  end
  return slice.spans[row - slice.top + 1] or NONE
end

return M
