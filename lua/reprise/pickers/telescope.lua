-- The history as a Telescope picker. The store does the searching and the ordering.
local source = require("reprise.pickers.source")
local text = require("reprise.text")

local M = {}

---@param entry { value: reprise.Row }
---@return string line, table highlights
local function display(entry)
  return text.join(source.chunks(entry.value))
end

---@param options table
---@return table finder
local function finder(options)
  local latest = 0
  local function close()
    latest = latest + 1
  end
  local function find(_, query, add, complete)
    close()
    local mine = latest
    source.find(options, query, function(rows)
      if mine ~= latest then
        return
      end
      for index, row in ipairs(rows) do
        add({ value = row, query = query, index = index, ordinal = "", display = display })
      end
      complete()
    end)
  end
  return setmetatable({ close = close }, { __call = find })
end

---@param prompt_buf integer
local function open_selected(prompt_buf)
  local entry = require("telescope.actions.state").get_selected_entry()
  if entry then
    require("telescope.actions").close(prompt_buf)
    require("reprise.history").open(entry.value, entry.query)
  end
end

---@param options? table Telescope's, and `scope`, `agent`, `pinned`, `archived` and `limit`.
function M.pick(options)
  options = options or {}
  require("telescope.pickers")
    .new(options, {
      prompt_title = "Reprise history",
      finder = finder(options),
      sorter = require("telescope.sorters").empty(),
      tiebreak = function()
        return false
      end,
      attach_mappings = function()
        require("telescope.actions.set").select:replace(open_selected)
        return true
      end,
    })
    :find()
end

return M
