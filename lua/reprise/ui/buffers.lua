-- What all of our buffers and floats have in common.
require("reprise.ui.highlights")

local M = {}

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
}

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

---The first time that a buffer is shown: our options, then its filetype, so that the user's win.
---From then on Neovim remembers the window options along with the buffer.
---@param win integer
---@param filetype string
---@param options? table<string, any>
function M.dress(win, filetype, options)
  local buf = vim.api.nvim_win_get_buf(win)
  if vim.bo[buf].filetype ~= "" then
    return
  end
  for name, value in pairs(vim.tbl_extend("force", WINDOW_OPTIONS, options or {})) do
    vim.api.nvim_set_option_value(name, value, { win = win, scope = "local" })
  end
  vim.api.nvim_win_call(win, function()
    vim.bo[buf].filetype = filetype
  end)
end

---@param win integer
---@param statusline string
---@return string? statusline None for a float, nor where the user's one serves all windows.
function M.own_statusline(win, statusline)
  return vim.o.laststatus < 3 and vim.fn.win_gettype(win) == "" and statusline or nil
end

---@param buf integer
---@param lines string[]
function M.fill(buf, lines)
  vim.bo[buf].modifiable = true
  vim.api.nvim_buf_set_lines(buf, 0, -1, false, lines)
  vim.bo[buf].modifiable = false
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
    buffer = buf,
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
