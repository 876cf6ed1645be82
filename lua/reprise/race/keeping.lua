-- A race's prompt before any session has it. It is a file in the outbox meanwhile, which the next
-- host puts in the prompt history, like the text of a draft.
local input = require("reprise.context.input")
local outbox = require("reprise.host.outbox")

local M = {}

---@param id string The first racer's, so that the text is deleted with that session.
---@return fun(text?: string) keep Each text replaces the last. Call it with none to let go.
function M.keeper(id)
  local path
  return function(text)
    local last = path
    path = text
      and outbox.leave_unsent({ id = id, typed = { text = text, attachments = {} }, replaces = "" })
    if last then
      vim.uv.fs_unlink(last)
    end
  end
end

---@param question string
---@param keep fun(text?: string) Gets the answer as it is typed.
---@param done fun(text?: string)
function M.ask(question, keep, done)
  local group, asked_in = vim.api.nvim_create_augroup("reprise.race.keeping", {}), vim.fn.bufnr()
  local is_open = true
  vim.api.nvim_create_autocmd("CmdlineChanged", {
    group = group,
    pattern = "@",
    callback = function()
      keep(vim.fn.getcmdline())
    end,
  })
  input.ask(question, function(text)
    is_open = false
    vim.api.nvim_clear_autocmds({ group = group })
    done(text)
  end)
  if is_open and vim.fn.bufnr() ~= asked_in then -- a plugin asks in a buffer of its own
    vim.api.nvim_create_autocmd({ "TextChanged", "TextChangedI", "TextChangedP" }, {
      group = group,
      pattern = "<buffer>",
      callback = function(event)
        local text = table.concat(vim.api.nvim_buf_get_lines(event.buf, 0, -1, false), "\n")
        keep(text:sub(#vim.fn.prompt_getprompt(event.buf) + 1))
      end,
    })
  end
end

return M
