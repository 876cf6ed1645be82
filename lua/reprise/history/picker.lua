-- The history picker: opening and closing it, and what its keys do.
local Picker = require("reprise.history.picker_state")
local config = require("reprise.config")
local history = require("reprise.history")
local keys = require("reprise.ui.keys")
local list = require("reprise.history.list")
local windows = require("reprise.history.windows")

local M = {}

---@type reprise.Picker?
local current

local group = vim.api.nvim_create_augroup("reprise.history", {})

---@param origin? integer The window to go back to.
local function close(origin)
  local picker = current
  current = nil
  vim.api.nvim_clear_autocmds({ group = group })
  if picker then
    require("reprise.ui.buffers").stop_insert()
    picker:close()
  end
  if origin and vim.api.nvim_win_is_valid(origin) then
    vim.api.nvim_set_current_win(origin)
  end
end

---@generic T
---@param values T[]
---@param value? T
---@return T? next After the last comes none.
local function cycle(values, value)
  return values[value and vim.fn.index(values, value) + 2 or 1]
end

---@param picker reprise.Picker
---@param origin integer
---@return reprise.Handlers
local function handlers(picker, origin)
  local function on_row(run)
    return function()
      picker:once_loaded(function()
        if picker:selected() then
          run(picker:selected())
        end
      end)
    end
  end
  local function on_marked(run, argument)
    return on_row(function(selected)
      local rows = next(picker.marked) and vim.tbl_values(picker.marked) or { selected }
      picker.marked = {}
      picker:draw()
      run(rows, argument)
    end)
  end
  local function moving(step)
    return on_row(function()
      picker:select(picker.index + step)
    end)
  end
  local function setting(field, next_value)
    return function()
      picker[field] = next_value(picker[field])
      picker:search()
    end
  end
  local function scrolling(key)
    return function()
      vim.api.nvim_win_call(picker.windows.preview, function()
        vim.cmd("normal! " .. vim.keycode(key))
      end)
    end
  end
  return {
    open = on_row(function(row)
      close(origin)
      history.open(row, picker.shown_query)
    end),
    down = moving(1),
    up = moving(-1),
    mark = on_row(function(row)
      picker.marked[row.id] = not picker.marked[row.id] and row or nil
      picker.index = picker.index + 1
      picker:draw()
    end),
    scope = setting("everywhere", function(everywhere)
      return not everywhere
    end),
    agent = setting("agent", function(agent)
      return cycle(picker.agents or config.agent_names(), agent)
    end),
    filter = setting("filter", function(filter)
      return cycle({ "pinned", "archived" }, filter)
    end),
    rename = on_marked(history.rename),
    pin = on_marked(history.toggle, "pinned"),
    archive = on_marked(history.toggle, "archived"),
    delete = on_marked(history.delete),
    scroll_down = scrolling("<C-d>"),
    scroll_up = scrolling("<C-u>"),
    close = function()
      close(origin)
    end,
    help = function()
      keys.show_help("history")
    end,
  }
end

---@param picker reprise.Picker
local function watch(picker)
  local function on(event, options, callback)
    options.group = group
    options.callback = function()
      if picker:is_open() then
        callback()
      else
        vim.schedule(close)
      end
    end
    vim.api.nvim_create_autocmd(event, options)
  end
  local search = vim.api.nvim_win_get_buf(picker.windows.search)
  local searched = picker:query()
  vim.api.nvim_buf_attach(search, false, {
    on_lines = vim.schedule_wrap(function()
      if picker:is_open() and picker:query() ~= searched then
        searched = picker:query()
        picker:search()
      end
    end),
  })
  on("CursorMoved", { buffer = vim.api.nvim_win_get_buf(picker.windows.list) }, function()
    local index = math.ceil(vim.fn.line(".") / list.row_height(picker))
    if index ~= picker.index then
      picker:select(index)
    end
  end)
  on("VimResized", {}, function()
    windows.resize(picker.windows)
    picker:draw()
  end)
  on("User", { pattern = "RepriseSessionChanged" }, function()
    picker:draw()
  end)
  on("User", { pattern = "RepriseTurnEnd" }, M.reload)
  -- Another float may be a dialog of ours, so only going to a split or the panel closes the picker.
  on("WinEnter", {}, function()
    local win = vim.api.nvim_get_current_win()
    if vim.fn.win_gettype(win) == "" or require("reprise.panel").owns(win) then
      vim.schedule(function()
        if current == picker then
          close()
        end
      end)
    end
  end)
end

---@param query? string
function M.open(query)
  close()
  local origin, picker = vim.api.nvim_get_current_win(), Picker.new()
  current = picker
  local search = vim.api.nvim_win_get_buf(picker.windows.search)
  vim.api.nvim_buf_set_lines(
    search,
    0,
    -1,
    false,
    { require("reprise.text").one_line(query or "") }
  )
  picker:search()
  local actions = handlers(picker, origin)
  for _, win in pairs(picker.windows) do
    keys.map(vim.api.nvim_win_get_buf(win), "history", actions)
  end
  vim.api.nvim_set_current_win(picker.windows.search)
  windows.dress(picker.windows)
  watch(picker)
  picker:once_loaded(function()
    picker:refresh()
    require("reprise.host").request("agents_with_rows", nil, function(agents)
      picker.agents = agents
    end)
  end)
  picker:draw()
  vim.cmd.startinsert({ bang = true })
end

function M.reload()
  if current and current:is_open() then
    current:load()
  end
end

return M
