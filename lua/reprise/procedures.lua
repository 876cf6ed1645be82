-- What the host can ask the editor to do. Each procedure calls `done` once, or raises.
local host = require("reprise.host")

local M = {}

---@type table<string, fun(arguments: table, done: fun(result?: any))>
local procedures = {}

function procedures.cwd(_, done)
  done(vim.fn.getcwd())
end

function procedures.read_file(file, done)
  done(require("reprise.files").read(file.path))
end

function procedures.write_file(file, done)
  done(require("reprise.files").write(file.path, file.text, file.seen))
end

function procedures.open_url(page, done)
  local _, failure = vim.ui.open(page.url)
  assert(not failure, failure)
  done()
end

---@param field { prompt: string, choices: string[] }
---@param chosen table<integer, true>
---@param done fun(indexes?: integer[])
local function pick_several(field, chosen, done)
  local items = { "Done" }
  for index, choice in ipairs(field.choices) do
    table.insert(items, (chosen[index - 1] and "[x] " or "[ ] ") .. choice)
  end
  vim.ui.select(items, { prompt = field.prompt }, function(_, index)
    if not index or index == 1 then
      return done(index and vim.fn.sort(vim.tbl_keys(chosen), "n"))
    end
    chosen[index - 2] = not chosen[index - 2] or nil
    pick_several(field, chosen, done)
  end)
end

---Gives the text, or the indexes chosen; nothing if the user left the dialog.
function procedures.ask_field(field, done)
  if #field.choices == 0 then
    vim.ui.input({ prompt = field.prompt .. " ", default = field.default }, done)
  elseif field.multiple then
    pick_several(field, {}, done)
  else
    local items =
      vim.list_extend(vim.deepcopy(field.choices), { field.optional and "(skip)" or nil })
    vim.ui.select(items, { prompt = field.prompt }, function(_, index)
      done(index and { index <= #field.choices and index - 1 or nil })
    end)
  end
end

---Gives the exit code. After a failure the terminal stays, so that its message can be read.
function procedures.run_in_terminal(job, done)
  vim.cmd("botright new")
  local buf = vim.api.nvim_get_current_buf()
  vim.bo[buf].bufhidden = "wipe"
  vim.fn.jobstart(job.cmd, {
    term = true,
    cwd = job.cwd,
    env = job.env,
    on_exit = function(_, code)
      if code == 0 and vim.api.nvim_buf_is_valid(buf) then
        vim.api.nvim_buf_delete(buf, { force = true })
      end
      done(code)
    end,
  })
  vim.cmd.startinsert()
end

---@param id integer
---@param name string
---@param arguments table
function M.serve(id, name, arguments)
  local ok, failure = pcall(procedures[name], arguments, function(result)
    host.request("reply", { id = id, result = result })
  end)
  if not ok then
    host.request("reply", { id = id, error = tostring(failure) })
  end
end

return M
