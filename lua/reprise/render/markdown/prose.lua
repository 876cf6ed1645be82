-- The markup of one line outside code. No line depends on another, so appending is cheap.

local LINE_END = require("reprise.render.markdown.source").LINE_END

local M = {}

local MOST_SPANS = 150 -- in one line: overlapping marks cost more than their number

local EMPHASIS = {
  ["*"] = { "@markup.italic" },
  ["_"] = { "@markup.italic" },
  ["**"] = { "@markup.strong" },
  ["__"] = { "@markup.strong" },
  ["***"] = { "@markup.strong", "@markup.italic" },
  ["___"] = { "@markup.strong", "@markup.italic" },
  ["~~"] = { "@markup.strikethrough" },
}
local RUNS = { ["`"] = "^`+", ["*"] = "^%*+", ["_"] = "^_+", ["~"] = "^~+" }

---@param spans reprise.markdown.Spans
---@param first integer from 1, as `string.find` gives it
---@param last integer inclusive
---@param group string
local function add(spans, first, last, group)
  local count = #spans
  spans[count + 1], spans[count + 2], spans[count + 3] = first - 1, last, group
end

---@class reprise.markdown.Scan
---@field text string
---@field spans reprise.markdown.Spans
---@field open table<string, integer> where each delimiter that awaits its partner stands
---@field table_row boolean

---Each handler takes the position of its character, and returns the last position that it used.
---@type table<string, fun(scan: reprise.markdown.Scan, at: integer, char: string): integer>
local handlers = {}

handlers["\\"] = function(_, at)
  return at + 1
end

handlers["`"] = function(scan, at, char)
  local run = scan.text:match(RUNS[char], at)
  local _, last = scan.text:find("%f[`]" .. run .. "%f[^`]", at + #run)
  if last then
    add(scan.spans, at, last, "@markup.raw")
  end
  return last or at + #run - 1
end

handlers["*"] = function(scan, at, char)
  local text = scan.text
  local run = text:match(RUNS[char], at)
  local last = at + #run - 1
  local before, after = text:sub(at - 1, at - 1), text:sub(last + 1, last + 1)
  -- snake_case and a*b are not emphasis.
  local word = char == "_" and "[%w\128-\255]" or run == "*" and "%w"
  if scan.open[run] and before:find("%S") and not (word and after:find(word)) then
    for _, group in ipairs(EMPHASIS[run]) do
      add(scan.spans, scan.open[run], last, group)
    end
    scan.open[run] = nil
  elseif EMPHASIS[run] and after:find("%S") and not (word and before:find(word)) then
    scan.open[run] = at
  end
  return last
end
handlers["_"], handlers["~"] = handlers["*"], handlers["*"]

handlers["["] = function(scan, at)
  scan.open["["] = at
  return at
end

handlers["]"] = function(scan, at)
  local label = scan.open["["]
  scan.open["["] = nil
  local _, last = scan.text:find("^%b()", at + 1)
  if not (label and last) then
    return at
  end
  add(scan.spans, label, at, "@markup.link.label")
  add(scan.spans, at + 2, last - 1, "@markup.link.url")
  return last
end

handlers[":"] = function(scan, at)
  local _, last = scan.text:find("^://[^%s<>`*|%]]*[%w/=#]", at)
  local scheme = last and scan.text:sub(math.max(1, at - 5), at - 1):match("https?$")
  if not (last and scheme) then
    return at
  end
  add(scan.spans, at - #scheme, last, "@markup.link.url")
  return last
end

handlers["|"] = function(scan, at)
  if scan.table_row then
    add(scan.spans, at, at, "@punctuation.special")
  end
  return at
end

---@param text string
---@param spans reprise.markdown.Spans
---@return integer? position where the inline markup starts; nil if the line can have none
local function add_structure(text, spans)
  local hashes = text:match("^ ? ? ?(#+)%s")
  if hashes and #hashes <= 6 then
    add(spans, 1, LINE_END, "@markup.heading." .. #hashes)
    return 1
  end
  if text:find("^[-*_=|:%s]+$") and text:find("([-*_=])%1%1") then -- a rule, also a table's
    add(spans, 1, LINE_END, "@punctuation.special")
    return nil
  end
  local at = text:match("^%s*>[>%s]*()")
  if at then
    add(spans, 1, LINE_END, "@markup.quote")
  end
  local bullet, rest = text:match("^%s*()[-*+]() ", at)
  if not bullet then
    bullet, rest = text:match("^%s*()%d+[.)]() ", at)
  end
  if not bullet then
    return at or 1
  end
  add(spans, bullet, rest - 1, "@markup.list")
  local box = text:match("^ %[([ xX])%] ", rest)
  if box then
    add(spans, rest + 1, rest + 3, "@markup.list." .. (box == " " and "unchecked" or "checked"))
  end
  return rest
end

---@param text string
---@return reprise.markdown.Spans
function M.spans(text)
  local scan = { text = text, spans = {}, open = {}, table_row = text:find("^%s*|") ~= nil }
  local at = add_structure(text, scan.spans)
  while at and #scan.spans < 3 * MOST_SPANS do
    at = text:find("[\\`*_~%[%]:|]", at)
    if at then
      local char = text:sub(at, at)
      at = handlers[char](scan, at, char) + 1
    end
  end
  return scan.spans
end

---@param text string a line that opens or closes fenced code
---@return reprise.markdown.Spans
function M.fence_spans(text)
  local first, last = text:find("[`~]+")
  return { first - 1, last, "@markup.raw.block", last, LINE_END, "@label" }
end

return M
