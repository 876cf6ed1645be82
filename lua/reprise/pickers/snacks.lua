-- The history as a snacks.picker source. The store does the searching and the ordering.
local source = require("reprise.pickers.source")

local M = {}

---@param options table
---@param context table
---@return fun(add: fun(item: table)) find Runs in the picker's coroutine, off the main loop.
local function finder(options, context)
  local query, rows, task = context.filter.search, nil, nil
  source.find(options, query, function(found)
    rows = found
    if task then
      task:resume()
    end
  end)
  return function(add)
    task = context.async
    while not rows do
      task:suspend()
    end
    for _, row in ipairs(rows) do
      add({ text = row.title, row = row, query = query })
    end
  end
end

---@param options? table snacks.picker's, and `scope`, `agent`, `pinned`, `archived` and `limit`.
function M.pick(options)
  require("snacks").picker.pick(
    "reprise",
    vim.tbl_deep_extend("force", {
      title = "Reprise history",
      live = true,
      supports_live = true,
      show_empty = true,
      layout = { preset = "select" },
      finder = finder,
      format = function(item)
        return source.chunks(item.row)
      end,
      confirm = function(picker, item)
        if item then
          picker:norm(function()
            picker:close()
            require("reprise.history").open(item.row, item.query)
          end)
        end
      end,
    }, options or {})
  )
end

return M
