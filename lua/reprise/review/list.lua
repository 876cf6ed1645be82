-- The list of files in a review's tab page.
local buffers = require("reprise.ui.buffers")
local text = require("reprise.text")

local M = {}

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
---@param index? integer Only this row.
function M.draw(buf, files, index)
  buffers.draw(buf, vim.tbl_map(row_of, index and { files[index] } or files), index)
end

return M
