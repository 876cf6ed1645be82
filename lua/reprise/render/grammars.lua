-- Colours code with the Treesitter parsers that are installed.
local M = {}

local DELAY_MS = 5 -- so that it does not add to the stall of the frame that asked
local TO_THE_END = -1
local NOT_COLOURS = { spell = true, nospell = true, conceal = true, none = true }

---@class reprise.Grammar
---@field language string
---@field query vim.treesitter.Query
---@field groups (string|false)[] By capture id.

---@type table<string, reprise.Grammar|false|"loading"> By name.
local grammars = {}

---@param filetype? string
---@return reprise.Grammar?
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

---@param name string a language, a filetype or a file's name or extension
---@return reprise.Grammar?
local function load_grammar(name)
  local filename = name:find(".", 1, true) and name or "code." .. name
  return grammar_of(name) or grammar_of((vim.filetype.match({ filename = filename })))
end

---Compiling a query is slow, so it happens outside the redraw.
---@param name string
---@param on_loaded fun()
---@return reprise.Grammar|false|"loading"
function M.get(name, on_loaded)
  if grammars[name] == nil then
    grammars[name] = "loading"
    vim.defer_fn(function()
      local loaded, grammar = pcall(load_grammar, name) -- a parser and its query can disagree
      grammars[name] = loaded and grammar or false
      on_loaded()
    end, DELAY_MS)
  end
  return grammars[name]
end

---@param grammar reprise.Grammar
---@param text string
---@param first integer
---@param last integer inclusive; both count from the start of `text`
---@return table<integer, reprise.Spans> spans By line, from 1.
function M.capture(grammar, text, first, last)
  local parser = vim.treesitter.get_string_parser(text, grammar.language, {
    injections = { [grammar.language] = "" },
  })
  local by_line = {}
  for id, node in grammar.query:iter_captures(parser:parse()[1]:root(), text, first, last + 1) do
    local group = grammar.groups[id]
    if group then
      local top, left, bottom, right = node:range()
      for row = math.max(top, first), math.min(bottom, last) do
        local spans = by_line[row + 1] or {}
        by_line[row + 1] = spans
        local count = #spans
        spans[count + 1] = row == top and left or 0
        spans[count + 2] = row == bottom and right or TO_THE_END
        spans[count + 3] = group
      end
    end
  end
  return by_line
end

return M
