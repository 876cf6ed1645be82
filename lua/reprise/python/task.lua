-- Runs a series of processes as straight-line code, in a coroutine, so the editor never waits.
-- A task returns a value, or fails with error(message, 0).
local M = {}

---@alias reprise.TaskCallback fun(result: any, failure: string?)

---@type table<thread, reprise.TaskCallback>
local on_end = {}

---@param thread thread
local function resume(thread, ...)
  local ok, result = coroutine.resume(thread, ...)
  if coroutine.status(thread) == "dead" then
    local callback = on_end[thread]
    on_end[thread] = nil
    callback(ok and result or nil, not ok and tostring(result) or nil)
  end
end

---Makes a function that starts the task, or joins the run that is under way.
---@param body fun(...): any
---@return fun(callback: reprise.TaskCallback, ...)
function M.shared(body)
  local waiting = {} ---@type reprise.TaskCallback[]
  return function(callback, ...)
    table.insert(waiting, callback)
    if #waiting > 1 then
      return
    end
    local thread = coroutine.create(body)
    on_end[thread] = function(result, failure)
      for _, waiter in ipairs(waiting) do
        -- Scheduled one by one, so that an error in one caller does not strand the others.
        vim.schedule(function()
          waiter(result, failure)
        end)
      end
      waiting = {}
    end
    resume(thread, ...)
  end
end

---Inside a task: waits for another task, and fails if that one does.
---@param start fun(callback: reprise.TaskCallback, ...)
---@return string
function M.await(start, ...)
  local thread = assert(coroutine.running())
  start(function(...)
    resume(thread, ...)
  end, ...)
  local result, failure = coroutine.yield()
  return result or error(failure, 0)
end

---Inside a task: runs a process to its end.
---@param command string[]
---@param timeout_seconds integer
---@return string? stdout Nil if the process failed.
---@return string complaint What went wrong, in the process's own words.
function M.run(command, timeout_seconds)
  local thread = assert(coroutine.running())
  -- Away from the user's project, whose .python-version or uv.toml is not meant for us.
  local options = { cwd = "/", text = true, timeout = timeout_seconds * 1000 }
  local on_exit = vim.schedule_wrap(function(result)
    resume(thread, result)
  end)
  local started, process = pcall(vim.system, command, options, on_exit)
  if not started then
    return nil, tostring(process)
  end
  local stop_on_quit = vim.api.nvim_create_autocmd("VimLeavePre", {
    callback = function()
      process:kill("sigterm")
    end,
  })
  local result = coroutine.yield() ---@type vim.SystemCompleted
  pcall(vim.api.nvim_del_autocmd, stop_on_quit)

  if result.code == 0 and result.signal == 0 then
    return result.stdout, ""
  elseif result.code == 124 then
    return nil, ("%s did not finish in %d s"):format(command[1], timeout_seconds)
  end
  local complaint = vim.trim(result.stderr ~= "" and result.stderr or result.stdout or "")
  return nil, complaint ~= "" and complaint or command[1] .. " stopped without saying why"
end

return M
