-- Turns an agent's text into the smallest change to a buffer.

local buffers = require("reprise.files.buffers")

local M = {}

local diff = require("reprise.text").diff

---Past this many changed lines, a hunk is replaced whole: every change wakes the buffer's listeners.
local MOST_LINE_EDITS = 500
---One <C-c> is often followed by more.
local RESTORE_ATTEMPTS = 5

---@param text string
---@param encoding string
---@return boolean
local function fits(text, encoding)
  local bytes = vim.iconv(text, "utf-8", encoding)
  return bytes ~= nil and vim.iconv(bytes, encoding, "utf-8") == text
end

---Neovim finds out only while writing, when the old file is already gone.
---@param lines string[]
---@param encoding string
---@param path string
local function check_encoding(lines, encoding, path)
  if encoding == "" or encoding:find("^utf") or encoding:find("^ucs%-4") then
    return
  end
  for number, line in ipairs(lines) do
    if line:find("[\128-\255]") and not fits(line, encoding) then
      local message = "Cannot write %s: line %d has a character that its encoding, %s, cannot hold"
      error(message:format(path, number, encoding), 0)
    end
  end
end

---@class reprise.files.Format
---@field fileformat string
---@field endofline boolean

---@param buf integer
---@return reprise.files.Format
function M.format(buf)
  return { fileformat = vim.bo[buf].fileformat, endofline = vim.bo[buf].endofline }
end

---@param buf integer
---@param format reprise.files.Format
function M.set_format(buf, format)
  vim.bo[buf].fileformat, vim.bo[buf].endofline = format.fileformat, format.endofline
end

---@param text string
---@return reprise.files.Format
local function format_of(text)
  local all_crlf = text:find("\r\n") and not text:find("^\n") and not text:find("[^\r]\n")
  return { fileformat = all_crlf and "dos" or "unix", endofline = text:sub(-1) == "\n" }
end

---Agents read every file with "\n", and are careless about the last one, so an edit keeps the
---file's format. A write that changes no line can only be about the format.
---@param buf integer
---@param text string
---@return reprise.files.Format
---@return boolean keeps_cr Whether a CR at the end of a line is text.
local function format_for(buf, text)
  local own, wanted, old = M.format(buf), format_of(text), buffers.text(buf)
  local function lines_only(each)
    return (each:gsub("\r\n", "\n"):gsub("\n$", ""))
  end
  if buffers.is_empty(buf) then
    return wanted, wanted.fileformat == "unix"
  elseif lines_only(old) ~= lines_only(text) or (vim.bo[buf].modified and old == text) then
    -- Where line ends are mixed, Neovim shows the CRs as text, and the agent has read them so.
    return own, own.fileformat == "unix" and old:find("\r\n") ~= nil
  elseif own.endofline ~= wanted.endofline and not text:find("\r\n") then
    wanted.fileformat = own.fileformat
  end
  return wanted, wanted.fileformat == "unix"
end

---The lines of `text` for this buffer, which keeps its BOM. Raises if it cannot hold the text.
---@param buf integer
---@param path string
---@param text string
---@return string[] lines
---@return reprise.files.Format
function M.prepare(buf, path, text)
  if vim.bo[buf].bomb then
    text = text:gsub("^\239\187\191", "")
  end
  local format, keeps_cr = format_for(buf, text)
  if not keeps_cr then
    text = text:gsub("\r\n", "\n")
  end
  local lines = vim.split(text, "\n", { plain = true })
  if lines[#lines] == "" then
    table.remove(lines)
  end
  check_encoding(lines, vim.bo[buf].fileencoding, path)
  return lines, format
end

---@param buf integer
function M.end_undo_step(buf)
  vim.api.nvim_buf_call(buf, function()
    vim.cmd("let &l:undolevels = &l:undolevels") -- :help undo-close-block
  end)
end

---@param byte? integer
---@return boolean
local function continues_character(byte)
  return byte ~= nil and byte >= 0x80 and byte < 0xC0
end

---@param buf integer
---@param row integer
---@param old string
---@param new string
local function edit_line(buf, row, old, new)
  local shortest, head, tail = math.min(#old, #new), 0, 0
  while head < shortest and old:byte(head + 1) == new:byte(head + 1) do
    head = head + 1
  end
  while head > 0 and continues_character(old:byte(head + 1)) do
    head = head - 1
  end
  while tail < shortest - head and old:byte(#old - tail) == new:byte(#new - tail) do
    tail = tail + 1
  end
  while tail > 0 and continues_character(old:byte(#old - tail + 1)) do
    tail = tail - 1
  end
  local marks = vim.list_extend(vim.fn.getmarklist(buf), vim.fn.getmarklist())
  vim.api.nvim_buf_set_text(buf, row, head, row, #old - tail, { new:sub(head + 1, #new - tail) })
  for _, mark in ipairs(marks) do -- Neovim 0.11 drops the marks of an edited line
    if mark.pos[1] == buf and mark.pos[2] == row + 1 and mark.mark:find("^'%a") then
      vim.fn.setpos(mark.mark, mark.pos)
    end
  end
end

---Make the buffer hold `new`, touching only what differs, so that cursors and marks stay.
---@param buf integer
---@param new string[]
function M.replace(buf, new)
  if #new == 0 or buffers.is_empty(buf) then
    return vim.api.nvim_buf_set_lines(buf, 0, -1, false, new)
  end
  local old = vim.api.nvim_buf_get_lines(buf, 0, -1, false)
  local hunks = diff(table.concat(old, "\n") .. "\n", table.concat(new, "\n") .. "\n", {
    result_type = "indices",
  }) --[[@as integer[][] ]]
  local edits_left = MOST_LINE_EDITS
  for index = #hunks, 1, -1 do
    local old_start, old_count, new_start, new_count = unpack(hunks[index])
    local row = old_count == 0 and old_start or old_start - 1
    local paired = math.min(old_count, new_count, edits_left)
    edits_left = edits_left - paired
    if old_count > paired or new_count > paired then
      local rest = vim.list_slice(new, new_start + paired, new_start + new_count - 1)
      vim.api.nvim_buf_set_lines(buf, row + paired, row + old_count, true, rest)
    end
    for offset = 0, paired - 1 do
      edit_line(buf, row + offset, old[row + offset + 1], new[new_start + offset])
    end
  end
end

---@param buf integer
---@return fun() restore Takes back one undo step, and leaves the buffer as it is now.
function M.restorer(buf)
  local lines = buffers.is_empty(buf) and {} or vim.api.nvim_buf_get_lines(buf, 0, -1, false)
  local text, tick = buffers.text(buf), vim.api.nvim_buf_get_changedtick(buf)
  local format, modified = M.format(buf), vim.bo[buf].modified
  local function finish()
    M.set_format(buf, format)
    if buffers.text(buf) ~= text then -- undo is switched off, or was interrupted
      M.replace(buf, lines)
    end
    vim.bo[buf].modified = modified
  end
  return function()
    if vim.api.nvim_buf_get_changedtick(buf) ~= tick then
      pcall(buffers.command, buf, "undo!")
    end
    for _ = 1, RESTORE_ATTEMPTS do
      if pcall(finish) then
        return
      end
    end
  end
end

return M
