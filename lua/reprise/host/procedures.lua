-- What the host can ask the editor to do. Each procedure calls `done` once, or raises.
local host = require("reprise.host")
local notify = require("reprise.notify")

---@class reprise.Procedures
local procedures = {}
local M = { on = procedures }

function procedures.cwd(_, done)
  done(vim.fn.getcwd())
end

function procedures.read_file(file, done)
  done(require("reprise.files").read(file.path))
end

function procedures.write_file(file, done)
  local unseen, written = require("reprise.files").write(file.path, file.text, file.seen)
  done({ unseen = unseen, written = written })
end

function procedures.open_url(page, done)
  local _, failure = vim.ui.open(page.url)
  if failure then
    notify.warn("no browser opened. The address is in the transcript")
  end
  done()
end

---@param field reprise.Procedures.ask_field
---@param on string
---@param off string
---@return string[]
local function marked_choices(field, on, off)
  local items = {}
  for index, choice in ipairs(field.choices) do
    items[index] = (vim.list_contains(field.chosen, index - 1) and on or off) .. choice
  end
  return items
end

---@param field reprise.Procedures.ask_field
---@param done fun(indexes?: integer[])
local function pick_several(field, done)
  local items = vim.list_extend({ "Done" }, marked_choices(field, "[x] ", "[ ] "))
  vim.ui.select(items, { prompt = field.prompt }, function(_, index)
    if not index or index == 1 then
      return done(index and vim.fn.sort(field.chosen, "n"))
    end
    local at = vim.fn.index(field.chosen, index - 2)
    if at < 0 then
      table.insert(field.chosen, index - 2)
    else
      table.remove(field.chosen, at + 1)
    end
    pick_several(field, done)
  end)
end

---Gives the text, or the indexes chosen; nothing if the user left the dialog.
---@param field reprise.Procedures.ask_field
function procedures.ask_field(field, done)
  vim.cmd.redraw() -- or the built-in dialogs pile up under each other
  if #field.choices == 0 then
    vim.ui.input({ prompt = field.prompt .. ": ", default = field.default }, done)
  elseif field.multiple then
    pick_several(field, done)
  else
    local items = marked_choices(field, "● ", "  ")
    items[#items + 1] = field.optional and "  (skip)" or nil
    vim.ui.select(items, { prompt = field.prompt }, function(_, index)
      done(index and { index <= #field.choices and index - 1 or nil })
    end)
  end
end

---Not `vim.ui.input`: its stand-ins show the text, and keep it in a buffer and a history.
function procedures.ask_credential(asked, done)
  if vim.fn.reg_recording() ~= "" then
    vim.cmd("normal! q") -- or the macro's register would get the key
  end
  vim.cmd.redraw()
  local input = asked.secret and vim.fn.inputsecret or vim.fn.input
  local ok, typed = pcall(input, { prompt = asked.prompt .. ": ", cancelreturn = vim.NIL })
  vim.cmd.redraw() -- a prompt of two lines would wait for Enter
  done(ok and typed ~= vim.NIL and typed or nil)
end

---Gives the exit code. After a failure the terminal stays, so that its message can be read.
function procedures.run_in_terminal(job, done)
  local buffers = require("reprise.ui.buffers")
  local buf, columns, lines = vim.api.nvim_create_buf(false, true), buffers.screen()
  vim.bo[buf].bufhidden = "wipe"
  vim.api.nvim_open_win(buf, true, {
    relative = "editor",
    row = 1,
    col = 1,
    width = math.max(1, columns - 4),
    height = math.max(1, lines - 4),
    style = "minimal",
    border = buffers.border(),
    title = " Sign in ",
  })
  local started, problem = pcall(vim.fn.jobstart, job.cmd, {
    term = true,
    cwd = job.cwd,
    clear_env = true,
    env = require("reprise.host.environment").for_terminal(job.env),
    on_exit = function(_, code)
      if code == 0 then
        buffers.wipe(buf)
      end
      done(code)
    end,
  })
  if not started then
    buffers.wipe(buf)
    error(problem, 0)
  end
  vim.cmd.startinsert()
end

---@param call { id: integer, procedure: string, arguments: table }
function M.serve(call)
  local id, name = call.id, call.procedure
  local ok, failure = pcall(procedures[name], call.arguments, function(result)
    host.request("reply", { id = id, result = result })
  end)
  if not ok and name == "ask_field" and failure == "Keyboard interrupt" then
    host.request("reply", { id = id }) -- the user has left the dialog
  elseif not ok then
    host.request("reply", { id = id, error = tostring(failure) })
  end
end

return M
