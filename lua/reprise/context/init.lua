-- What the user attaches to a prompt: gathered when added, and resolved to items when sent.

local items = require("reprise.context.items")
local mentions = require("reprise.context.mentions")
local sources = require("reprise.context.sources")

local M = {}

---@class reprise.context.Item Text, an image, or with neither a link. See model/prompts.py.
---@field label string
---@field uri string
---@field text? string
---@field data? string base64
---@field mime? string

---@class reprise.context.Attachment Plain data, which outlives this Neovim.
---@field label string
---@field ready? reprise.context.Item
---@field file? string the URI of a file or folder, read when the prompt is sent
---@field buffer? { number: integer, pid: integer } has no file; `ready` stands in once it is gone

---@class reprise.context.Origin
---@field buf integer
---@field line1? integer from 1
---@field line2? integer
---@field cwd string

---@alias reprise.context.Callback fun(attachment: reprise.context.Attachment?, message: string?)

local MOST_BYTES = 20 * 1024 * 1024

---@type string[]
M.sources = vim.tbl_keys(sources.named)
table.sort(M.sources)

---@param what string one of `sources`, or a path
---@param origin reprise.context.Origin
---@param callback reprise.context.Callback called once; at once unless git is needed
function M.gather(what, origin, callback)
  local buf = origin.buf
  if buf == nil or buf == 0 then
    origin = vim.tbl_extend("force", origin, { buf = vim.api.nvim_get_current_buf() })
  end
  if what == "diff" then
    return sources.named.diff(origin, callback)
  end
  local source = sources.named[what]
  if source then
    return callback(source(origin))
  end
  local path = items.absolute(what, origin.cwd)
  local attachment, message = sources.path(path, origin.cwd)
  if message and not vim.uv.fs_stat(path) then -- it may be a source's name, mistyped
    message = ("%s Give a path, or one of: %s."):format(message, table.concat(M.sources, ", "))
  end
  callback(attachment, message)
end

---@param attachment reprise.context.Attachment
---@return reprise.context.Item?
---@return string? message
local function resolve_one(attachment)
  local buffer = attachment.buffer
  if buffer and buffer.pid == vim.uv.os_getpid() and vim.api.nvim_buf_is_loaded(buffer.number) then
    return items.of_buffer(buffer.number, attachment.label, "")
  end
  if attachment.file then
    return items.of_path(vim.uri_to_fname(attachment.file), attachment.label)
  end
  return attachment.ready, not attachment.ready and "Cannot read " .. attachment.label or nil
end

---The items to send: the attachments, then what `text` names as `@path`. Each file comes once.
---@param attachments reprise.context.Attachment[]
---@param text string
---@param cwd string
---@return reprise.context.Item[]?
---@return string? message why nothing may be sent
function M.resolve(attachments, text, cwd)
  local all = vim.list_slice(attachments)
  for _, path in ipairs(mentions.find(text, cwd)) do
    all[#all + 1] = { label = items.label(path, cwd), file = vim.uri_from_fname(path) }
  end
  local resolved, seen, bytes = {}, {}, 0
  for _, attachment in ipairs(all) do
    if not seen[attachment.file] then
      local item, message = resolve_one(attachment)
      if not item then
        return nil, message
      end
      bytes = bytes + #(item.text or item.data or "")
      if bytes > MOST_BYTES then
        return nil, "The attachments together are over the limit of 20 MB. Remove some."
      end
      resolved[#resolved + 1], seen[item.uri or ""] = item, true
    end
  end
  return resolved
end

---@param labels string[] of the items that were sent with `text`
---@param text string
---@param cwd string
---@return string[] labels those that the text alone would not attach again
function M.unmentioned(labels, text, cwd)
  local mentioned = {}
  for _, path in ipairs(mentions.find(text, cwd)) do
    local label = items.label(path, cwd)
    mentioned[label], mentioned[items.unsaved(label)] = true, true
  end
  return vim.tbl_filter(function(label)
    return not mentioned[label]
  end, labels)
end

return M
