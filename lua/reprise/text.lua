-- Text from users and agents, made fit for one line of the screen.
local M = {}

---@param text string
---@return string
function M.one_line(text)
  return (text:gsub("[%z\1-\31\127]", " "):gsub("\194[\128-\159]", " "))
end

---@param text string
---@return string text Safe in 'statusline' and 'winbar'.
function M.literal(text)
  return (M.one_line(text):gsub("%%", "%%%%"))
end

---@param text string
---@param width integer In screen cells.
---@return string
function M.cut(text, width)
  text = M.one_line(text)
  if vim.api.nvim_strwidth(text) <= width then
    return text
  end
  local length = width - 1
  repeat
    text = vim.fn.strcharpart(text, 0, length, 1)
    local excess = vim.api.nvim_strwidth(text) - (width - 1)
    length = length - math.ceil(excess / 2)
  until excess <= 0 or length < 0
  return text .. "…"
end

---@param text string
---@param width integer
---@return string text Cut or padded to exactly that width.
function M.fit(text, width)
  text = M.cut(text, width)
  return text .. (" "):rep(width - vim.api.nvim_strwidth(text))
end

return M
