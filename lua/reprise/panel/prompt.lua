-- Each session's prompt buffer, and what puts text in it or takes text out.
local buffers = require("reprise.ui.buffers")
local completion = require("reprise.completion")
local hooks = require("reprise.hooks")
local host = require("reprise.host")
local text = require("reprise.text")
local unsent = require("reprise.session.unsent")

local M = {}

local namespace = vim.api.nvim_create_namespace("reprise.prompt")

---@param session reprise.Session
local function decorate(session)
  local buf = session.prompt.buf
  if not buf then
    return
  end
  vim.api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
  local last = vim.api.nvim_buf_line_count(buf)
  local hint = last == 1
    and unsent.text(session) == ""
    and "Ask anything. @ for files, / for commands"
  vim.api.nvim_buf_set_extmark(buf, namespace, last - 1, 0, {
    virt_text = hint and { { hint, "RepriseMuted" } } or nil,
    virt_text_pos = hint and "overlay" or nil,
    virt_lines = vim.tbl_map(function(attachment)
      return { { "+ " .. text.one_line(attachment.label), "RepriseAttachment" } }
    end, session.prompt.attachments),
  })
  hooks.prompt_drawn()
end

---@param session reprise.Session
---@param value string
local function set_text(session, value)
  local own = session.prompt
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

---@param session reprise.Session
---@param attachments table[]
function M.set_attachments(session, attachments)
  session.prompt.attachments = attachments
  decorate(session)
  unsent.save_soon(session)
end

---Adds to what is there: nothing that the user has typed is replaced.
---@param session reprise.Session
---@param typed reprise.Typed
function M.put(session, typed)
  local present = unsent.text(session)
  if typed.text ~= "" and typed.text ~= present then
    set_text(session, present:find("%S") and present .. "\n\n" .. typed.text or typed.text)
  end
  local attachments = vim.list_slice(session.prompt.attachments)
  for _, new in ipairs(typed.attachments) do
    local function is_same(old)
      return vim.deep_equal(old, new)
    end
    if not vim.iter(attachments):any(is_same) then
      table.insert(attachments, new)
    end
  end
  M.set_attachments(session, attachments)
end

---Empties the prompt.
---@param session reprise.Session
---@return reprise.Typed
function M.take(session)
  local typed = { text = unsent.text(session), attachments = session.prompt.attachments }
  session.prompt.recall = nil
  set_text(session, "")
  M.set_attachments(session, {})
  return typed
end

---Brings back what the store had, the first time that a session is opened.
---@param session reprise.Session
---@param stored? reprise.Saved
function M.restore(session, stored)
  local own = session.prompt
  if own.awaits_stored then
    own.awaits_stored, own.saved = nil, stored
    if stored then
      local typed = M.take(session)
      M.put(session, stored)
      own.restored_text = unsent.text(session)
      M.put(session, typed)
    end
    unsent.save_soon(session)
  end
end

---Steps through earlier prompts, as a shell does. What was typed comes back at the near end.
---@param session reprise.Session
---@param step 1|-1
function M.recall(session, step)
  local own = session.prompt
  local function move()
    local recall = own.recall
    if recall and recall.texts[recall.at + step] then
      recall.texts[recall.at], recall.at = unsent.text(session), recall.at + step
      set_text(session, recall.texts[recall.at])
    end
  end
  if own.recall or step < 0 then
    return move()
  end
  host.ask.recall({ id = session.id, typed = unsent.text(session) }, function(texts)
    own.recall = own.recall or { texts = vim.list_extend({ "" }, texts), at = 1 }
    move()
  end)
end

---@param session reprise.Session
---@param buf integer
local function watch(session, buf)
  local own, noticed, announced_in = session.prompt, false, nil
  local function after_edit()
    noticed = false
    if own.buf ~= buf then
      return
    end
    decorate(session)
    unsent.save_soon(session)
    local state = session.status.state
    local typed = not vim.list_contains({ "", own.restored_text }, unsent.text(session))
    if typed and state ~= announced_in then
      announced_in = state
      host.ask.typing({ id = session.id })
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
      own.text, own.buf = unsent.text(session), nil
    end
  end)
end

---@param session reprise.Session
---@return integer buf
function M.buffer(session)
  local own = session.prompt
  if not own.buf then
    local buf = buffers.create("prompt", true)
    own.buf = buf
    set_text(session, own.text)
    hooks.buffer_made(session, buf, "prompt")
    completion.attach(buf, function()
      return { cwd = session.status.cwd, commands = session.commands }
    end)
    watch(session, buf)
    decorate(session)
  end
  return own.buf
end

---@param session reprise.Session
function M.discard(session)
  local buf = session.prompt.buf
  session.prompt.buf = nil
  buffers.wipe(buf)
end

return M
