-- Lists a project's paths in the background, and matches what is typed. Folders end in "/".

local git = require("reprise.context.git")
local items = require("reprise.context.items")

local M = {}

local MOST_PATHS, PATHS_AT_ONCE = 100000, 2000
local MOST_PATHS_WITHOUT_GIT = 20000 -- that may be a home folder
local FRESH_MS = 5000
local MOST_RANKED, MOST_SHOWN = 300, 50
local SCANNED_AT_ONCE = 10000

---@class reprise.completion.Listing
---@field cwd string
---@field paths? string[]
---@field listed_at number
---@field waiting? fun(paths: string[])[] set while a listing is under way

---@type reprise.completion.Listing? only the latest folder's is kept
local latest

---Shallow paths come first, so that a limit cuts off the deepest.
---@param root string
---@param recursive boolean
---@param done fun(paths: string[])
local function walk(root, recursive, done)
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
local function list_project(root, done)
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
      return walk(root, true, done)
    end
    take(output:gmatch("(%Z+)%z"))
  end)
end

---An older listing answers at once, while a new one is made for the next key.
---@param cwd string
---@param anew boolean wait for a new listing
---@param callback fun(paths: string[])
local function with_paths(cwd, anew, callback)
  local project = latest and latest.cwd == cwd and latest or { cwd = cwd, listed_at = -math.huge }
  latest = project
  if not project.waiting and (anew or vim.uv.now() - project.listed_at > FRESH_MS) then
    project.waiting = {}
    list_project(cwd, function(paths)
      local waiting = project.waiting or {}
      project.paths, project.listed_at, project.waiting = paths, vim.uv.now(), nil
      for _, waiter in ipairs(waiting) do
        waiter(paths)
      end
    end)
  end
  if project.paths and not anew then
    callback(project.paths)
  else
    table.insert(project.waiting, callback)
  end
end

---@param text string
---@param query string
---@return boolean
local function has_in_order(text, query)
  local at = 0 ---@type integer?
  for index = 1, #query do
    at = text:find(query:sub(index, index), at + 1, true)
    if not at then
      return false
    end
  end
  return true
end

---`matchfuzzy()` over a large project would stall typing, so it ranks only a shortlist, made in
---slices: names that hold the query, paths that hold it, then paths that hold its letters.
---@param paths string[]
---@param query string
---@param callback fun(matches: string[])
local function rank(paths, query, callback)
  local wanted, tiers = query:lower(), { {}, {}, {} }
  local function scan(first)
    for index = first, math.min(first + SCANNED_AT_ONCE - 1, #paths) do
      local path = paths[index]:lower()
      if has_in_order(path, wanted) then
        local _, last = path:find(wanted, 1, true)
        local tier = tiers[not last and 3 or path:find("/.", last + 1) and 2 or 1]
        if #tier < MOST_RANKED and not path:find("%c") then
          tier[#tier + 1] = paths[index]
        end
      end
    end
    if first + SCANNED_AT_ONCE <= #paths and #tiers[1] < MOST_RANKED then
      return vim.defer_fn(function()
        scan(first + SCANNED_AT_ONCE)
      end, 1)
    end
    local matches = {}
    for _, tier in ipairs(tiers) do
      if #matches < MOST_SHOWN then
        -- Inside a folder, the listing's order is the useful one: its own files first.
        local browsing = query == "" or (query:find("/$") and tier ~= tiers[3])
        vim.list_extend(matches, browsing and tier or vim.fn.matchfuzzy(tier, query))
      end
    end
    callback(vim.list_slice(matches, 1, MOST_SHOWN))
  end
  scan(1)
end

---@param cwd string
---@param query string one that starts with "/", "~/", "./" or "../" browses that folder instead
---@param callback fun(matches: string[]) best first
function M.match(cwd, query, callback)
  if query:find("^~?/") or query:find("^%.%.?/") then
    local folder, name = query:match("^(.*/)(.*)$")
    return walk(items.absolute(folder, cwd), false, function(paths)
      rank(paths, name, function(matches)
        callback(vim.tbl_map(function(match)
          return folder .. match
        end, matches))
      end)
    end)
  end
  with_paths(cwd, query == "", function(paths)
    rank(paths, query, function(matches)
      callback(vim.tbl_filter(function(match)
        return vim.uv.fs_stat(cwd .. "/" .. match) ~= nil -- git also lists deleted files
      end, matches))
    end)
  end)
end

return M
