-- Where requests are drawn, and how much of each a window shows or has shown. A *row* is one of the
-- screen, counted from the request's first: a command can wrap over more than a window holds.
local Document = require("reprise.render.document")

local M = {}

---@class reprise.DrawnRequest
---@field id integer
---@field first integer Its first line, from 1.
---@field last integer The line of its last option.
---@field options integer How many it has.
---@field asks integer Its last line above the options.
---@field repeated? integer The line that repeats how it starts.
---@field vital? { first: integer, last: integer } The lines to read before it is allowed.

---@class reprise.Reading
---@field of table The text and the window's size. Other ones mean other rows.
---@field rows table<integer, true>
---@field grew_at number In milliseconds of `hrtime`.

---@type table<integer, table<string, reprise.Reading>> By window, then by buffer and request.
local readings = {}

---Its command, else all of it. A long plan or diff is known by its start, or the line that sums it up.
---@param document reprise.Document
---@param request reprise.DrawnRequest
---@return { first: integer, last: integer }?
local function vital_lines(document, request)
  local footer = document.blocks[document.last]
  local above = document:row_of(footer) + 1
  for _, zone in ipairs(footer.zones or {}) do
    local line = above + zone[1]
    if zone[2].style == "command" and request.first <= line and line <= request.last then
      return { first = line, last = above + select(3, Document.zone_at(footer, zone[1])) }
    end
  end
  return not request.repeated and { first = request.first, last = request.asks } or nil
end

---@param document reprise.Document
---@return reprise.DrawnRequest[] requests The oldest is drawn last.
function M.requests(document)
  local footer, found = document.blocks[document.last], {}
  for _, target in ipairs(footer.targets or {}) do
    local id, line = target[2].question, document:row_of(footer) + target[1] + 1
    if id then
      if not (found[1] and found[#found].id == id) then
        found[#found + 1] = { id = id, first = line, asks = line, options = 0 }
      end
      local request = found[#found]
      request.asks = target[2].choice == 0 and line - 1 or request.asks
      request.options = math.max(request.options, (target[2].choice or -1) + 1)
      request.last, request.repeated = line, target[2].repeats and line or request.repeated
    end
  end
  for _, request in ipairs(found) do
    request.vital = vital_lines(document, request)
  end
  return found
end

---@param win integer
---@param from integer
---@param to integer
---@param column? integer
---@return integer rows From the start of one line to that screen column of the other.
local function rows_between(win, from, to, column)
  local range = { start_row = from - 1, start_vcol = 0, end_row = to - 1, end_vcol = column or 0 }
  return vim.api.nvim_win_text_height(win, range).all
end

---@param win integer
---@param request reprise.DrawnRequest
---@return integer first, integer last The rows of its vital lines.
local function vital_rows(win, request)
  local vital = assert(request.vital)
  return rows_between(win, request.first, vital.first),
    rows_between(win, request.first, vital.last + 1) - 1
end

---@param win integer
---@param request reprise.DrawnRequest
---@return integer first, integer last The vital rows that it shows, if `first <= last`.
local function rows_shown(win, request)
  local vital, top = assert(request.vital), vim.fn.line("w0", win)
  if top > vital.last or vim.fn.line("w$", win) + 1 < vital.first then
    return 1, 0
  end
  local view, info = vim.api.nvim_win_call(win, vim.fn.winsaveview), vim.fn.getwininfo(win)[1]
  for line = vital.first, vim.wo[win].wrap and 0 or vital.last do
    local width = vim.fn.strdisplaywidth(vim.fn.getbufoneline(info.bufnr, line))
    if view.leftcol > 0 or width > info.width - info.textoff then
      return 1, 0
    end
  end
  local from = top >= request.first and rows_between(win, request.first, top, view.skipcol)
    or rows_between(win, top, top, view.skipcol) - rows_between(win, top, request.first)
  local first, last = vital_rows(win, request)
  return math.max(first, from), math.min(last, from + vim.fn.winheight(win) - 1)
end

---Whether the window shows how the request starts, the line that repeats it, or its command.
---@param win integer
---@param request reprise.DrawnRequest
---@return boolean
function M.shows(win, request)
  local top, bottom = vim.fn.line("w0", win), vim.fn.line("w$", win)
  if vim.api.nvim_win_call(win, vim.fn.winsaveview).skipcol > 0 then
    top = top + 1 -- the start of that line is cut off
  end
  if request.vital then
    local first, last = rows_shown(win, request)
    if first <= last then
      return true
    end
  end
  if top <= request.first then
    return top == request.first or bottom >= math.min(request.first + 1, request.last)
  end
  return request.repeated ~= nil and top <= request.repeated and request.repeated <= bottom
end

---Notes which of the vital rows the window shows now.
---@param win integer
---@param request reprise.DrawnRequest
---@return integer? row The first that it has never shown.
---@return number since When it last showed one for the first time.
function M.unread(win, request)
  if not request.vital then
    return nil, 0
  end
  local buf = vim.api.nvim_win_get_buf(win)
  local of = vim.api.nvim_buf_get_lines(buf, request.first - 1, request.vital.last, false)
  vim.list_extend(of, { vim.fn.winwidth(win), vim.fn.winheight(win), vim.wo[win].wrap })
  readings[win] = readings[win] or {}
  local key = buf .. ":" .. request.id
  if not (readings[win][key] and vim.deep_equal(readings[win][key].of, of)) then
    readings[win][key] = { of = of, rows = {}, grew_at = 0 }
  end
  local reading, from, to = readings[win][key], rows_shown(win, request)
  for row = from, to do
    reading.grew_at = reading.rows[row] and reading.grew_at or vim.uv.hrtime() / 1e6
    reading.rows[row] = true
  end
  local first, last = vital_rows(win, request)
  for row = first, last do
    if not reading.rows[row] then
      return row, reading.grew_at
    end
  end
  return nil, reading.grew_at
end

---@param win integer
---@param request reprise.DrawnRequest
---@param row? integer One that has to be shown. By default, the first.
function M.scroll_to(win, request, row)
  local height = vim.fn.winheight(win)
  -- One row is shown twice, since Neovim covers the end of a cut line with "@@@".
  local down = row and row >= height and row - math.min(1, height - 1) or 0
  vim.api.nvim_win_call(win, function()
    if row then
      vim.cmd("setlocal wrap smoothscroll")
    end
    local start = { lnum = request.first, col = 0, curswant = 0, topline = request.first }
    vim.fn.winrestview(vim.tbl_extend("error", start, { skipcol = 0, leftcol = 0 }))
    if down > 0 then
      vim.cmd("noautocmd normal! " .. down .. vim.keycode("<C-e>"))
    end
  end)
end

vim.api.nvim_create_autocmd("WinClosed", {
  group = vim.api.nvim_create_augroup("reprise.sight", {}),
  callback = function(event)
    readings[tonumber(event.match) or 0] = nil
  end,
})

return M
