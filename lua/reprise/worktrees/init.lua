-- Starting a draft in a worktree of its own, and the names of those that there are.
local host = require("reprise.host")
local notify = require("reprise.notify")
local paths = require("reprise.worktrees.paths")

local M = {}

---@param session reprise.Session A new draft.
---@param arguments { id: string, agent: string, cwd: string }
---@param on_begun fun()
---@param on_failure reprise.OnFailure
function M.begin(session, arguments, on_begun, on_failure)
  session.own_worktree = true
  host.ask.new_in_worktree(arguments, function(main)
    local unsaved = paths.unsaved_under(main)
    if unsaved then
      notify.warn(("the worktree lacks your unsaved edits to %s"):format(unsaved))
    end
    on_begun()
  end, on_failure)
end

---@return string[] names Of the worktrees that are there, or can be made again.
function M.names()
  local names = {}
  for file in vim.fs.dir(paths.home()) do
    names[#names + 1] = file:match("^(.+)%.json$")
  end
  table.sort(names)
  return names
end

return M
