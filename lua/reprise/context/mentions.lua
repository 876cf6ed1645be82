-- Finds what a prompt names with "@": a path, some lines of a file, or a source such as `@diff`.

local buffers = require("reprise.files.buffers")
local conversations = require("reprise.context.conversations")
local items = require("reprise.context.items")

local M = {}

---@class reprise.context.Mention
---@field key string The same for mentions of the same thing.
---@field source? string
---@field conversation? reprise.context.Conversation
---@field path? string absolute
---@field first? integer
---@field last? integer
---@field in_code boolean It is between backticks, so it is only text.

M.SOURCES = {
  buffer = "The file in the code window",
  selection = "The lines last selected there",
  diagnostics = "Its diagnostics",
  quickfix = "The quickfix list",
  diff = "Uncommitted changes",
}

local LONGEST_PATH, MOST_ENDINGS = 1024, 16

---Whether the "@" at `at` can start a mention. One inside an address cannot.
---@param line string
---@param at integer
---@return boolean
function M.starts_at(line, at)
  return at == 1 or not line:find("^[%w_./@-]", at - 1)
end

---@param text string
---@param pattern string
---@return fun(): integer?
local function positions(text, pattern)
  return text:gmatch("()" .. pattern) --[[@as fun(): integer?]]
end

---A path may hold spaces and punctuation, so only the disk can tell where it ends.
---@param rest string what follows the "@"
---@return { name: string, stop: integer }[] readings shortest first; `stop` is the byte after one
local function readings(rest)
  local quoted = rest:match('^"([^"]+)"')
  if quoted or not rest:find("^%S") then
    return { quoted and { name = quoted, stop = #quoted + 3 } }
  end
  local names = {}
  -- From \226 on are the lead bytes of scripts that put no space after a word.
  for at in positions(rest .. " ", "[%s.,;:!?)%]}'\"`\226-\239]") do
    local name = rest:sub(1, at - 1)
    local before_extension = rest:find("^%.%w", at)
    if not before_extension and name:find("[^%s./~]") then
      names[#names + 1] = { name = name:gsub("\\ ", " "), stop = at }
    end
    if #names >= MOST_ENDINGS and not rest:find("^[\226-\239]", at) then
      break
    end
  end
  return names
end

---@param prose string
---@return string masked Of the same length, with no "@" left in a span between backticks.
local function without_spans(prose)
  local pieces, from = {}, 1
  while true do
    local start, stop = prose:find("`+", from)
    if not start then
      return table.concat(pieces) .. prose:sub(from)
    end
    local _, close = prose:find("%f[`]" .. prose:sub(start, stop) .. "%f[^`]", stop + 1)
    close = close or stop --[[@as integer]]
    pieces[#pieces + 1] = prose:sub(from, stop) .. prose:sub(stop + 1, close):gsub("@", " ")
    from = close + 1
  end
end

---@param text string
---@return string masked Of the same length, with no "@" left in code.
local function without_code(text)
  local pieces, paragraph, fence = {}, {}, nil
  local function end_paragraph()
    pieces[#pieces + 1], paragraph = without_spans(table.concat(paragraph)), {}
  end
  for line in (text .. "\n\n"):gmatch("[^\n]*\n") do
    local run = line:match("^%s*(```+)[^`]*$") or line:match("^%s*(~~~+)")
    if fence or run or not line:find("%S") then
      end_paragraph()
      pieces[#pieces + 1] = line:gsub("@", " ")
      local closes = fence and run and vim.startswith(run, fence) and vim.trim(line) == run
      fence = not closes and (fence or run) or nil
    else
      paragraph[#paragraph + 1] = line
    end
  end
  return table.concat(pieces)
end

---@param rest string what follows the "@"
---@param cwd string
---@param exists fun(path: string): boolean
---@return table? mention
local function read(rest, cwd, exists)
  local conversation = conversations.read(rest)
  if conversation then
    return { key = conversations.PREFIX .. "#" .. conversation.id, conversation = conversation }
  end
  local all = readings(rest)
  for index = #all, 1, -1 do
    local name = all[index].name
    local path = items.absolute(name, cwd)
    if exists(path) then
      local one, other = rest:match("^:(%d+)%-(%d+)", all[index].stop)
      one = one or rest:match("^:(%d+)%f[%W]", all[index].stop)
      other = other or one
      if not one then
        return { key = path, path = path }
      end
      local first, last = math.min(one + 0, other + 0), math.max(one + 0, other + 0)
      return { key = ("%s:%s-%s"):format(path, one, other), path = path, first = first, last = last }
    elseif M.SOURCES[name] then
      return { key = name, source = name }
    end
  end
end

---@param text string
---@param cwd string
---@return reprise.context.Mention[] mentions in the order named
function M.find(text, cwd)
  if not text:find("@", 1, true) then
    return {}
  end
  local known = {}
  for _, buf in ipairs(buffers.of_files()) do
    known[vim.api.nvim_buf_get_name(buf)] = vim.bo[buf].modified or nil
  end
  local function exists(path)
    if known[path] == nil then
      known[path] = vim.uv.fs_stat(path) ~= nil
    end
    return known[path]
  end
  local found, masked = {}, without_code(text)
  for at in positions(text, "@") do
    local rest = text:sub(at + 1, at + LONGEST_PATH):match("^[^\n%z]*")
    local mention = M.starts_at(text, at) and read(rest, cwd, exists)
    if mention then
      mention.in_code = masked:sub(at, at) ~= "@"
      found[#found + 1] = mention
    end
  end
  return found
end

---@param text string
---@param cwd string
---@return table<string, integer> counts by key
function M.count(text, cwd)
  local counts = {}
  for _, mention in ipairs(M.find(text, cwd)) do
    counts[mention.key] = (counts[mention.key] or 0) + 1
  end
  return counts
end

---Those that attach something, each once.
---@param text string
---@param cwd string
---@param plain table<string, integer> By key, how many of them are only text, as pasted ones are.
---@return reprise.context.Mention[]
function M.live(text, cwd, plain)
  local live, counts, outside_code = {}, {}, {}
  for _, mention in ipairs(M.find(text, cwd)) do
    local key = mention.key
    counts[key] = (counts[key] or 0) + 1
    if not (mention.in_code or outside_code[key]) then
      live[#live + 1], outside_code[key] = mention, true
    end
  end
  return vim.tbl_filter(function(mention)
    return counts[mention.key] > (plain[mention.key] or 0)
  end, live)
end

return M
