-- Draws a review: its list of files, and the signs of kept hunks.
local buffers = require("reprise.ui.buffers")
local keys = require("reprise.ui.keys")
local text = require("reprise.text")

local M = {}

local namespace = vim.api.nvim_create_namespace("reprise.review")

local HINTS = {
  { "next_hunk", "next" },
  { "keep", "keep" },
  { "revert", "revert" },
  { "help", "keys" },
}

---@param file reprise.review.File
---@return reprise.Chunk[]
local function row_of(file)
  local sign = file.reverted and { " ✗", "RepriseRemoved" }
    or file.kept and { " ✓", "RepriseSuccess" }
    or file.mark and { " !", "RepriseWarning" }
    or { "  " }
  local chunks = {
    sign,
    { " " .. file.status:sub(1, 1):upper() .. " ", "RepriseMuted" },
    { text.one_line(file.path), file.reverted and "RepriseMuted" or "ReprisePath" },
  }
  if file.reverted or file.binary then
    table.insert(chunks, { file.reverted and " reverted" or " binary", "RepriseMuted" })
  else
    table.insert(chunks, { " +" .. file.added, "RepriseAdded" })
    table.insert(chunks, { " -" .. file.removed, "RepriseRemoved" })
  end
  if file.mark and not file.reverted then
    table.insert(chunks, { "  " .. file.mark, "RepriseWarning" })
  end
  return chunks
end

---@param buf integer
---@param files reprise.review.File[]
---@param index? integer Only this row.
function M.draw_files(buf, files, index)
  buffers.draw(buf, vim.tbl_map(row_of, index and { files[index] } or files), index)
end

---@param win integer
---@param title string
---@param state string Of the file shown.
function M.draw_bar(win, title, state)
  local hints = {}
  for _, hint in ipairs(HINTS) do
    local key = keys.first("review", hint[1])
    table.insert(hints, key and ("%%#RepriseKey#%s%%* %s"):format(text.literal(key), hint[2]))
  end
  local right = ("  %s  %s "):format(state, table.concat(hints, "  "))
  local taken = vim.api.nvim_eval_statusline(right, { maxwidth = 999 }).width
  local room = math.max(2, vim.api.nvim_win_get_width(win) - taken - 1)
  local bar = (" %%#RepriseHeading#%s%%*%%="):format(text.literal(text.cut(title, room))) .. right
  vim.api.nvim_set_option_value("winbar", bar, { win = win, scope = "local" })
end

---@param pair reprise.review.Pair
function M.clear_signs(pair)
  if vim.api.nvim_buf_is_valid(pair.after) then
    vim.api.nvim_buf_clear_namespace(pair.after, namespace, 0, -1)
  end
end

---@param pair reprise.review.Pair
---@param kept reprise.review.Hunk[]
function M.draw_signs(pair, kept)
  M.clear_signs(pair)
  local last = vim.api.nvim_buf_line_count(pair.after)
  for _, hunk in ipairs(kept) do
    vim.api.nvim_buf_set_extmark(pair.after, namespace, math.min(hunk.new.first, last) - 1, 0, {
      virt_text = { { "✓ kept", "RepriseSuccess" } },
      virt_text_pos = "right_align",
      hl_mode = "combine",
    })
  end
end

return M
