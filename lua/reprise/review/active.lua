-- The review that is open. It leaves the user's buffers with the keys and options that they had.
local Pair = require("reprise.review.pair")
local Review = require("reprise.review.review")
local actions = require("reprise.review.actions")
local file_buffers = require("reprise.files.buffers")
local keys = require("reprise.ui.keys")
local marks = require("reprise.review.marks")
local review_keys = require("reprise.review.keys")
local undo = require("reprise.review.undo")

local M = {}

local GROUP = "reprise.review"

---@class reprise.review.Active
---@field review reprise.review.Review
---@field handlers reprise.Handlers
---@field loaded table<integer, true> Buffers that only the review has wanted so far.
---@field loan? reprise.review.Loan
---@field stop_keys? fun()

---@type reprise.review.Active?
local active

---Mappings belong to a buffer, not a window, so the real one has ours only while we have the focus.
---Plugins such as gitsigns map `]c` some time after a buffer has loaded: theirs wait, too.
---@param own reprise.review.Active
---@param wanted boolean
local function lend_keys(own, wanted)
  local pair, loan, buf = own.review.pair, own.loan, vim.api.nvim_get_current_buf()
  wanted = wanted
    and vim.api.nvim_get_current_win() == own.review.windows.after
    and pair ~= nil
    and pair.real
    and pair.after == buf
  if loan and not (wanted and loan.buf == buf and loan.is_whole()) then
    own.loan = nil
    loan.give_back()
  end
  own.loan = own.loan or wanted and review_keys.lend(buf, own.handlers) or nil
end

---@param own reprise.review.Active
local function release(own)
  lend_keys(own, false)
  own.review.layout:release()
  if own.review.pair then
    marks.clear(own.review.pair.front)
  end
end

---@param own reprise.review.Active
local function unload_unused(own)
  local inline = package.loaded["reprise.inline"] and require("reprise.inline")
  for buf in pairs(own.loaded) do
    if not vim.api.nvim_buf_is_loaded(buf) or vim.bo[buf].buflisted then
      own.loaded[buf] = nil
    elseif
      vim.bo[buf].modified
      or (own.review.closed and vim.fn.win_findbuf(buf)[1])
      or (inline and inline.runs_in(buf))
    then
      own.loaded[buf], vim.bo[buf].buflisted = nil, true
    elseif not vim.fn.win_findbuf(buf)[1] then
      own.loaded[buf] = nil
      vim.api.nvim_buf_delete(buf, { unload = true })
    end
  end
end

---@param own reprise.review.Active
---@param old? string
local function display(own, old)
  local review = own.review
  local previous = review.pair
  release(own)
  local pair = Pair.open(review.root, review.files[review.index], old, function(path)
    local name = vim.fn.fnamemodify(path, ":."):gsub("^~", "./~")
    local buf = file_buffers.find(path) or vim.fn.bufadd(name)
    own.loaded[buf] = own.loaded[buf] or not vim.api.nvim_buf_is_loaded(buf) or nil
    file_buffers.load(buf)
    return buf
  end)
  review.pair = pair
  review.layout:show(pair)
  for _, buf in ipairs({ pair.before, not pair.real and pair.after or nil }) do
    keys.map(buf, "review", own.handlers)
  end
  if previous then
    previous:close()
  end
  unload_unused(own)
  lend_keys(own, true)
end

---@return reprise.review.Review?
function M.review()
  return active and active.review
end

function M.close()
  local own = active
  if not own then
    return
  end
  local review = own.review
  active, undo.on_done, review.closed = nil, nil, true
  vim.api.nvim_del_augroup_by_name(GROUP)
  own.stop_keys()
  release(own)
  review.layout:close()
  if review.pair then
    review.pair:close()
  end
  unload_unused(own)
end

---@param own reprise.review.Active
local function watch(own)
  local review, group = own.review, vim.api.nvim_create_augroup(GROUP, {})
  local function on(events, callback, buf)
    local pattern = buf and ("<buffer=%d>"):format(buf)
    vim.api.nvim_create_autocmd(events, { group = group, pattern = pattern, callback = callback })
  end
  local function later(callback)
    return vim.schedule_wrap(function()
      file_buffers.outside_cmdwin(function()
        local _ = active == own and callback()
      end)
    end)
  end
  local function is_ours(win)
    return vim.list_contains(vim.tbl_values(review.windows), win)
  end
  own.stop_keys = review_keys.outlast_timeout(group, function()
    return is_ours(vim.api.nvim_get_current_win()) and (own.loan ~= nil or vim.b.reprise == true)
  end)
  on({ "WinEnter", "BufEnter", "WinLeave" }, function(event)
    lend_keys(own, event.event ~= "WinLeave")
  end)
  on("SafeState", function()
    if not review.closed and vim.fn.mode() == "n" and vim.fn.getcmdwintype() == "" then
      lend_keys(own, true)
      review.layout:tend()
    end
  end)
  on({ "TextChanged", "TextChangedI", "BufWritePost" }, function(event)
    local buf = event.buf
    if event.event == "BufWritePost" or vim.bo[buf].modified then
      review.wandered = review.wandered or (review.pair and review.pair.front == buf)
      if own.loaded[buf] then -- Its undo history is the user's now.
        own.loaded[buf], vim.bo[buf].buflisted = nil, true
      end
    end
  end)
  on("BufWinLeave", function(event)
    if review.pair and event.buf == review.pair.front then
      release(own)
    end
  end)
  on("WinClosed", function(event)
    if is_ours(tonumber(event.match)) then
      release(own)
      review.closed = true
      later(M.close)()
    end
  end)
  on(
    { "TextChanged", "InsertLeave", "BufWritePost", "FileChangedShellPost", "VimResized" },
    later(function()
      local _ = not review.closed and review:draw()
    end)
  )
  if review.windows.list then
    local list = vim.api.nvim_win_get_buf(review.windows.list)
    on("BufUnload", function() -- as by `:edit`
      review.closed = true
      later(M.close)()
    end, list)
    on("CursorMoved", function()
      if vim.fn.line(".") ~= review.index then
        review:show(vim.fn.line("."))
      end
    end, list)
  end
end

---@param session reprise.Session
---@param listing reprise.review.Listing
---@param inline boolean In the user's window, or else in a tab page.
---@param path? string The file to start on.
---@param place? reprise.review.Place
function M.open(session, listing, inline, path, place)
  M.close()
  local review = Review.new(session, listing)
  local own = { review = review, loaded = {} }
  own.handlers = actions.of(review, M.close, function()
    local line = review:shown() and vim.api.nvim_win_get_cursor(review.windows.after)[1]
    M.open(session, listing, not inline, review.files[review.index].path, line)
    assert(active).review.wandered = review.wandered
  end)
  function review.display(old)
    display(own, old)
  end
  local layout = inline and require("reprise.review.inline") or require("reprise.review.tab")
  review.layout = layout.open(review, own.handlers)
  review.index = review:start(path)
  review.began, active = review.index, own
  review:draw()
  watch(own)
  function undo.on_done(name, restored)
    review:refresh(name, restored)
  end
  review:show(review.index, place)
end

return M
