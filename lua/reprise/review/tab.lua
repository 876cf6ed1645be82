-- The review's tab page. It leaves the user's buffers with the keys and options that they had.
local Pair = require("reprise.review.pair")
local Review = require("reprise.review.review")
local actions = require("reprise.review.actions")
local buffers = require("reprise.ui.buffers")
local file_buffers = require("reprise.files.buffers")
local keys = require("reprise.ui.keys")
local list = require("reprise.review.list")
local undo = require("reprise.review.undo")

local M = {}

local GROUP = "reprise.review"

---@class reprise.review.Tab
---@field review reprise.review.Review
---@field origin integer The window to go back to.
---@field handlers reprise.Handlers
---@field loaded table<integer, true> Buffers that only the review has wanted so far.
---@field give_back? fun()

---@type reprise.review.Tab?
local tab

---@param win integer
---@param command string
local function run_in(win, command)
  if vim.api.nvim_win_is_valid(win) then
    vim.api.nvim_win_call(win, function()
      vim.cmd(command)
    end)
  end
end

---Mappings belong to a buffer, not a window, so the real one has ours only while we have the focus.
---@param own reprise.review.Tab
---@param wanted boolean
local function lend_keys(own, wanted)
  if own.give_back then
    own.give_back()
  end
  local pair = own.review.pair
  wanted = wanted and vim.api.nvim_get_current_win() == own.review.windows.after
  local buf = wanted and pair and pair.real and pair.after
  own.give_back = buf == vim.api.nvim_get_current_buf()
      and keys.borrow(buf --[[@as integer]], "review", own.handlers)
    or nil
end

---Neovim remembers a window's options with the buffer that leaves it, so diff mode ends first.
---@param own reprise.review.Tab
local function release(own)
  local review = own.review
  lend_keys(own, false)
  run_in(review.windows.after, "diffoff!")
  if review.pair then
    list.clear_signs(review.pair)
  end
end

---@param own reprise.review.Tab
local function unload_unused(own)
  for buf in pairs(own.loaded) do
    if not vim.api.nvim_buf_is_loaded(buf) or vim.bo[buf].buflisted then
      own.loaded[buf] = nil
    elseif vim.bo[buf].modified or (own.review.closed and vim.fn.win_findbuf(buf)[1]) then
      own.loaded[buf], vim.bo[buf].buflisted = nil, true
    elseif not vim.fn.win_findbuf(buf)[1] then
      own.loaded[buf] = nil
      vim.api.nvim_buf_delete(buf, { unload = true })
    end
  end
end

---@param own reprise.review.Tab
---@param old? string
local function display(own, old)
  local review = own.review
  local previous, windows = review.pair, review.windows
  release(own)
  local pair = Pair.open(review.root, review.files[review.index], old, function(path)
    local name = vim.fn.fnamemodify(path, ":."):gsub("^~", "./~")
    local buf = file_buffers.find(path) or vim.fn.bufadd(name)
    own.loaded[buf] = own.loaded[buf] or not vim.api.nvim_buf_is_loaded(buf) or nil
    file_buffers.load(buf)
    return buf
  end)
  review.pair = pair
  for win, buf in pairs({ [windows.before] = pair.before, [windows.after] = pair.after }) do
    run_in(win, "keepalt keepjumps hide buffer " .. buf)
    run_in(win, "diffthis")
    if buf == pair.before or not pair.real then
      keys.map(buf, "review", own.handlers)
    end
  end
  if previous then
    previous:close()
  end
  unload_unused(own)
  lend_keys(own, true)
end

function M.close()
  local own = tab
  if not own then
    return
  end
  local review = own.review
  tab, undo.on_done, review.closed = nil, nil, true
  vim.api.nvim_del_augroup_by_name(GROUP)
  release(own)
  local windows, current = vim.tbl_values(review.windows), vim.api.nvim_get_current_win()
  for _, win in ipairs(windows) do
    pcall(vim.api.nvim_win_hide, win) -- It may be gone, or the last one.
  end
  if vim.list_contains(windows, current) and vim.api.nvim_win_is_valid(own.origin) then
    vim.api.nvim_set_current_win(own.origin)
  end
  buffers.wipe(review.list)
  if review.pair then
    review.pair:close()
  end
  unload_unused(own)
end

---@param own reprise.review.Tab
local function watch(own)
  local review, group = own.review, vim.api.nvim_create_augroup(GROUP, {})
  local function on(events, callback, buf)
    vim.api.nvim_create_autocmd(events, { group = group, buffer = buf, callback = callback })
  end
  local function later(callback)
    return vim.schedule_wrap(function()
      file_buffers.outside_cmdwin(function()
        local _ = tab == own and callback()
      end)
    end)
  end
  on({ "WinEnter", "BufEnter", "WinLeave" }, function(event)
    lend_keys(own, event.event ~= "WinLeave")
  end)
  on("BufWinLeave", function(event)
    if review.pair and event.buf == review.pair.after then
      release(own)
    end
  end)
  on("WinClosed", function(event)
    if vim.list_contains(vim.tbl_values(review.windows), tonumber(event.match)) then
      release(own)
      review.closed = true
      later(M.close)()
    end
  end)
  on("BufUnload", function() -- as by `:edit`
    review.closed = true
    later(M.close)()
  end, review.list)
  on("CursorMoved", function()
    if vim.fn.line(".") ~= review.index then
      review:show(vim.fn.line("."))
    end
  end, review.list)
  on(
    { "TextChanged", "InsertLeave", "BufWritePost", "FileChangedShellPost", "VimResized" },
    later(function()
      local _ = not review.closed and review:draw()
    end)
  )
end

---@param session reprise.Session
---@param listing reprise.review.Listing
---@param path? string The file to start on.
function M.open(session, listing, path)
  M.close()
  local review = setmetatable(listing, Review) --[[@as reprise.review.Review]]
  local own = { review = review, origin = vim.api.nvim_get_current_win(), loaded = {} }
  own.handlers = actions.of(review, M.close)
  review.session, review.list, review.index = session, buffers.create("review"), 1
  function review.display(old)
    display(own, old)
  end
  vim.cmd.stopinsert()
  vim.cmd.tabnew()
  vim.bo.bufhidden, vim.bo.buflisted, vim.bo.buftype = "wipe", false, "nofile"
  vim.bo.modifiable = false
  review.windows = {
    after = vim.api.nvim_get_current_win(),
    before = vim.api.nvim_open_win(0, false, { split = "left" }),
    list = vim.api.nvim_open_win(review.list, false, { split = "above", win = -1 }),
  }
  tab = own
  list.draw_files(review.list, review.files)
  keys.map(review.list, "review", own.handlers)
  keys.map(review.list, "review_list", own.handlers)
  buffers.dress(review.windows.list, "reprise-review", {
    cursorline = true,
    wrap = false,
    winfixheight = true,
    winfixbuf = true,
    statusline = " Review",
  })
  local height = math.min(#review.files, math.max(3, math.floor(vim.o.lines / 5)))
  vim.api.nvim_win_set_height(review.windows.list, height + 1)
  review:draw()
  watch(own)
  function undo.on_done(name, restored)
    review:refresh(name, restored)
  end
  for index, file in ipairs(review.files) do
    review.index = file.path == path and index or review.index
  end
  review:show(review.index)
end

return M
