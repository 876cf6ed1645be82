-- Highlights and labels for the visible part of each document, worked out at redraw. No extmark
-- is kept, so the cost does not grow with the transcript.
local Document = require("reprise.render.document")
local config = require("reprise.config")
local keys = require("reprise.ui.keys")
local markdown = require("reprise.render.markdown")
local text = require("reprise.text")

local namespace = vim.api.nvim_create_namespace("reprise.decorations")

local PRIORITY = 200
---Labels of the other blocks quote the agent, whose braces are just text.
local HAS_KEY_HINTS = { footer = true, changes = true }

---@param name string
---@return string? key Nothing, unless the name is of an action in the transcript.
local function key_for(name)
  local scope = config.options.keys.transcript[name] ~= nil and "transcript" or "panel"
  return config.options.keys[scope][name] ~= nil and (keys.first(scope, name) or "") or nil
end

---@param win integer
---@param style string
---@param label string
---@param group string
---@return vim.api.keyset.set_extmark
local function label_mark(win, style, label, group)
  label = text.one_line(label)
  if style == "after" then
    local chunk = { "· " .. vim.trim(label), group }
    return { virt_text = { chunk }, virt_text_pos = "eol", ephemeral = true }
  end
  local chunks = { { label, group } }
  if style == "rule" then
    chunks[2] = { " " .. ("─"):rep(vim.api.nvim_win_get_width(win)), "RepriseRule" }
  end
  return { virt_text = chunks, virt_text_win_col = 0, ephemeral = true }
end

---@param document reprise.Document
---@param block reprise.Block
---@param win integer
---@param top integer
---@param bottom integer
local function decorate(document, block, win, top, bottom)
  local buf, start = document.buf, document:row_of(block)
  local function highlight(row, from, end_row, to, group)
    vim.api.nvim_buf_set_extmark(buf, namespace, row, from, {
      end_row = end_row,
      end_col = to,
      hl_group = group,
      priority = PRIORITY,
      ephemeral = true,
      strict = false,
    })
  end
  if block.output and block.output < block.count then
    highlight(math.max(top, start + block.output), 0, start + block.count, 0, "RepriseOutput")
  end
  for _, mark in ipairs(block.marks or {}) do
    local row = start + mark[1]
    if row >= top and row <= bottom then
      highlight(row, mark[2], row, mark[3], mark[4])
    end
  end
  for _, label in ipairs(block.labels or {}) do
    local row = start + label[1]
    if row >= top and row <= bottom then
      local words = HAS_KEY_HINTS[block.kind] and label[3]:gsub("{(%l+)}", key_for) or label[3]
      local mark = label_mark(win, label[2], words, label[4])
      vim.api.nvim_buf_set_extmark(buf, namespace, row, 0, mark)
    end
  end
  local region = document:markdown_of(block)
  if region and region.count > 0 then
    markdown.highlight(buf, region, top, bottom)
  end
end

vim.api.nvim_set_decoration_provider(namespace, {
  on_win = function(_, win, buf, top, bottom)
    local document = Document.all[buf]
    if document and document:is_intact() then
      for index = document:block_at(top).index, document:block_at(bottom).index do
        decorate(document, document.blocks[index], win, top, bottom)
      end
    end
    return false
  end,
})
