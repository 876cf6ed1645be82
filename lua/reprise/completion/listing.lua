-- Lists a folder's files and folders in the background. Folders end in "/".

local git = require("reprise.context.git")

local M = {}

local MOST_PATHS, PATHS_AT_ONCE = 100000, 2000
local MOST_PATHS_WITHOUT_GIT = 20000 -- that may be a home folder

---Shallow paths come first, so that a limit cuts off the deepest.
---@param root string
---@param recursive boolean
---@param done fun(paths: string[])
function M.walk(root, recursive, done)
  local paths, folders, visited = {}, { "" }, 0
  local visit_next

  ---@param handle uv.luv_dir_t
  ---@param folder string
  local function read(handle, folder)
    vim.uv.fs_readdir(handle, function(_, entries)
      for _, entry in ipairs(entries or {}) do
        local path = folder .. entry.name .. (entry.type == "directory" and "/" or "")
        paths[#paths + 1] = path
        local is_clutter = entry.name:find("^%.") or entry.name == "node_modules"
        if recursive and entry.type == "directory" and not is_clutter then
          folders[#folders + 1] = path
        end
      end
      if entries and #paths < MOST_PATHS_WITHOUT_GIT then
        return read(handle, folder)
      end
      vim.uv.fs_closedir(handle)
      visit_next()
    end)
  end

  function visit_next()
    visited = visited + 1
    local folder = folders[visited]
    if not folder or #paths >= MOST_PATHS_WITHOUT_GIT then
      return vim.schedule_wrap(done)(paths)
    end
    vim.uv.fs_opendir(root .. "/" .. folder, function(_, handle)
      if not handle then
        return visit_next()
      end
      read(handle, folder)
    end, 256)
  end

  visit_next()
end

---What git does not ignore, shallow paths first. Outside a repository, what `walk` finds.
---@param root string
---@param done fun(paths: string[])
function M.project(root, done)
  local by_depth, seen, count = {}, {}, 0

  ---@param path string
  ---@return integer depth
  local function add(path)
    if not seen[path] then
      local parent = path:match("^(.*/).")
      local depth = parent and add(parent) + 1 or 1
      by_depth[depth] = by_depth[depth] or {}
      table.insert(by_depth[depth], path)
      seen[path], count = depth, count + 1
    end
    return seen[path]
  end

  ---@param next_name fun(): string?
  local function take(next_name)
    for _ = 1, PATHS_AT_ONCE do
      local name = count < MOST_PATHS and next_name()
      if not name then
        local paths = {}
        for _, level in ipairs(by_depth) do
          vim.list_extend(paths, level)
        end
        return done(paths)
      end
      add(name)
    end
    vim.defer_fn(function()
      take(next_name)
    end, 1)
  end

  local command = { "ls-files", "-z", "--cached", "--others", "--exclude-standard" }
  git.read(command, root, MOST_PATHS * 100, function(output)
    if output == "" then -- no repository, no git, or a folder that is ignored as a whole
      return M.walk(root, true, done)
    end
    take(output:gmatch("(%Z+)%z"))
  end)
end

return M
