-- The operators for ask, add and edit. They work on whole lines, and `.` repeats their text too.
local context = require("reprise.context")
local input = require("reprise.context.input")

local M = {}

---@alias reprise.Operator "ask"|"add"|"edit"

---@type { name: reprise.Operator, text: string? }
local last = { name = "add" }

---On the command line: typing in a buffer, as stand-ins for `vim.ui.input` have it, would take `.`.
---@param verb string
---@param lines reprise.Lines
---@return string? text Nothing, if the user backed out.
local function text_for(verb, lines)
  if not last.text then
    local buf, cwd = vim.api.nvim_get_current_buf(), vim.fn.getcwd()
    local place = context.place({ buf = buf, line1 = lines.line1, line2 = lines.line2, cwd = cwd })
    local sends = vim.fn.maparg("<C-s>", "c") == "" -- as it does in the prompt
    if sends then
      vim.keymap.set("c", "<C-s>", "<CR>")
    end
    local asking = { prompt = ("%s %s: "):format(verb, place), cancelreturn = vim.NIL }
    input.begin()
    local answered, typed = pcall(vim.fn.input, asking)
    if sends then
      vim.keymap.del("c", "<C-s>")
    end
    vim.api.nvim_echo({}, false, {})
    vim.cmd.redraw() -- a long line would wait for Enter
    if not answered or typed == vim.NIL then
      return nil
    end
    last.text = typed:find("%S") and typed or nil
  end
  return last.text or ""
end

---The 'operatorfunc'.
function M.run()
  local lines = { line1 = vim.fn.line("'["), line2 = vim.fn.line("']") }
  lines.line1 = math.min(lines.line1, lines.line2) -- an empty motion ends before it starts
  if vim.fn.getcmdwintype() ~= "" then
    return require("reprise.notify").error("close the command-line window first")
  elseif last.name == "add" then
    return require("reprise.session.sending").add("selection", lines)
  end
  local text = text_for(last.name == "ask" and "Ask about" or "Edit", lines)
  if text and last.name == "ask" then
    require("reprise.session.asking").ask(lines, text ~= "" and text or nil)
  elseif text then
    require("reprise.inline").start(lines.line1, lines.line2, text)
  end
end

---@param name reprise.Operator
---@return string keys For an <expr> mapping.
function M.begin(name)
  last = { name = name }
  vim.o.operatorfunc = "v:lua.require'reprise.operators'.run"
  return "g@"
end

return M
