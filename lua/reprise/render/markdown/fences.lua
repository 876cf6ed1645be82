-- Where a block's fenced code is. Each line is scanned once, the last again when it grows.

local source = require("reprise.render.markdown.source")

local M = {}

---@class reprise.markdown.Fence
---@field open integer
---@field close? integer
---@field marker string
---@field indent integer
---@field language string

---@class reprise.markdown.Outline
---@field fences reprise.markdown.Fence[] in order
---@field scanned integer the first line not yet scanned

---@param text string
---@return integer? indent
---@return string marker
---@return string info
local function split_fence(text)
  local start = text:match("^%s*[-*+] +()") or text:match("^%s*%d+[.)] +()") or text:match("^%s*()")
  local marker = text:match("^```+", start) or text:match("^~~~+", start)
  if not marker then
    return nil, "", ""
  end
  return start - 1, marker, text:sub(start + #marker)
end

---@param fences reprise.markdown.Fence[]
---@param line integer
---@param text string
local function take_line(fences, line, text)
  local indent, marker, info = split_fence(text)
  if not indent then
    return
  end
  local latest = fences[#fences]
  if latest and not latest.close then
    local alone = text:find("^%s*[`~]") and not info:find("%S")
    if alone and indent < latest.indent + 4 and vim.startswith(marker, latest.marker) then
      latest.close = line
    end
  elseif not (marker:find("^`") and info:find("`", 1, true)) then -- that would be inline code
    local language = info:match("^[%s{.]*([%w_+#-]*)"):lower()
    fences[#fences + 1] = { open = line, marker = marker, indent = indent, language = language }
  end
end

---Scan up to and including line `last`.
---@param buf integer
---@param region reprise.markdown.Region
---@param last integer
function M.scan(buf, region, last)
  local outline = region.cache.state ---@type reprise.markdown.Outline
  local first = outline.scanned
  if first > last then
    return
  end
  for index, text in ipairs(source.lines(buf, region.row + first, region.row + last)) do
    if text:find("```", 1, true) or text:find("~~~", 1, true) then
      take_line(outline.fences, first + index - 1, text)
    end
  end
  outline.scanned = last + 1
end

---Forget what was learnt from `line`, which was the block's last.
---@param outline reprise.markdown.Outline
---@param line integer
function M.rewind(outline, line)
  local latest = outline.fences[#outline.fences]
  if latest and latest.open == line then
    table.remove(outline.fences)
  elseif latest and latest.close == line then
    latest.close = nil
  end
  outline.scanned = math.max(0, math.min(outline.scanned, line))
end

---The fence that a scanned line opens, closes or is inside.
---@param outline reprise.markdown.Outline
---@param line integer
---@return reprise.markdown.Fence?
function M.around(outline, line)
  local fences = outline.fences
  local low, high = 1, #fences
  while low <= high do
    local middle = math.floor((low + high) / 2)
    local fence = fences[middle]
    if line < fence.open then
      high = middle - 1
    elseif fence.close and line > fence.close then
      low = middle + 1
    else
      return fence
    end
  end
end

return M
