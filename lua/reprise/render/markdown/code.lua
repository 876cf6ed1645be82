-- Highlights fenced code with Treesitter, in slices of a few dozen lines.

local fences = require("reprise.render.markdown.fences")
local source = require("reprise.render.markdown.source")

local M = {}

local SLICE = 32
-- A slice is parsed with its surroundings, so that a long comment or string is seen as one.
local LINES_BEFORE, LINES_AFTER = 64, 16
local LONGEST_LINE, MOST_BYTES = 400, 5000
local SLICES_KEPT = 16
local REPARSE_MS = 150
local GRAMMAR_DELAY_MS = 5 -- so that it does not add to the stall of the frame that asked

local PLAIN = { 0, source.LINE_END, "@markup.raw.block" }
local DIFF = {
  ["+"] = { 0, source.LINE_END, "@diff.plus" },
  ["-"] = { 0, source.LINE_END, "@diff.minus" },
  ["@"] = { 0, source.LINE_END, "@diff.delta" },
}
local NONE = {}
local NOT_COLOURS = { spell = true, nospell = true, conceal = true, none = true }

---@class reprise.markdown.Grammar
---@field language string
---@field query vim.treesitter.Query
---@field groups (string|false)[] by capture id

---@class reprise.markdown.Slice
---@field spans? table<integer, reprise.markdown.Spans> by line; nil if too big to parse
---@field version? integer of the region, if appending can still change the slice
---@field parsed_at integer

---@type table<string, reprise.markdown.Grammar|false> by the name after the fence
local grammars = { [""] = false }

---@param filetype? string
---@return reprise.markdown.Grammar?
local function grammar_of(filetype)
  local language = filetype and (vim.treesitter.language.get_lang(filetype) or filetype)
  local query = language
    and vim.treesitter.language.add(language)
    and vim.treesitter.query.get(language, "highlights")
  if language and query then
    local groups = vim.tbl_map(function(capture)
      local is_colour = not NOT_COLOURS[capture] and not vim.startswith(capture, "_")
      return is_colour and ("@%s.%s"):format(capture, language)
    end, query.captures)
    return { language = language, query = query, groups = groups }
  end
end

---@param name string a language, a filetype or a file extension
---@return reprise.markdown.Grammar?
local function load_grammar(name)
  return grammar_of(name) or grammar_of((vim.filetype.match({ filename = "code." .. name })))
end

---Compiling a query is slow, so it happens outside the redraw. Until then the code is plain.
---@param buf integer
---@param name string
---@return reprise.markdown.Grammar|false
local function grammar_for(buf, name)
  if grammars[name] == nil then
    grammars[name] = false
    vim.defer_fn(function()
      local loaded, grammar = pcall(load_grammar, name) -- a parser and its query can disagree
      if loaded and grammar then
        grammars[name] = grammar
        source.redraw_later(buf, 1)
      end
    end, GRAMMAR_DELAY_MS)
  end
  return grammars[name]
end

---@param grammar reprise.markdown.Grammar
---@param text string
---@param first integer
---@param last integer inclusive; both count from the start of `text`
---@param offset integer the line of the block at which `text` starts
---@return table<integer, reprise.markdown.Spans>
local function capture(grammar, text, first, last, offset)
  local parser = vim.treesitter.get_string_parser(text, grammar.language, {
    injections = { [grammar.language] = "" },
  })
  local by_line = {}
  for id, node in grammar.query:iter_captures(parser:parse()[1]:root(), text, first, last + 1) do
    local group = grammar.groups[id]
    if group then
      local top, left, bottom, right = node:range()
      for row = math.max(top, first), math.min(bottom, last) do
        local spans = by_line[row + offset] or {}
        by_line[row + offset] = spans
        local count = #spans
        spans[count + 1] = row == top and left or 0
        spans[count + 2] = row == bottom and right or source.LINE_END
        spans[count + 3] = group
      end
    end
  end
  return by_line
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

---@param buf integer
---@param region reprise.markdown.Region
---@param fence reprise.markdown.Fence
---@param grammar reprise.markdown.Grammar
---@param first integer
---@return reprise.markdown.Slice
local function parse_slice(buf, region, fence, grammar, first)
  local code_end = (fence.close or region.count) - 1
  local last = math.min(first + SLICE - 1, code_end)
  local from = math.max(first - LINES_BEFORE, fence.open + 1)
  local to = math.min(last + LINES_AFTER, code_end)
  local lines = vim.tbl_map(function(text)
    return #text > LONGEST_LINE and "" or text
  end, source.lines(buf, region.row + from, region.row + to))
  local start = from == fence.open + 1 and from
    or from + top_level_start(lines, first - from + 1) - 1
  local text = table.concat(lines, "\n", start - from + 1)
  if #text > MOST_BYTES then
    start, text = first, table.concat(lines, "\n", first - from + 1, last - from + 1)
  end
  local slice = { parsed_at = vim.uv.now() }
  if to >= region.count - 2 then -- the last line may grow, or turn out not to close the fence
    slice.version = region.version
  end
  if #text <= MOST_BYTES then
    -- A query can name a predicate that only some plugin defines.
    local parsed, spans = pcall(capture, grammar, text .. "\n", first - start, last - start, start)
    slice.spans = parsed and spans or nil
  end
  return slice
end

---@param buf integer
---@param region reprise.markdown.Region
---@param fence reprise.markdown.Fence
---@param line integer inside the fence
---@param deadline number `hrtime` after which no parse starts
---@return reprise.markdown.Spans
function M.spans(buf, region, fence, line, deadline)
  local grammar = grammar_for(buf, fence.language)
  if not grammar then
    local is_diff = fence.language == "diff" or fence.language == "patch"
    local column = fence.indent + 1
    return is_diff and DIFF[source.line(buf, region.row + line):sub(column, column)] or PLAIN
  end
  local slices = region.cache.state.slices ---@type table<integer, reprise.markdown.Slice>
  local first = line - (line - fence.open - 1) % SLICE
  local slice = slices[first] ---@type reprise.markdown.Slice?
  if slice and slice.version and slice.version ~= region.version then
    -- Also after parsing: Neovim redraws only changed lines, but the lines above can change colour.
    source.redraw_later(buf, REPARSE_MS)
    if vim.uv.now() - slice.parsed_at >= REPARSE_MS and vim.uv.hrtime() < deadline then
      slice = nil
    end
  elseif not slice and vim.uv.hrtime() >= deadline then
    source.redraw_later(buf, 1)
    return NONE
  end
  if not slice then
    for other in pairs(slices) do
      if math.abs(other - first) > SLICES_KEPT * SLICE and vim.tbl_count(slices) > SLICES_KEPT then
        slices[other] = nil
      end
    end
    fences.scan(buf, region, math.min(first + SLICE + LINES_AFTER, region.count - 1))
    slice = parse_slice(buf, region, fence, grammar, first)
    slices[first] = slice
  end
  return slice.spans and (slice.spans[line] or NONE) or PLAIN
end

return M
