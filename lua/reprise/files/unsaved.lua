-- Keeps the host told of which files have unsaved edits here. It cannot ask when it needs to know:
-- a Neovim that is suspended, or waits for a key, does not answer.
local buffers = require("reprise.files.buffers")
local host = require("reprise.host")

---@type { pid: integer?, names: string[], encodings: string }?
local told

local function tell()
  local now = { pid = host.pid(), names = {}, encodings = vim.go.fileencodings }
  for _, buf in ipairs(vim.api.nvim_list_bufs()) do
    if vim.api.nvim_get_option_value("modified", { buf = buf }) and vim.bo[buf].buftype == "" then
      local name = vim.api.nvim_buf_get_name(buf)
      table.insert(now.names, name ~= "" and name or nil)
    end
  end
  if now.pid and not vim.deep_equal(now, told) then
    told = now
    local unsaved = vim.tbl_map(function(name)
      return vim.text.hexencode(buffers.resolved(name))
    end, now.names)
    host.ask.buffers_changed({ unsaved = unsaved, encodings = now.encodings })
  end
end

vim.api.nvim_create_autocmd("SafeState", {
  group = vim.api.nvim_create_augroup("reprise.files.unsaved", {}),
  callback = tell,
})
