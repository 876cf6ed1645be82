-- The picker's three floats: the search line, the list and the preview.
local buffers = require("reprise.ui.buffers")

local M = {}

local SIDE_BY_SIDE_FROM = 120
local FILETYPES =
  { search = "reprise-search", list = "reprise-history", preview = "reprise-preview" }
-- Many schemes give floats the colours of the popup menu, in which Comment cannot be told apart.
local PLAIN = "NormalFloat:Normal,FloatBorder:RepriseRule"
local OPTIONS = {
  search = { wrap = false, statuscolumn = "%#RepriseKey# > ", winhighlight = PLAIN },
  list = { wrap = false, cursorline = true, winhighlight = PLAIN .. ",CursorLine:RepriseSelected" },
  preview = { scrolloff = 0, winhighlight = PLAIN },
}

---@alias reprise.PickerWindows { search: integer, list: integer, preview: integer }

---Each box has its border around it, hence the twos.
---@return table<string, vim.api.keyset.win_config>
local function boxes()
  local columns, lines = buffers.screen()
  local width = math.min(columns, math.max(SIDE_BY_SIDE_FROM, math.floor(columns * 0.88)))
  local height = lines < 30 and lines or math.floor(lines * 0.86)
  local left, top = math.floor((columns - width) / 2), math.floor((lines - height) / 2)
  local function box(row, col, box_width, box_height)
    return {
      relative = "editor",
      row = top + row,
      col = left + col,
      width = math.max(1, box_width - 2),
      height = math.max(1, box_height - 2),
      border = buffers.border(),
    }
  end
  if columns >= SIDE_BY_SIDE_FROM then
    local half = math.floor(width * 0.45)
    return {
      search = box(0, 0, half, 3),
      list = box(3, 0, half, height - 3),
      preview = box(0, half, width - half, height),
    }
  end
  local half = math.ceil((height - 3) / 2)
  return {
    search = box(0, 0, width, 3),
    list = box(3, 0, width, half),
    preview = box(3 + half, 0, width, height - 3 - half),
  }
end

---@return reprise.PickerWindows
function M.open()
  local windows = {}
  for name, box in vim.spairs(boxes()) do
    local buf = buffers.create(nil, name == "search")
    vim.bo[buf].bufhidden = "wipe"
    vim.b[buf].completion = false -- blink.cmp would take the arrow keys, and pass them on late
    windows[name] = vim.api.nvim_open_win(buf, false, box)
  end
  return windows
end

---Call once the keys are mapped.
---@param windows reprise.PickerWindows
function M.dress(windows)
  for name, win in pairs(windows) do
    buffers.dress(win, FILETYPES[name], OPTIONS[name])
  end
end

---@param windows reprise.PickerWindows
function M.resize(windows)
  for name, box in pairs(boxes()) do
    vim.api.nvim_win_set_config(windows[name], box)
  end
end

---@param win integer
---@param edge "title"|"footer"
---@param label string
---@param group? string
function M.label(win, edge, label, group)
  if type(vim.api.nvim_win_get_config(win).border) == "table" then
    local room = math.max(2, vim.api.nvim_win_get_width(win) - 2)
    local chunk = { " " .. require("reprise.text").cut(label, room) .. " ", group or "FloatTitle" }
    vim.api.nvim_win_set_config(win, { [edge] = label == "" and "" or { chunk } })
  end
end

return M
