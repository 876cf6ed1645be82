-- What all of our buffers and floats have in common.
local text = require("reprise.text")
require("reprise.ui.highlights")

local M = {}

local namespace = vim.api.nvim_create_namespace("reprise.buffers")

local WINDOW_OPTIONS = {
  number = false,
  relativenumber = false,
  signcolumn = "no",
  foldcolumn = "0",
  statuscolumn = "",
  colorcolumn = "",
  cursorline = false,
  cursorcolumn = false,
  foldmethod = "manual",
  list = false,
  spell = false,
  wrap = true,
  linebreak = true,
  breakindent = true,
  breakindentopt = "list:-1",
  smoothscroll = true,
  scrollbind = false,
  cursorbind = false,
  diff = false,
  fillchars = "eob: ",
  winbar = "",
  winhighlight = "WinBar:RepriseBar,WinBarNC:RepriseBar",
}

---What tab labels and statuslines call the buffer. plugin/reprise.lua knows the prefix too.
---@param buf integer
---@param label string
function M.name(buf, label)
  if vim.b[buf].reprise_label == label then
    return
  end
  -- After a slash, they would show only the rest.
  local wanted = "Reprise: " .. text.one_line(label):gsub("/", "∕")
  local others, old = {}, vim.api.nvim_buf_get_name(buf)
  for _, other in ipairs(vim.api.nvim_list_bufs()) do
    others[vim.fs.basename(vim.api.nvim_buf_get_name(other))] = other ~= buf
  end
  local name, number = wanted, 1
  while others[name] do
    number = number + 1
    name = ("%s (%d)"):format(wanted, number)
  end
  -- Where Neovim refuses, the old name will do for now.
  if pcall(vim.api.nvim_buf_set_name, buf, name) then
    vim.b[buf].reprise_label = label
    for _, other in ipairs(vim.api.nvim_list_bufs()) do
      if other ~= buf and old ~= "" and vim.api.nvim_buf_get_name(other) == old then
        pcall(M.wipe, other) -- Neovim keeps the old name as a buffer
      end
    end
  end
end

---@param name? string
---@param editable? boolean
---@return integer buf Unlisted, with no swap file and no modelines.
function M.create(name, editable)
  local buf = vim.api.nvim_create_buf(false, true)
  vim.bo[buf].modeline, vim.b[buf].reprise = false, true
  if not editable then
    vim.bo[buf].undolevels, vim.bo[buf].modifiable = -1, false
  end
  if name then
    vim.api.nvim_buf_set_name(buf, ("reprise://%d/%s"):format(buf, name))
  end
  return buf
end

---@param win integer
---@return boolean
local function is_dressed(win)
  return vim.wo[win].winhighlight:find("RepriseBar", 1, true) ~= nil
end

---Neovim remembers a window's options only once it has left the buffer, which a second cannot wait for.
---@param win integer
---@param options table<string, any>
local function dress_like_another(win, options)
  local other = vim.iter(vim.fn.win_findbuf(vim.api.nvim_win_get_buf(win))):find(is_dressed)
  for name in pairs(other and vim.tbl_extend("keep", options, WINDOW_OPTIONS) or {}) do
    local value = vim.api.nvim_get_option_value(name, { win = other, scope = "local" })
    vim.api.nvim_set_option_value(name, value, { win = win, scope = "local" })
  end
end

---The first time that a buffer is shown: our options, then its filetype, so that the user's win.
---From then on Neovim remembers the window options along with the buffer.
---@param win integer
---@param filetype string
---@param options? table<string, any>
function M.dress(win, filetype, options)
  local buf = vim.api.nvim_win_get_buf(win)
  if vim.bo[buf].filetype ~= "" then
    if not is_dressed(win) then
      dress_like_another(win, options or {})
    end
    return
  end
  options = vim.tbl_extend("force", WINDOW_OPTIONS, options or {})
  if vim.o.laststatus == 3 or vim.fn.win_gettype(win) ~= "" then
    options.statusline = nil -- the user's one serves all windows, and a float needs none
  end
  for name, value in pairs(options) do
    vim.api.nvim_set_option_value(name, value, { win = win, scope = "local" })
  end
  vim.api.nvim_win_call(win, function()
    vim.bo[buf].filetype = filetype
  end)
end

---@param buf integer
---@param lines string[]
---@param at? integer Replaces only as many lines, starting with this one, from 1.
function M.fill(buf, lines, at)
  vim.bo[buf].modifiable = true
  vim.api.nvim_buf_set_lines(buf, (at or 1) - 1, at and at + #lines - 1 or -1, false, lines)
  vim.bo[buf].modifiable = false
end

---Like `fill`, with highlights.
---@param buf integer
---@param rows reprise.Chunk[][]
---@param at? integer
function M.draw(buf, rows, at)
  local lines, highlights, top = {}, {}, (at or 1) - 1
  for index, chunks in ipairs(rows) do
    lines[index], highlights[index] = text.join(chunks)
  end
  vim.api.nvim_buf_clear_namespace(buf, namespace, top, at and top + #rows or -1)
  M.fill(buf, lines, at)
  for index, spans in ipairs(highlights) do
    for _, span in ipairs(spans) do
      local mark = { end_col = span[1][2], hl_group = span[2] }
      vim.api.nvim_buf_set_extmark(buf, namespace, top + index - 1, span[1][1], mark)
    end
  end
end

---@param buf? integer
function M.wipe(buf)
  if buf and vim.api.nvim_buf_is_valid(buf) then
    vim.api.nvim_buf_delete(buf, { force = true })
  end
end

---@param buf integer
---@param callback fun() Runs while the buffer still has its lines, but not when Neovim quits.
function M.on_unload(buf, callback)
  vim.api.nvim_create_autocmd("BufUnload", {
    pattern = ("<buffer=%d>"):format(buf),
    once = true,
    callback = function()
      if vim.v.exiting == vim.NIL then
        callback()
      end
    end,
  })
end

---Insert mode ends only after the caller has gone to another window, and would then move that
---window's cursor one to the left.
function M.stop_insert()
  if vim.fn.mode() ~= "i" then
    return
  end
  local typed_in, cursor = vim.api.nvim_get_current_win(), nil
  vim.api.nvim_create_autocmd({ "InsertLeavePre", "InsertLeave" }, {
    group = vim.api.nvim_create_augroup("reprise.stop_insert", {}),
    callback = function(event)
      if event.event == "InsertLeavePre" then
        cursor = vim.api.nvim_win_get_cursor(0)
        return false
      elseif cursor and vim.api.nvim_get_current_win() ~= typed_in then
        vim.api.nvim_win_set_cursor(0, cursor)
      end
      return true
    end,
  })
  vim.cmd.stopinsert()
end

---@return string? border Nothing, where 'winborder' is to decide. Titles need at least a blank one.
function M.border()
  return ({ [""] = "rounded", none = "solid" })[vim.o.winborder]
end

---@return integer columns, integer lines What a float can cover.
function M.screen()
  return vim.o.columns, vim.o.lines - vim.o.cmdheight - (vim.o.laststatus > 0 and 1 or 0)
end

return M
