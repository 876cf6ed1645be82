-- What the keys do with the text under the cursor: follow it, open it, unfold it.
local Document = require("reprise.render.document")
local code = require("reprise.panel.code")
local host = require("reprise.host")
local notify = require("reprise.notify")
local references = require("reprise.panel.references")
local transcript = require("reprise.panel.transcript")
local yanking = require("reprise.panel.yanking")

local M = {}

local KEPT_IMAGE = "image:"

---@param session reprise.Session
---@param nearest? boolean Else the next one in the line, or the last.
---@return string? address, integer image How many of the block's images come before it.
local function link_at_cursor(session, nearest)
  local block, _, document, row = transcript.under_cursor(session)
  local column, found, images, before = vim.fn.col(".") - 1, nil, 0, 0
  row = row - document:row_of(block)
  for _, link in ipairs(block.links or {}) do
    if link[1] == row and (nearest or (link[2] <= column and column < link[3])) then
      found, before = link[4], images
      if column < link[3] then
        break
      end
    end
    images = images + (link[4] == KEPT_IMAGE and 1 or 0)
  end
  return found, before
end

---@param address string
local function open_outside(address)
  local _, failure = vim.ui.open(address)
  if failure then
    return notify.error(("cannot open %s: %s"):format(address, failure))
  end
  notify.info("opened " .. address) -- the screen showed only its label
end

---@param address string A `data:` one.
local function open_image(address)
  local kind, data = address:match("^data:image/(%w+)[^,]*;base64,(.*)")
  local decoded, bytes = pcall(vim.base64.decode, ((data or ""):gsub("%s", "")))
  if not (kind and decoded) then
    return notify.error("this is no image that can be read")
  end
  local known = vim.list_contains({ "png", "jpeg", "gif", "webp", "svg", "bmp", "avif" }, kind)
  local path = vim.fn.tempname() .. "." .. (known and kind or "png")
  local file = assert(io.open(path, "wb"))
  file:write(bytes)
  file:close()
  open_outside(path)
end

---@param session reprise.Session
---@param address string
---@param image? integer
---@param outside? boolean A file goes to the system's program for it.
local function follow(session, address, image, outside)
  if address == KEPT_IMAGE then
    local key = transcript.under_cursor(session).key
    host.ask.image({ id = session.id, key = key, index = image or 0 }, open_image)
  elseif vim.startswith(address, "data:") then
    open_image(address)
  elseif address:find("^https?://") or address:find("^mailto:") then
    open_outside(address)
  elseif address:find("^%a[%w+.-]*://") and not references.is_local(address) then
    notify.warn("only web addresses and files are opened, not " .. address)
  else
    local place = references.parse(address)
    code.jump(session, place, (outside or references.is_image(place)) and open_outside or nil)
  end
end

---@param session reprise.Session
---@param outside? boolean
local function follow_nearest(session, outside)
  local block, target = transcript.under_cursor(session)
  local address, image = link_at_cursor(session)
  local line, column = vim.api.nvim_get_current_line(), vim.fn.col(".")
  local zone =
    Document.zone_at(block, vim.fn.line(".") - 1 - session.transcript.document:row_of(block))
  local written = references.at(line, column)
  local is_output = zone and zone.style == "output"
  if not address and target.path and not (is_output and written) then
    return code.jump(session, target)
  elseif not address and not written then
    address, image = link_at_cursor(session, true)
  end
  if address and written and vim.startswith(written, address .. ":") then
    address = written -- "a.py, line 6"
  end
  local quoted = not address and yanking.inline_code(session)
  if quoted and code.exists(session, assert(references.parse(quoted).path)) then
    address = quoted -- a name with spaces
  end
  address = address or written or vim.fn.expand("<cfile>")
  if address ~= "" then
    follow(session, address, image, outside)
  end
end

---@param session reprise.Session
function M.jump(session)
  follow_nearest(session)
end

---@param session reprise.Session
function M.browse(session)
  follow_nearest(session, true)
end

---Follows the link under the cursor, or else folds or unfolds what is there.
---@param session reprise.Session
function M.open(session)
  local block, target, document = transcript.under_cursor(session)
  local address, image = link_at_cursor(session)
  local head = block.head and document:row_of(block) + block.head + 1
  if vim.fn.foldclosed(".") > 0 then
    vim.cmd("normal! zo")
  elseif address then
    follow(session, address, image)
  elseif target.fold then
    host.ask.toggle_run({ id = session.id, key = block.key })
  elseif target.path and (block.kind == "changes" or block.kind == "footer") then
    code.jump(session, target)
  elseif vim.fn.foldlevel(".") > 0 then
    vim.cmd("normal! zc")
  elseif head and block.kind ~= "prompt" and not link_at_cursor(session, true) then
    if vim.fn.line(".") > head then -- the rest may be about to go
      vim.fn.cursor(head, 1)
    end
    host.ask.toggle({ id = session.id, key = block.key })
  else
    address, image = link_at_cursor(session, true)
    return address and follow(session, address, image)
  end
end

return M
