-- Runs git in the background, and stops it once it has said enough.

local M = {}

local TIMEOUT_MS = 30000

---@param args string[]
---@param cwd string
---@param limit integer the output is cut somewhere past this many bytes, which is no failure
---@param done fun(output: string, failure: string?) with git's own words if it failed
function M.read(args, cwd, limit, done)
  local command = { "git", "--no-optional-locks", "-c", "core.quotePath=off", unpack(args) }
  local pieces, bytes, started, process = {}, 0, false, nil
  local function on_output(_, output)
    if output and bytes <= limit then
      pieces[#pieces + 1], bytes = output, bytes + #output
      if bytes > limit then
        assert(process):kill("sigterm")
      end
    end
  end
  local on_exit = vim.schedule_wrap(function(result)
    local succeeded = bytes > limit or (result.code == 0 and result.signal == 0)
    local failure = result.stderr:match("[^\n]+") or "git did not finish"
    done(table.concat(pieces), not succeeded and failure or nil)
  end)
  local options = { cwd = cwd, stdout = on_output, timeout = TIMEOUT_MS }
  started, process = pcall(vim.system, command, options, on_exit)
  if not started then
    vim.schedule_wrap(done)("", "cannot run git in " .. cwd)
  end
end

return M
