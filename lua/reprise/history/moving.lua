-- Offers a project the sessions of a folder that is gone, when the disk does not show that it moved.
local host = require("reprise.host")
local notify = require("reprise.notify")
local text = require("reprise.text")

local M = {}

local PATH_WIDTH = 52

---@param project reprise.Project
---@return string
local function label(project)
  local path = vim.fn.reverse(vim.fn.fnamemodify(project.path, ":~")) -- its end says the most
  local plural = project.sessions == 1 and "" or "s"
  path = vim.fn.reverse(text.cut(path --[[@as string]], PATH_WIDTH))
  return ("%s (%d session%s)"):format(path, project.sessions, plural)
end

---@param gone reprise.Project[]
---@param cwd string
---@param on_answer? fun(moved: boolean)
function M.ask(gone, cwd, on_answer)
  local labels = vim.list_extend(vim.tbl_map(label, gone), { "None of these" })
  local prompt = "Was this project moved? Bring its sessions from:"
  on_answer = on_answer or function() end
  vim.ui.select(labels, { prompt = prompt }, function(_, index)
    vim.cmd.redraw() -- or after Neovim's own list, Insert mode waits until it has been read
    if gone[index] then
      return host.ask.relocate({ old = gone[index].path, cwd = cwd }, function(count)
        notify.info(("moved %d session%s here"):format(count, count == 1 and "" or "s"))
        on_answer(true)
      end)
    end
    local paths = vim.tbl_map(function(project)
      return project.path
    end, gone)
    host.ask.set_unrelated({ cwd = cwd, paths = paths }, function()
      notify.info("nothing was moved. :Reprise relocate asks again")
      on_answer(false)
    end)
  end)
end

---For a project whose history looks empty. Each folder is offered to it once.
---@param cwd string
---@param callback fun(gone: reprise.Project[])
function M.candidates(cwd, callback)
  host.ask.gone_projects({ cwd = cwd, unasked = true }, callback, function()
    callback({})
  end)
end

function M.relocate()
  local cwd = vim.fn.getcwd()
  host.ask.gone_projects({ cwd = cwd, unasked = false }, function(gone)
    if #gone == 0 then
      return notify.info("no project with sessions has lost its folder")
    end
    M.ask(gone, cwd)
  end)
end

return M
