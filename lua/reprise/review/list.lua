-- The list of files in a review's tab page.
local buffers = require("reprise.ui.buffers")
local text = require("reprise.text")

local M = {}

---As many as can be drawn without holding up a key.
local ROWS_AT_ONCE = 100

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
  if file.source_path then
    table.insert(chunks, 3, { text.one_line(file.source_path) .. " → ", "RepriseMuted" })
  end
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
---@param first integer
local function draw_from(buf, files, first)
  local last = first + ROWS_AT_ONCE - 1
  buffers.draw(buf, vim.tbl_map(row_of, vim.list_slice(files, first, last)), first)
  if last < #files then
    vim.defer_fn(function()
      if vim.api.nvim_buf_is_loaded(buf) then
        draw_from(buf, files, last + 1)
      end
    end, 1)
  end
end

---@param buf integer
---@param files reprise.review.File[]
---@param index? integer Only this row.
function M.draw(buf, files, index)
  if index then
    return buffers.draw(buf, { row_of(files[index]) }, index)
  elseif vim.api.nvim_buf_line_count(buf) ~= #files then
    local blank = {}
    for row = 1, #files do
      blank[row] = ""
    end
    buffers.fill(buf, blank)
  end
  draw_from(buf, files, 1)
end

return M
