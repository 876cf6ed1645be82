-- Tells the user how an install is going.
local notify = require("reprise.notify")
local text = require("reprise.text")

local M = {}

---Insert mode hides messages, so the panel's winbar shows the step too.
---@param step? string
local function set_status(step)
  if package.loaded["reprise.session.status"] then
    local status = require("reprise.session.status")
    status.progress = step
    status.changed()
  end
end

---@param message string Cut to fit, since one that wraps would wait for a key.
function M.say(message)
  notify.info(text.cut(message, math.max(20, vim.v.echospace - #"reprise: ")))
end

---@param step string
---@param doing string
function M.show(step, doing)
  set_status(step)
  M.say(step .. ": " .. doing)
end

function M.hide()
  set_status(nil)
end

return M
