-- Keeps a drawing of statuses up to date: at each change, and each second while a turn is timed.
local status = require("reprise.session.status")

local M = {}

---@param draw fun(): boolean? Says whether it shows a time that goes on.
---@return fun() redraw
---@return fun() stop
function M.start(draw)
  local timer = assert(vim.uv.new_timer())
  local function redraw()
    if timer:is_closing() then
      return
    elseif not draw() then
      timer:stop()
    elseif not timer:is_active() then
      timer:start(1000, 1000, vim.schedule_wrap(redraw))
    end
  end
  local unwatch = status.watch(redraw)
  return redraw, function()
    unwatch()
    timer:close()
  end
end

return M
