-- Runs git in the background, and stops it once it has said enough.

local M = {}

local TIMEOUT_MS = 30000

---@param args string[]
---@param cwd string
---@param take fun(output: string): boolean gets each piece, in a fast event; false stops git
---@param done fun(failure: string?) git's own words if it failed; being stopped is no failure
function M.stream(args, cwd, take, done)
  local command =
    vim.list_extend({ "git", "--no-optional-locks", "-c", "core.quotePath=off" }, args)
  local stopped, started, process = false, false, nil
  local function on_output(_, output)
    if output and not stopped and not take(output) then
      stopped = true
      assert(process):kill("sigterm")
    end
  end
  local on_exit = vim.schedule_wrap(function(result)
    local succeeded = stopped or (result.code == 0 and result.signal == 0)
    done(not succeeded and (result.stderr:match("[^\n]+") or "git did not finish") or nil)
  end)
  local options = { cwd = cwd, stdout = on_output, timeout = TIMEOUT_MS }
  started, process = pcall(vim.system, command, options, on_exit)
  if not started then
    vim.schedule(function()
      done(("cannot run git in %s"):format(cwd))
    end)
  end
end

---@param args string[]
---@param cwd string
---@param limit integer the output is cut somewhere past this many bytes
---@param done fun(output: string, failure: string?)
function M.read(args, cwd, limit, done)
  local pieces, bytes = {}, 0
  M.stream(args, cwd, function(output)
    pieces[#pieces + 1], bytes = output, bytes + #output
    return bytes <= limit
  end, function(failure)
    done(table.concat(pieces), failure)
  end)
end

return M
