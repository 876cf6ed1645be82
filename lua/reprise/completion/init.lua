-- Completion in the prompt, with Neovim's own popup.

local candidates = require("reprise.completion.candidates")

local M = {}

---@return string text before the cursor
local function typed()
  return vim.api.nvim_get_current_line():sub(1, vim.api.nvim_win_get_cursor(0)[2])
end

---Opens or renews the popup, as when the agent's commands arrive after the slash was typed.
---@param buf integer
---@param asked? boolean by the user, so not left to a completion plugin
function M.show(buf, asked)
  local function may_show()
    return vim.api.nvim_get_current_buf() == buf
      and vim.api.nvim_get_mode().mode:find("^i") ~= nil
      and (asked or not candidates.is_claimed(buf))
      and vim.fn.complete_info({ "selected" }).selected < 0
  end
  if not may_show() then
    return
  end
  local row, text = vim.fn.line("."), typed()
  candidates.find(buf, row, text, function(found, start)
    if not may_show() or vim.fn.line(".") ~= row or typed() ~= text then
      return
    end
    if #found > 0 or vim.fn.complete_info({ "mode" }).mode == "eval" then
      local items = vim.tbl_map(function(item)
        -- `equal`: we have filtered, and Neovim would keep only matches by prefix.
        return { word = item.word, abbr = item.label, menu = item.summary, equal = 1 }
      end, found)
      vim.fn.complete(start + 1, items)
    end
  end)
end

---The 'omnifunc'. Files are listed in the background, so it opens the popup by itself.
---@return integer
function M.omnifunc()
  local buf = vim.api.nvim_get_current_buf()
  vim.schedule(function()
    M.show(buf, true)
  end)
  return -3
end

---@param buf integer
---@param get_session fun(): reprise.completion.Session?
function M.attach(buf, get_session)
  buf = buf == 0 and vim.api.nvim_get_current_buf() or buf
  candidates.register(buf, get_session)
  vim.bo[buf].omnifunc = "v:lua.require'reprise.completion'.omnifunc"
  vim.bo[buf].completeopt = "menuone,noselect"

  local group = vim.api.nvim_create_augroup("reprise.completion", { clear = false })
  vim.api.nvim_clear_autocmds({ group = group, buffer = buf })
  local function on(events, callback)
    vim.api.nvim_create_autocmd(events, { group = group, buffer = buf, callback = callback })
  end
  -- Scheduled, so that a completion plugin has had its turn to claim the buffer.
  local show_soon = vim.schedule_wrap(M.show)
  local answered ---@type string? the text that needs no new popup

  on({ "TextChangedI", "TextChangedP" }, function()
    if typed() ~= answered then
      answered = typed()
      show_soon(buf)
    end
  end)
  on("CompleteDone", function()
    local reason = vim.v.event.reason
    if reason == "accept" or reason == "cancel" then
      answered = typed()
    end
    if reason == "accept" and (vim.v.completed_item.word or ""):find("^@.*/$") then
      show_soon(buf) -- go on into the folder
    end
  end)
  on("InsertLeave", function()
    answered = nil
  end)
  on("BufWipeout", function()
    candidates.register(buf, nil)
  end)
end

return M
