-- Highlights the visible rows of a Markdown block, from a decoration provider.
-- Treesitter on the whole transcript takes a core in a long chat, so prose is scanned by line
-- and only the code in view is parsed. In the sub-modules, a "line" counts from the block's start.

local code = require("reprise.render.markdown.code")
local fences = require("reprise.render.markdown.fences")
local prose = require("reprise.render.markdown.prose")
local source = require("reprise.render.markdown.source")

local M = {}

---@class reprise.markdown.Region
---@field row integer the block's first row in the buffer, from 0
---@field count integer
---@field version integer changes when text is appended
---@field cache table ours; a fresh one when the text is replaced

---@alias reprise.markdown.Spans (integer|string)[] flat triples: first byte, end byte, group

---@class reprise.markdown.State: reprise.markdown.Outline
---@field version integer
---@field count integer
---@field slices table<integer, reprise.markdown.Slice> by first line, inside code
---@field spans table<integer, reprise.markdown.Spans> by line, outside code
---@field kept integer how many lines `spans` has been given

local LINES_SCANNED_AT_ONCE = 4000
local LINES_KEPT = 600
local PARSE_BUDGET_NS = 1e6

local namespace = vim.api.nvim_create_namespace("reprise.markdown")
local set_extmark = vim.api.nvim_buf_set_extmark
local mark = { ephemeral = true, strict = false, priority = vim.hl.priorities.treesitter }

---@param region reprise.markdown.Region
---@return reprise.markdown.State
local function current_state(region)
  local state = region.cache.state
  if not state then
    state = { fences = {}, scanned = 0, spans = {}, slices = {}, kept = 0 }
    region.cache.state = state
  elseif state.version ~= region.version then
    local grown = state.count - 1 -- appending changes no earlier line
    state.spans[grown] = nil
    fences.rewind(state, grown)
  end
  if state.kept > LINES_KEPT then
    state.spans, state.kept = {}, 0
  end
  state.version, state.count = region.version, region.count
  return state
end

---@param buf integer
---@param row integer
---@param spans reprise.markdown.Spans
local function draw(buf, row, spans)
  for index = 1, #spans, 3 do
    if spans[index + 1] == source.LINE_END then
      mark.end_row, mark.end_col = row + 1, 0
    else
      mark.end_row, mark.end_col = row, spans[index + 1]
    end
    mark.hl_group = spans[index + 2]
    set_extmark(buf, namespace, row, spans[index] --[[@as integer]], mark)
  end
end

---Set ephemeral marks on the rows `top` to `bottom`. Work that would stall the editor is left to a
---later redraw, which this asks for.
---@param buf integer
---@param region reprise.markdown.Region
---@param top integer
---@param bottom integer
function M.highlight(buf, region, top, bottom)
  local first, last = math.max(top - region.row, 0), math.min(bottom - region.row, region.count - 1)
  if first > last then
    return
  end
  local state = current_state(region)
  local reach = math.min(last, state.scanned + LINES_SCANNED_AT_ONCE)
  fences.scan(buf, region, reach)
  if reach < last then
    return source.redraw_later(buf, 1)
  end
  local deadline = vim.uv.hrtime() + PARSE_BUDGET_NS
  for line = first, last do
    local fence = fences.around(state, line)
    local spans = state.spans[line]
    if fence and line ~= fence.open and line ~= fence.close then
      spans = code.spans(buf, region, fence, line, deadline)
    elseif not spans then
      local text = source.line(buf, region.row + line)
      spans = fence and prose.fence_spans(text) or prose.spans(text)
      state.spans[line], state.kept = spans, state.kept + 1
    end
    draw(buf, region.row + line, spans)
  end
end

---The rows inside the fenced block at `row`, which may be on a fence. All count from 0.
---@param buf integer
---@param region reprise.markdown.Region
---@param row integer
---@return integer? first_row nil outside a block, and for an empty one
---@return integer? last_row inclusive
function M.code_block(buf, region, row)
  local line = row - region.row
  if line < 0 or line >= region.count then
    return nil
  end
  local state = current_state(region)
  fences.scan(buf, region, region.count - 1)
  local fence = fences.around(state, line)
  local last = fence and (fence.close or region.count) - 1
  if not fence or last <= fence.open then
    return nil
  end
  return region.row + fence.open + 1, region.row + last
end

return M
