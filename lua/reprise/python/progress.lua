-- Tells the user how an install is going.
local hooks = require("reprise.hooks")
local notify = require("reprise.notify")
local text = require("reprise.text")

local M = {}

---@param message string Cut to fit, since one that wraps would wait for a key.
function M.say(message)
  notify.info(text.cut(message, math.max(20, vim.v.echospace - #"reprise: ")))
end

---@param step string
---@param doing string
function M.show(step, doing)
  hooks.install_step(step) -- Insert mode hides messages, so the panel's winbar shows it too
  M.say(step .. ": " .. doing)
end

function M.hide()
  hooks.install_step(nil)
end

return M
