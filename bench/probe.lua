-- The benchmark's half inside Neovim. It knows no client, and reaches one through a driver.

---@class bench.Driver
---@field setup fun(agent: string[], python: string) Loads and configures, as an init.lua would.
---@field open fun() Shows an empty chat.
---@field ready fun(): any Whether a prompt can be sent.
---@field send fun(text: string)
---@field history fun() Offers past sessions through vim.ui.select.
---@field host? fun(): integer? The id of its own process, if it has one.

local driver_file = ...
local probe = { driver = dofile(driver_file) }
_G.probe = probe

local function now()
  return vim.uv.hrtime() / 1e6
end

local function cpu()
  local used = vim.uv.getrusage()
  return (used.utime.sec + used.stime.sec) * 1e3 + (used.utime.usec + used.stime.usec) / 1e3
end

-- The built-in one waits for a key.
vim.ui.select = function(items, options, on_choice)
  local labels = vim.tbl_map(options.format_item or tostring, items)
  function probe.choose(title)
    for index, label in ipairs(labels) do
      if label:find(title, 1, true) then
        return on_choice(items[index], index)
      end
    end
    error("the history has no " .. title)
  end
end

local awaited_notice

vim.notify = function(text, level)
  if level == vim.log.levels.ERROR then
    vim.v.errmsg = text
  elseif awaited_notice and text:find(awaited_notice, 1, true) then
    probe.done()
  end
end

---@type integer?
probe.channel = nil

function probe.done()
  vim.rpcnotify(assert(probe.channel), "done")
end

---@param text string
function probe.done_at_notice(text)
  awaited_notice = text
end

---@param state string
function probe.done_in_state(state)
  vim.api.nvim_create_autocmd("User", {
    pattern = "RepriseSessionChanged",
    callback = function(event)
      if event.data.state == state then
        probe.done()
        return true
      end
    end,
  })
end

---@return number milliseconds
function probe.setup(agent, python)
  local start = now()
  probe.driver.setup(agent, python)
  return now() - start
end

local timer, longest

---Asks for the main loop every millisecond, and keeps the longest wait for it.
function probe.watch_stalls()
  local queued, last, last_cpu = false, now(), cpu()
  local function tick()
    local at, at_cpu = now(), cpu()
    longest.stall = math.max(longest.stall, at - last - 1)
    longest.stall_cpu = math.max(longest.stall_cpu, at_cpu - last_cpu)
    queued, last, last_cpu = false, at, at_cpu
  end
  timer, longest = assert(vim.uv.new_timer()), { stall = 0, stall_cpu = 0 }
  timer:start(1, 1, function()
    if not queued then
      queued = true
      vim.schedule(tick)
    end
  end)
end

---@return { stall: number, stall_cpu: number } milliseconds
function probe.stalls()
  timer:close()
  return longest
end

---@param filetype string
---@return integer win
function probe.window(filetype)
  return assert(vim.iter(vim.api.nvim_tabpage_list_wins(0)):find(function(win)
    return vim.bo[vim.api.nvim_win_get_buf(win)].filetype == filetype
  end))
end

---@param filetype string
---@return string? line Unless it is empty.
function probe.last_line(filetype)
  local buf = vim.api.nvim_win_get_buf(probe.window(filetype))
  return vim.api.nvim_buf_get_lines(buf, -2, -1, true)[1]:match(".+")
end

---Notifies the channel when the buffer has next been written and drawn, even with the same text.
function probe.notify_when_filled(channel, filetype)
  vim.api.nvim_buf_attach(vim.api.nvim_win_get_buf(probe.window(filetype)), false, {
    on_lines = function()
      vim.schedule(function()
        vim.cmd.redraw()
        vim.rpcnotify(channel, "filled")
      end)
      return true
    end,
  })
end

---@return integer count Of the lines in view or scrolled out of it that hold the text.
function probe.count_lines(text)
  local count = 0
  for _, win in ipairs(vim.api.nvim_tabpage_list_wins(0)) do
    local buf = vim.api.nvim_win_get_buf(win)
    for row = 0, vim.api.nvim_buf_line_count(buf), 100 do
      for _, line in ipairs(vim.api.nvim_buf_get_lines(buf, row, row + 100, false)) do
        count = count + (line:find(text, 1, true) and 1 or 0)
      end
    end
  end
  return count
end
