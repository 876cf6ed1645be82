-- The picker's three floats: the search line, the list and the preview.
local buffers = require("reprise.ui.buffers")
local keys = require("reprise.ui.keys")

local M = {}

local SIDE_BY_SIDE_FROM = 120
local FILETYPES =
  { search = "reprise-search", list = "reprise-history", preview = "reprise-preview" }
-- Many schemes give floats the colours of the popup menu, in which Comment cannot be told apart.
local PLAIN = "NormalFloat:Normal,FloatBorder:RepriseRule"
M.PLAIN = PLAIN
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
---@return boolean
function M.are_open(windows)
  return vim.iter(vim.tbl_values(windows)):all(vim.api.nvim_win_is_valid)
end

---@param windows reprise.PickerWindows
---@return string
function M.query(windows)
  local buf = vim.api.nvim_win_get_buf(windows.search)
  return table.concat(vim.api.nvim_buf_get_lines(buf, 0, -1, false), " ")
end

---Neovim closes a window whose buffer is wiped.
---@param windows reprise.PickerWindows
---@param buf integer
function M.reopen_preview(windows, buf)
  windows.preview = vim.api.nvim_open_win(buf, false, boxes().preview)
end

---@param win integer The list.
---@param index? integer Of the selected row, if there is one.
---@param height integer Of each row.
function M.point(win, index, height)
  vim.api.nvim_set_option_value("cursorline", index ~= nil, { win = win, scope = "local" })
  if index then
    vim.api.nvim_win_set_cursor(win, { index * height, 0 }) -- scrolls all its lines into view
    vim.api.nvim_win_set_cursor(win, { (index - 1) * height + 1, 0 })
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

---Names keys in the footer, as many as fit.
---@param win integer
---@param hints string[][] Each a scope, an action and its word.
---@param normal? boolean Prefer the keys of Normal mode.
function M.hint(win, hints, normal)
  local shown, room = {}, vim.api.nvim_win_get_width(win)
  for _, hint in ipairs(hints) do
    local key = keys.first(hint[1], hint[2], not normal)
    room = room - (key and vim.api.nvim_strwidth(key .. hint[3]) + 3 or 0)
    shown[#shown + 1] = key and room >= 0 and key .. " " .. hint[3] or nil
  end
  M.label(win, "footer", table.concat(shown, "  "), "RepriseMuted")
end

return M
