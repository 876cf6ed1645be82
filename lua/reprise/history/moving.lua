-- Offers a project the sessions of a folder that is gone, when the disk does not show that it moved.
local host = require("reprise.host")
local notify = require("reprise.notify")
local text = require("reprise.text")

local M = {}

local PATH_WIDTH = 52

---@param count integer
---@return string
local function sessions(count)
  return ("%d session%s"):format(count, count == 1 and "" or "s")
end

---@param project reprise.Project
---@return string
local function label(project)
  local path = text.one_line(vim.fn.fnamemodify(project.path, ":~"))
  while vim.api.nvim_strwidth(path) > PATH_WIDTH do -- its end says the most
    path = "…" .. vim.fn.strcharpart(path, 2)
  end
  return ("%s (%s)"):format(path, sessions(project.sessions))
end

---@param gone reprise.Project[]
---@param cwd string
---@param on_answer fun(moved?: integer) How many sessions, unless the user declined.
function M.ask(gone, cwd, on_answer)
  local labels = vim.tbl_map(label, gone)
  table.insert(labels, "None of these (:Reprise relocate asks again)")
  local prompt = "Was this project moved? Bring its sessions from:"
  vim.ui.select(labels, { prompt = prompt }, function(_, index)
    if gone[index] then
      return host.ask.relocate({ old = gone[index].path, cwd = cwd }, on_answer)
    end
    local paths = vim.tbl_map(function(project)
      return project.path
    end, gone)
    host.ask.set_unrelated({ cwd = cwd, paths = paths }, function()
      on_answer()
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
    M.ask(gone, cwd, function(moved)
      notify.info(moved and ("moved %s here"):format(sessions(moved)) or "nothing was moved")
    end)
  end)
end

return M
