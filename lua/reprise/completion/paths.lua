-- Matches what the user has typed against a project's paths.

local items = require("reprise.context.items")
local listing = require("reprise.completion.listing")

local M = {}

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

---An older listing answers at once, while a new one is made for the next key.
---@param cwd string
---@param anew boolean wait for a new listing
---@param callback fun(paths: string[])
local function with_paths(cwd, anew, callback)
  local project = latest and latest.cwd == cwd and latest or { cwd = cwd, listed_at = -math.huge }
  latest = project
  if not project.waiting and (anew or vim.uv.now() - project.listed_at > FRESH_MS) then
    project.waiting = {}
    listing.project(cwd, function(paths)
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
    return listing.walk(items.absolute(folder, cwd), false, function(paths)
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
