-- Each session's transcript buffer, and where the cursor is in it.
local Document = require("reprise.render.document")
local buffers = require("reprise.ui.buffers")
local hooks = require("reprise.hooks")
local host = require("reprise.host")
local pastes = require("reprise.panel.pastes")
local registry = require("reprise.session.registry")
require("reprise.render.decorations")

local M = {}

local MOST_WRAPPED_BYTES = 50000

---@class reprise.Place
---@field key integer A block.
---@field line integer Within it.
---@field column integer

---@class reprise.Transcript
---@field document reprise.Document
---@field follows boolean Whether the cursor was at the end when the buffer was last hidden.
---@field landing? reprise.Place Where the cursor goes, once that block is drawn.
---@field was_unwrapped? boolean We have switched 'wrap' off before, so it is ours to switch on.
---@field width? integer As the host was last told it.
---@field stale? boolean Patches are useless until the host starts over with a reset.

---@param win integer
---@return boolean
local function is_following(win)
  local last = vim.api.nvim_buf_line_count(vim.api.nvim_win_get_buf(win))
  local busy = win == vim.api.nvim_get_current_win() and vim.fn.mode():find("^[vVsS\22\19]")
  return vim.api.nvim_win_get_cursor(win)[1] == last and not busy
end

---@param win integer
---@param fill boolean After lines have gone, Neovim leaves the room below the last one empty.
local function go_to_end(win, fill)
  local last = vim.api.nvim_buf_line_count(vim.api.nvim_win_get_buf(win))
  vim.api.nvim_win_set_cursor(win, { last, 0 })
  if fill then
    vim.api.nvim_win_call(win, function()
      if vim.fn.line("w0") > 1 and vim.fn.winline() < vim.fn.winheight(0) then
        vim.cmd("noautocmd normal! zb")
      end
    end)
  end
end

---Neovim measures a wrapped line from its start at each redraw: 200 ms for a megabyte. So lines
---are not wrapped while a huge one is within a screen of the cursor.
---@param own reprise.Transcript
---@param win integer
---@param line? integer Where the cursor is about to go.
---@param incoming? integer The length of a line that is about to be added.
local function spare_wrapping(own, win, line, incoming)
  local buf, height = own.document.buf, vim.api.nvim_win_get_height(win)
  local count = vim.api.nvim_buf_line_count(buf)
  line = line or vim.api.nvim_win_get_cursor(win)[1]
  local bytes = vim.api.nvim_buf_get_offset(buf, math.min(count, line + height))
    - vim.api.nvim_buf_get_offset(buf, math.max(0, line - height))
  local heavy = bytes + (incoming or 0) > MOST_WRAPPED_BYTES
  own.was_unwrapped = own.was_unwrapped or (heavy and vim.wo[win].wrap)
  if own.was_unwrapped and vim.wo[win].wrap == heavy then
    vim.api.nvim_set_option_value("wrap", not heavy, { win = win, scope = "local" })
  end
end

---@param session reprise.Session
---@param own reprise.Transcript
local function ask_for_redraw(session, own)
  if not own.stale then
    own.stale = true
    host.ask.redraw({ id = session.id })
  end
end

---Tables are drawn for the narrowest window of this tab page that shows them.
---@param session reprise.Session
---@param again? boolean The host may not know it.
local function tell_width(session, again)
  local own, width = session.transcript, math.huge
  for _, win in ipairs(own and vim.fn.win_findbuf(own.document.buf) or {}) do
    local info = vim.fn.getwininfo(win)[1]
    width = info.tabnr == vim.fn.tabpagenr() and math.min(width, info.width - info.textoff) or width
  end
  if own and width < math.huge and (again or width ~= own.width) then
    own.width = width
    host.ask.resize({ shown = session.id, width = width })
  end
end

---@param session reprise.Session
---@return reprise.Transcript
local function create(session)
  local buf = buffers.create("transcript")
  -- With 'breakindentopt', a line that wraps goes on under its text, not under its mark.
  vim.bo[buf].formatlistpat =
    [=[^\s*\%([▸▾] \)\?\%(\%([-*+?!$·↑○●✓✗–•◦▪☐☑]\|\d\+[.)]\) \|\d\+ [-+ ]\s*\)]=]
  local own = { document = Document.new(buf), follows = true }
  local function on(event, callback)
    vim.api.nvim_create_autocmd(
      event,
      { pattern = ("<buffer=%d>"):format(buf), callback = callback }
    )
  end
  on("BufWinLeave", function()
    own.follows = vim.iter(vim.fn.win_findbuf(buf)):all(is_following)
  end)
  on("CursorMoved", function()
    spare_wrapping(own, vim.api.nvim_get_current_win())
  end)
  on("TextChanged", function()
    if not own.document:is_intact() then
      ask_for_redraw(session, own)
    end
  end)
  buffers.on_unload(buf, function()
    Document.all[buf] = nil
    if session.transcript == own then
      session.transcript, session.lost_transcript = nil, true
    end
  end)
  hooks.buffer_made(session, buf, "transcript")
  return own
