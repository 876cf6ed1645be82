-- Text from users and agents, made fit for one line of the screen, or compared.
local M = {}

---@alias reprise.Chunk { [1]: string, [2]: string? } A text, and its highlight group.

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

---@param seconds number
---@return string
function M.clock(seconds)
  local minutes, rest = math.floor(seconds / 60), math.floor(seconds % 60)
  return minutes < 60 and ("%d:%02d"):format(minutes, rest)
    or ("%d:%02d:%02d"):format(math.floor(minutes / 60), minutes % 60, rest)
end

---@param bytes string
---@return string key
function M.digest(bytes)
  return vim.fn.sha256(vim.base64.encode(bytes)):sub(1, 16) -- It takes no NUL.
end

---@diagnostic disable-next-line: deprecated
M.diff = vim.text.diff or vim.diff -- the latter is Neovim 0.11's name

---@param chunks reprise.Chunk[]
---@return string line, { [1]: integer[], [2]: string }[] highlights Each a byte range and a group.
function M.join(chunks)
  local line, highlights = "", {}
  for _, chunk in ipairs(chunks) do
    highlights[#highlights + 1] = chunk[2] and { { #line, #line + #chunk[1] }, chunk[2] }
    line = line .. chunk[1]
  end
  return line, highlights
end

return M
