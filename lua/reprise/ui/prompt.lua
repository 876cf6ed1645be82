-- Each session's prompt buffer, and what puts text in it or takes text out.
local buffers = require("reprise.ui.buffers")
local host = require("reprise.host")
local text = require("reprise.text")
local unsent = require("reprise.unsent")

local M = {}

local namespace = vim.api.nvim_create_namespace("reprise.prompt")

---@param view reprise.View
local function decorate(view)
  local buf = view.prompt.buf
  if not buf then
    return
  end
  vim.api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
  local last = vim.api.nvim_buf_line_count(buf)
  local hint = last == 1 and unsent.text(view) == "" and "Ask anything. @ for files, / for commands"
  vim.api.nvim_buf_set_extmark(buf, namespace, last - 1, 0, {
    virt_text = hint and { { hint, "RepriseMuted" } } or nil,
    virt_text_pos = hint and "overlay" or nil,
    virt_lines = vim.tbl_map(function(attachment)
      return { { "+ " .. text.one_line(attachment.label), "RepriseAttachment" } }
    end, view.prompt.attachments),
  })
  require("reprise.ui.panel").fit_prompt()
end

---@param view reprise.View
---@param value string
local function set_text(view, value)
  local own = view.prompt
  own.text = value
  if own.buf then
    local lines = vim.split(value, "\n")
    vim.bo[own.buf].modifiable = true
    vim.api.nvim_buf_set_lines(own.buf, 0, -1, false, lines)
    for _, win in ipairs(vim.fn.win_findbuf(own.buf)) do
      vim.api.nvim_win_set_cursor(win, { #lines, #lines[#lines] })
    end
  end
end

---@param view reprise.View
---@param attachments table[]
function M.set_attachments(view, attachments)
  view.prompt.attachments = attachments
  decorate(view)
  unsent.save_soon(view)
end

---Adds to what is there: nothing that the user has typed is replaced.
---@param view reprise.View
---@param typed reprise.Typed
function M.put(view, typed)
  local present = unsent.text(view)
  if typed.text ~= "" and typed.text ~= present then
    set_text(view, present:find("%S") and present .. "\n\n" .. typed.text or typed.text)
  end
  local attachments = vim.list_slice(view.prompt.attachments)
  for _, new in ipairs(typed.attachments) do
    if
      not vim.iter(attachments):any(function(old)
        return vim.deep_equal(old, new)
      end)
    then
      table.insert(attachments, new)
    end
  end
  M.set_attachments(view, attachments)
end

---Empties the prompt.
---@param view reprise.View
---@return reprise.Typed
function M.take(view)
  local typed = { text = unsent.text(view), attachments = view.prompt.attachments }
  view.prompt.recall = nil
  set_text(view, "")
  M.set_attachments(view, {})
  return typed
end

---Brings back what the store had, the first time that a session is opened.
---@param view reprise.View
---@param stored? reprise.Saved
function M.restore(view, stored)
  local own = view.prompt
  if own.awaits_stored then
    own.awaits_stored, own.saved = nil, stored
    if stored then
      local typed = M.take(view)
      M.put(view, stored)
      own.restored_text = unsent.text(view)
      M.put(view, typed)
    end
    unsent.save_soon(view)
  end
end

---Steps through earlier prompts, as a shell does. What was typed comes back at the near end.
---@param view reprise.View
---@param step 1|-1
function M.recall(view, step)
  local own = view.prompt
  local function move()
    local recall = own.recall
    if recall and recall.texts[recall.at + step] then
      recall.texts[recall.at], recall.at = unsent.text(view), recall.at + step
      set_text(view, recall.texts[recall.at])
    end
  end
  if own.recall or step < 0 then
    return move()
  end
  host.request("recall", { id = view.id, typed = unsent.text(view) }, function(texts)
    own.recall = own.recall or { texts = vim.list_extend({ "" }, texts), at = 1 }
    move()
  end)
end

---@param view reprise.View
---@param buf integer
local function watch(view, buf)
  local own, noticed, announced_in = view.prompt, false, nil
  local function after_edit()
    noticed = false
    if own.buf ~= buf then
      return
    end
    decorate(view)
    unsent.save_soon(view)
    local state = view.status.state
    local typed = not vim.list_contains({ "", own.restored_text }, unsent.text(view))
    if typed and state ~= announced_in then
      announced_in = state
      host.request("typing", { id = view.id })
    end
  end
  vim.api.nvim_buf_attach(buf, false, {
    on_lines = function()
      if not noticed then
        noticed = true
        vim.schedule(after_edit)
      end
    end,
  })
  buffers.on_unload(buf, function()
    if own.buf == buf then
      own.text, own.buf = unsent.text(view), nil
      require("reprise.ui.panel").replace_buffer(buf)
    end
  end)
end

---@param view reprise.View
---@return integer buf
function M.buffer(view)
  local own = view.prompt
  if not own.buf then
    local buf = buffers.create("prompt", true)
    own.buf = buf
    set_text(view, own.text)
    require("reprise.ui.actions").map(view, buf, "prompt")
    require("reprise.completion").attach(buf, function()
      return { cwd = view.status.cwd, commands = view.commands }
    end)
    watch(view, buf)
    decorate(view)
  end
  return own.buf
end

---@param view reprise.View
function M.discard(view)
  local buf = view.prompt.buf
  view.prompt.buf = nil
  buffers.wipe(buf)
end

return M
