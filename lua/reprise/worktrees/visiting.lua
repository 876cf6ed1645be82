-- A tab page whose current folder is a worktree.
local host = require("reprise.host")
local origin = require("reprise.context.origin")
local panel = require("reprise.panel")
local paths = require("reprise.worktrees.paths")
local registry = require("reprise.session.registry")
local switching = require("reprise.session.switching")

local M = {}

---@param tree reprise.Tree
---@return string? path The worktree's copy of the file that the user is in.
---@return vim.fn.winsaveview.ret? view
local function same_place(tree)
  local win = origin.window()
  local name = win and vim.api.nvim_buf_get_name(vim.api.nvim_win_get_buf(win)) or ""
  local below = paths.below(tree.top, name) or paths.below(tree.main, name)
  local path = below and vim.fs.joinpath(tree.top, below)
  if win and path and vim.fn.filereadable(path) == 1 then
    return path, vim.api.nvim_win_call(win, vim.fn.winsaveview)
  end
end

---@param tree reprise.Tree
---@param session? reprise.Session One that works there.
---@param latest? string The session to show otherwise.
local function open_tab(tree, session, latest)
  local path, view = same_place(tree)
  local folder = session and session.status.cwd or tree.top
  vim.cmd.tabnew()
  vim.t.reprise_worktree = tree.top
  folder = vim.fn.isdirectory(folder) == 1 and folder or tree.top
  vim.cmd.tcd(vim.fn.fnameescape(folder))
  if path and view then
    vim.cmd.edit(vim.fn.fnameescape(vim.fn.fnamemodify(path, ":.")))
    vim.fn.winrestview(view --[[@as vim.fn.winrestview.dict]])
  end
  if session then
    registry.make_current(session)
    switching.show()
  elseif latest then
    switching.open(latest)
    switching.show()
  end
end

---@param tree reprise.Tree
---@param session? reprise.Session
---@param latest? string
local function go(tree, session, latest)
  for _, tab in ipairs(vim.api.nvim_list_tabpages()) do
    local folder = vim.fn.getcwd(-1, vim.api.nvim_tabpage_get_number(tab))
    if vim.t[tab].reprise_worktree == tree.top and paths.below(tree.top, folder) then
      return vim.api.nvim_set_current_tabpage(tab)
    end
  end
  open_tab(tree, session and session.status.worktree == tree.name and session or nil, latest)
end

---@param name? string By default, the worktree of the session shown.
---@param make? boolean Make it again if it is gone.
function M.visit(name, make)
  local session, cwd = registry.current, panel.working_folder()
  local arguments = { id = session and session.id, name = name, cwd = cwd, make = make or false }
  host.ask.visit_worktree(arguments, function(visited)
    local tree = visited.worktree
    if tree.exists then
      return go(tree, session and registry.all[session.id], visited.latest)
    end
    local prompt = ("The worktree %s is gone. Make it again, as it was saved?"):format(tree.name)
    vim.ui.select({ "Make it again", "Not now" }, { prompt = prompt }, function(_, index)
      if index == 1 then
        M.visit(tree.name, true)
      end
    end)
  end)
end

return M