end

---@param session reprise.Session
---@return reprise.Transcript
function M.of(session)
  if not session.transcript then
    session.transcript = create(session)
    if session.lost_transcript then
      ask_for_redraw(session, session.transcript)
    end
  end
  return session.transcript
end

---@param session reprise.Session
---@return reprise.Block block, reprise.Target target, reprise.Document document, integer row
function M.under_cursor(session)
  local document, row = M.of(session).document, vim.fn.line(".") - 1
  return document:block_at(row), document:target_at(row), document, row
end

---@param own reprise.Transcript
local function try_landing(own)
  local document, place = own.document, own.landing
  local block = place and document.by_key[place.key]
  local here = vim.fn.bufwinid(document.buf) -- another tab page may show it too
  local win = here > 0 and here or vim.fn.win_findbuf(document.buf)[1]
  if place and block and win and place.line < block.count then
    own.landing = nil
    vim.api.nvim_win_set_cursor(win, { document:row_of(block) + place.line + 1, place.column })
    vim.api.nvim_win_call(win, function()
      vim.cmd("noautocmd normal! zvzz")
    end)
  end
end

---@param session reprise.Session
---@param place reprise.Place
function M.land(session, place)
  M.of(session).landing = place
  try_landing(session.transcript)
end

---@param document reprise.Document
---@param win integer
---@return reprise.Place
local function place_of_cursor(document, win)
  local line, column = unpack(vim.api.nvim_win_get_cursor(win))
  local block = document:block_at(line - 1)
  return { key = block.key, line = line - 1 - document:row_of(block), column = column }
end

---The view follows the stream only in windows whose cursor is on the last line.
---@param session reprise.Session
---@param patch table[]
function M.apply(session, patch)
  local own, resets = M.of(session), patch[1].op == "reset"
  local document, following = own.document, {}
  if not resets and (own.stale or not document:is_intact()) then
    return ask_for_redraw(session, own)
  end
  local lines = vim.api.nvim_buf_line_count(document.buf)
  for _, win in ipairs(vim.fn.win_findbuf(document.buf)) do
    spare_wrapping(own, win, nil, Document.longest_line(patch))
    if is_following(win) then
      table.insert(following, win)
    elseif resets then
      own.landing = own.landing or place_of_cursor(document, win)
      table.insert(following, win)
    end
  end
  own.stale = nil
  document:apply(patch)
  local folded = false
  if resets then
    tell_width(session, true)
  end
  for _, win in ipairs(vim.fn.win_findbuf(document.buf)) do
    folded = pastes.fold(document, win, patch) or folded
    local at_end = vim.list_contains(following, win)
    spare_wrapping(own, win, at_end and vim.api.nvim_buf_line_count(document.buf) or nil)
  end
  for _, win in ipairs(following) do
    go_to_end(win, resets or folded or vim.api.nvim_buf_line_count(document.buf) < lines)
  end
  if own.landing then
    try_landing(own)
  end
end

---Goes to the end, and so follows the stream again.
---@param session reprise.Session
function M.follow(session)
  local own = M.of(session)
  own.follows, own.landing = true, nil
  for _, win in ipairs(vim.fn.win_findbuf(own.document.buf)) do
    go_to_end(win, true)
  end
end

---Call when the buffer has been put in a window.
---@param session reprise.Session
---@param win integer
function M.shown_in(session, win)
  local options = { scrolloff = 0, statusline = " Transcript%=%P " }
  buffers.dress(win, "reprise", vim.tbl_extend("error", options, pastes.OPTIONS))
  local own = M.of(session)
  pastes.fold(own.document, win)
  tell_width(session)
  own.document.shown_at = vim.uv.hrtime() / 1e6
  spare_wrapping(own, win, own.follows and vim.api.nvim_buf_line_count(own.document.buf) or nil)
  if own.follows then
    go_to_end(win, true)
  end
  try_landing(own)
end

---@param session reprise.Session
function M.discard(session)
  local own = session.transcript
  session.transcript = nil
  buffers.wipe(own and own.document.buf)
end

vim.api.nvim_create_autocmd({ "WinResized", "VimResized", "TabEnter" }, {
  group = vim.api.nvim_create_augroup("reprise.transcript", {}),
  callback = function()
    for _, session in pairs(registry.all) do
      tell_width(session)
    end
  end,
})

return M
