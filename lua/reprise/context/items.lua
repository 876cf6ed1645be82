-- Makes items of text, buffers and paths, within the size limits.

local buffers = require("reprise.files.buffers")
local files = require("reprise.files")
local images = require("reprise.context.images")

local M = {}

M.MOST_TEXT_BYTES = 1024 * 1024
local MOST_IMAGE_BYTES = 5 * 1024 * 1024
---A larger saved file goes as a link, and the agent reads the parts that it needs.
local MOST_EMBEDDED_BYTES = 100 * 1024

local UTF8_CHARACTERS = {
  "^[\194-\223].$",
  "^[\225-\236\238\239]..$",
  "^\224[\160-\191].$",
  "^\237[\128-\159].$",
  "^\240[\144-\191]..$",
  "^[\241-\243]...$",
  "^\244[\128-\143]..$",
}

---@param text string
---@return string text with U+FFFD for bytes that are not UTF-8, which JSON cannot carry
local function valid_utf8(text)
  local valid = text:gsub("[\128-\255][\128-\191]*", function(bytes)
    for _, pattern in ipairs(UTF8_CHARACTERS) do
      if bytes:find(pattern) then
        return nil
      end
    end
    return "\239\191\189"
  end)
  return valid
end

M.valid_utf8 = valid_utf8

---@param name string as the user wrote it; only a leading `~/` is special
---@param cwd string
---@return string
function M.absolute(name, cwd)
  local relative = not (name:find("^/") or name:find("^~/"))
  return vim.fs.normalize(relative and cwd .. "/" .. name or name, { expand_env = false })
end

---@param path string
---@param cwd string
---@return string
function M.label(path, cwd)
  local folder = cwd:gsub("/?$", "/", 1)
  local name = vim.startswith(path, folder) and path:sub(#folder + 1)
    or vim.fn.fnamemodify(path, ":~")
  local slash = vim.fn.isdirectory(path) == 1 and not name:find("/$") and "/" or ""
  return (valid_utf8(name):gsub("%c", " ")) .. slash
end

---@param label string
---@return string label for the text of the file's modified buffer
function M.unsaved(label)
  return label .. " (unsaved)"
end

---@param label string
---@return nil
---@return string
function M.too_long(label)
  return nil, ("%s is over the limit of 1 MB of text. Attach a part of it."):format(label)
end

---@param item reprise.context.Item?
---@param message string?
---@return reprise.context.Attachment?
---@return string? message
function M.ready(item, message)
  return item and { label = item.label, ready = item }, message
end

---@param text string
---@param label string
---@param uri string
---@return reprise.context.Item?
---@return string? message
function M.of_text(text, label, uri)
  if #text > M.MOST_TEXT_BYTES then
    return M.too_long(label)
  end
  return { label = label, uri = uri, text = valid_utf8(text) }
end

---@param buf integer
---@param label string
---@param uri string
---@return reprise.context.Item?
---@return string? message
function M.of_buffer(buf, label, uri)
  if buffers.size(buf) > M.MOST_TEXT_BYTES then
    return M.too_long(label)
  end
  return M.of_text(buffers.text(buf), label, uri)
end

---@param path string
---@param label string
---@return reprise.context.Item?
---@return string? message
function M.of_path(path, label)
  local link = { label = label, uri = vim.uri_from_fname(path) }
  local buf = buffers.find(path)
  if buf and vim.bo[buf].modified then
    return M.of_buffer(buf, M.unsaved(label), link.uri)
  end
  local stat = vim.uv.fs_stat(path)
  if not stat then
    return nil, ("Cannot attach %s: no such file or folder."):format(label)
  elseif stat.type == "directory" then
    return link
  elseif stat.type ~= "file" or not vim.uv.fs_access(path, "R") then
    return nil, ("Cannot attach %s: it is not a readable file."):format(label)
  end
  if images.is_named_so(path) then
    if stat.size > MOST_IMAGE_BYTES then
      return nil, ("%s is over the limit of 5 MB for an image."):format(label)
    end
    local bytes = assert(files.bytes_of(path))
    local mime = images.mime(bytes)
    if mime then
      return { label = label, uri = link.uri, data = vim.base64.encode(bytes), mime = mime }
    end
  end
  local file = stat.size <= MOST_EMBEDDED_BYTES and files.read(path)
  if not file or file.content:find("\0", 1, true) then
    return link
  end
  return M.of_text(file.content, label, link.uri)
end

---@param path string
---@param label string
---@param first integer
---@param last integer
---@return reprise.context.Item?
---@return string? message
function M.of_lines(path, label, first, last)
  local read, file = pcall(files.read, path)
  if not (read and file) then
    return nil, ("Cannot attach %s: %s."):format(label, file or "no such file")
  end
  local lines = vim.split(file.content:gsub("\n$", ""), "\n", { plain = true })
  if first < 1 or first > #lines then
    return nil, ("Cannot attach %s: its lines go from 1 to %d."):format(label, #lines)
  end
  last = math.min(last, #lines)
  local uri = ("%s#L%d:%d"):format(vim.uri_from_fname(path), first, last)
  return M.of_text(table.concat(lines, "\n", first, last) .. "\n", label, uri)
end

return M
