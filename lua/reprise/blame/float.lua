-- A turn's prompt and answer, beside the line that it wrote.
local Document = require("reprise.render.document")
local buffers = require("reprise.ui.buffers")
local keys = require("reprise.ui.keys")
local text = require("reprise.text")
require("reprise.render.decorations")

local M = {}

local WIDEST, TALLEST = 76, 18
local HINTS = { { "open", "open" }, { "file", "file's history" }, { "close", "close" } }
local PLAIN = "NormalFloat:Normal,FloatBorder:RepriseRule"

local namespace = vim.api.nvim_create_namespace("reprise.blame")

---@class reprise.BlameShown
---@field line integer
---@field lines integer[] All that the turn wrote in the file.
---@field about string
---@field title? string The conversation's.
---@field blocks reprise.Block[]

---@return integer columns Inside the border, over the current window if that has the room.
function M.width()
  local window = vim.fn.getwininfo(vim.api.nvim_get_current_win())[1]
  local over = math.max(44, window.width - window.textoff - 2)
  return math.max(1, math.min(WIDEST, over, vim.o.columns - 2))
end

---@return reprise.Chunk[]
local function hints()
  local chunks = {}
  for _, hint in ipairs(HINTS) do
    local key = keys.first("blame", hint[1])
    if key then
      vim.list_extend(
        chunks,
        { { " " .. key, "RepriseKey" }, { " " .. hint[2] .. " ", "RepriseMuted" } }
      )
    end
  end
  return chunks[1] and chunks or { { "" } }
end

---@param shown reprise.BlameShown
---@param width integer
---@return reprise.Chunk[]
local function title(shown, width)
  local about = " " .. text.cut(shown.about, math.max(2, width - 2)) .. " "
  local room = width - vim.api.nvim_strwidth(about) - 6
  local name = room > 8 and shown.title and text.cut(shown.title, room)
  return {
    { about, "RepriseHeading" },
    name and { "of “" .. name .. "” ", "RepriseMuted" } or nil,
  }
end

---Below all the rows of the line, or above it if it fits better there.
---@param win integer
---@param code integer
---@param line integer
local function place(win, code, line)
  local last = math.max(0, vim.api.nvim_buf_line_count(vim.api.nvim_win_get_buf(win)) - 2)
  local wanted = math.min(TALLEST, vim.api.nvim_win_text_height(win, { end_row = last }).all)
  local at = vim.fn.screenpos(code, line, 1)
  if at.row == 0 then
    line = vim.fn.line(".", code)
    at = vim.fn.screenpos(code, line, vim.fn.col(".", code))
  end
  local rows = vim.api.nvim_win_text_height(code, { start_row = line - 1, end_row = line - 1 })
  local bottom = at.row + math.max(1, rows.all - rows.fill) - 1
  local below, above = select(2, buffers.screen()) - bottom - 2, at.row - 3
  local is_below = below >= wanted or below >= above
  local height = math.max(1, math.min(wanted, is_below and below or above))
  vim.api.nvim_win_set_config(win, {
    relative = "editor",
    row = is_below and bottom or at.row - height - 3,
    col = math.max(0, at.col - 2),
    height = height,
  })
end

---@param shown reprise.BlameShown
---@param actions { open: fun(), file: fun() } Each runs back in the code's window.
function M.open(shown, actions)
  local code, source = vim.api.nvim_get_current_win(), vim.api.nvim_get_current_buf()
  local buf, width = buffers.create(), M.width()
  vim.bo[buf].bufhidden = "wipe"
  Document.new(buf):apply({ { op = "insert", blocks = shown.blocks } })
  for _, line in ipairs(shown.lines) do
    vim.api.nvim_buf_set_extmark(
      source,
      namespace,
      line - 1,
      0,
      { line_hl_group = "RepriseBlamed" }
    )
  end
  local win = vim.api.nvim_open_win(buf, true, {
    relative = "cursor",
    row = 1,
    col = 0,
    width = width,
    height = 1,
    border = buffers.border(),
    title = title(shown, width),
    footer = hints(),
    footer_pos = "right",
  })
  buffers.on_unload(buf, function()
    Document.all[buf] = nil
    if vim.api.nvim_buf_is_valid(source) then
      vim.api.nvim_buf_clear_namespace(source, namespace, 0, -1)
    end
  end)
  local function close()
    if vim.api.nvim_get_current_win() == win and vim.api.nvim_win_is_valid(code) then
      vim.api.nvim_set_current_win(code)
    end
    buffers.wipe(buf)
  end
  local handlers = { close = close }
  for name, action in pairs(actions) do
    handlers[name] = function()
      close()
      action()
    end
  end
  keys.map(buf, "blame", handlers)
  vim.api.nvim_create_autocmd({ "WinLeave", "VimResized" }, {
    pattern = ("<buffer=%d>"):format(buf),
    callback = vim.schedule_wrap(close),
  })
  buffers.dress(win, "reprise-blame", { scrolloff = 0, winhighlight = PLAIN })
  place(win, code, shown.line)
end

return M
