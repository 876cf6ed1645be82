-- Prompts that are written on the command line or in `vim.ui.input`. There too, a pasted mention
-- is only text.
local pasting = require("reprise.context.pasting")

local M = {}

---@class reprise.context.Input
---@field pastes { before: string, after: string }[]
---@field typed_sign? boolean An "@" was typed in it.

---@type reprise.context.Input? The one that is being written, or acted on.
local input
local asking = false
---@type table<string, true> By key. A line from the history brings them back with no paste.
local once_pasted = {}
---@type { text: string?, plain: table<string, integer> } For `.` and `@:`.
local last = { plain = {} }

---@return string
local function text_now()
  return vim.fn.getcmdtype() ~= "" and vim.fn.getcmdline()
    or table.concat(vim.api.nvim_buf_get_lines(0, 0, -1, false), "\n")
end

---@param own reprise.context.Input?
local function use(own)
  input = own
  pasting.watch_input(own and {
    pasting = function()
      local before = text_now()
      return function(pasted)
        table.insert(own.pastes, { before = pasted and "" or before, after = pasted or text_now() })
      end
    end,
    typed = function(key)
      own.typed_sign = own.typed_sign or key == "@"
    end,
  })
end

function M.begin()
  use({ pastes = {} })
end

---The input lasts until its command or callback has run.
local function finish()
  local own = input
  pasting.settle()
  vim.schedule(function()
    if input == own then
      use(nil)
    end
  end)
end

---As `vim.ui.input`, whose stand-ins do without the command line.
---@param prompt string
---@param done fun(text: string?)
function M.ask(prompt, done)
  M.begin()
  asking = true
  vim.ui.input({ prompt = prompt }, function(text)
    asking = false
    finish()
    done(text)
  end)
end

---@param text string What the input gave.
---@param cwd string
---@return reprise.context.Attachment[] attachments They keep its pasted mentions plain.
function M.pasted(text, cwd)
  local plain = not (input and input.typed_sign) and text == last.text and last.plain or {}
  local count = require("reprise.context.mentions").count
  local pasted = {}
  for _, paste in ipairs(input and input.pastes or {}) do
    local before = count(paste.before, cwd)
    for key, after in pairs(count(paste.after, cwd)) do
      pasted[key] = (pasted[key] or 0) + math.max(0, after - (before[key] or 0))
    end
  end
  for key, present in pairs(input and count(text, cwd) or {}) do
    ---@cast input -nil
    local recalled = once_pasted[key] and not input.typed_sign
    local muted = recalled and present or math.min(present, pasted[key] or 0)
    plain[key], once_pasted[key] = muted > 0 and muted or nil, muted > 0 or nil
  end
  last = { text = text, plain = plain }
  if next(plain) then -- there is no list of attachments here to show it
    require("reprise.notify").info("a pasted @ attaches nothing. Type it to attach")
  end
  return require("reprise.context").with_plain({}, vim.deepcopy(plain))
end

vim.api.nvim_create_autocmd({ "CmdlineEnter", "CmdlineLeave" }, {
  group = vim.api.nvim_create_augroup("reprise.input", {}),
  callback = function(event)
    if vim.v.event.cmdlevel == 1 and not asking then
      return (event.event == "CmdlineEnter" and M.begin or finish)()
    end
  end,
})

return M
