-- Each session's prompt buffer, and what puts text in it or takes text out.
local buffers = require("reprise.ui.buffers")
local completion = require("reprise.completion")
local context = require("reprise.context")
local hooks = require("reprise.hooks")
local host = require("reprise.host")
local mentions = require("reprise.context.mentions")
local notify = require("reprise.notify")
local origin = require("reprise.context.origin")
local pasting = require("reprise.context.pasting")
local plugins = require("reprise.completion.plugins")
local registry = require("reprise.session.registry")
local saved = require("reprise.context.saved")
local text = require("reprise.text")
local unsent = require("reprise.session.unsent")

local M = {}

local namespace = vim.api.nvim_create_namespace("reprise.prompt")

---@type table<string, table<string, integer>> Of texts that have left a prompt, the mentions that
---were only text.
local was_plain = {}

---@param session reprise.Session
---@param value string
---@return string key In another folder, the same mentions mean other files.
local function key_of(session, value)
  return session.status.cwd .. "\0" .. value
end

---For when the prompt's text is recalled.
---@param session reprise.Session
local function note_plain(session)
  local typed = unsent.text(session)
  if typed:find("@", 1, true) then
    was_plain[key_of(session, typed)] = select(2, context.split(session.prompt.attachments))
  end
end

local SLOW_NS, PAUSE_MS = 10e6, 300
---@type table<reprise.Session, { listed: reprise.context.Listed[] }>
local slow = setmetatable({}, { __mode = "k" })

---@param session reprise.Session
---@return string text As it would be sent.
function M.wording(session)
  local typed = unsent.text(session)
  return saved.expand(typed, session.commands, origin.get(registry.folder(session))) or typed
end

---@param session reprise.Session
---@return reprise.context.Listed[] listed All that the prompt would attach.
function M.listed(session)
  return context.list(
    session.prompt.attachments,
    M.wording(session),
    origin.get(registry.folder(session))
  )
end

---@param session reprise.Session
---@param listed reprise.context.Listed[]
local function draw(session, listed)
  local buf = assert(session.prompt.buf)
  vim.api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
  local last = vim.api.nvim_buf_line_count(buf)
  local typed, wording = unsent.text(session), M.wording(session)
  local hint = typed == "" and "Ask anything. @ for files, / for commands"
  local below = vim.tbl_map(function(each)
    local line = (each.problem and "! " or "+ ") .. text.one_line(each.label)
    return { { line, each.problem and "RepriseWarning" or "RepriseAttachment" } }
  end, listed)
  if wording ~= typed then
    table.insert(below, 1, { { "= " .. text.cut(wording, 200), "RepriseMuted" } })
  end
  vim.api.nvim_buf_set_extmark(buf, namespace, last - 1, 0, {
    virt_text = hint and { { hint, "RepriseMuted" } } or nil,
    virt_text_pos = hint and "overlay" or nil,
    virt_lines = below,
  })
  local recounted = #listed ~= (session.prompt.listed or 0)
  session.prompt.listed = #listed
  hooks.prompt_drawn()
  if recounted then
    hooks.status_changed()
  end
end

---Where listing is slow, as in a huge paste, it waits for a pause in the typing.
---@param session reprise.Session
---@param typing? boolean
local function decorate(session, typing)
  if not session.prompt.buf then
    return
  end
  local last = slow[session]
  if typing and last then
    local pause = { listed = last.listed }
    slow[session] = pause
    vim.defer_fn(function()
      if slow[session] == pause then
        decorate(session)
      end
    end, PAUSE_MS)
    return draw(session, last.listed)
  end
  local start = vim.uv.hrtime()
  local listed = M.listed(session)
  slow[session] = vim.uv.hrtime() - start > SLOW_NS and { listed = listed } or nil
  draw(session, listed)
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
    ---@cast new reprise.context.Attachment
    local function is_same(old)
      return vim.deep_equal(old, new)
    end
    if new.plain or not vim.iter(attachments):any(is_same) then
      table.insert(attachments, new)
    end
  end
  M.set_attachments(session, attachments)
end

---Empties the prompt.
---@param session reprise.Session
---@return reprise.Typed
function M.take(session)
  pasting.settle()
  local typed = { text = unsent.text(session), attachments = session.prompt.attachments }
  note_plain(session)
  session.prompt.recall = nil
  set_text(session, "")
  M.set_attachments(session, {})
  return typed
end

---Takes over what another Neovim has since made of our text, which may be to send it.
---@param session reprise.Session
---@param stored? reprise.Saved
local function follow(session, stored)
  if stored and unsent.is_superseded(session, stored) then
    M.take(session)
    session.prompt.saved = stored
    M.put(session, stored)
    session.prompt.restored_text = unsent.text(session)
  end
end

---@param session reprise.Session
function M.look_again(session)
  if not (session.status.draft or session.prompt.awaits_stored) then
    host.ask.stored_unsent({ id = session.id }, function(stored)
      if registry.all[session.id] == session then
        follow(session, stored)
      end
    end)
  end
end

---Brings back what the store has, when a session is opened.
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
  else
    follow(session, stored)
  end
end

---A text from another Neovim attaches nothing but what the record says that it did.
---@param session reprise.Session
---@param recalled string
local function show_recalled(session, recalled)
  local function set_plain(plain)
    M.set_attachments(session, context.with_plain(session.prompt.attachments, vim.deepcopy(plain)))
  end
  local cwd, known = registry.folder(session), was_plain[key_of(session, recalled)]
  local plain = known or mentions.count(recalled, cwd)
  set_text(session, recalled)
  set_plain(plain)
  if not known and next(plain) then
    host.ask.attached_to({ text = recalled }, function(labels)
      local _, unsent_then = context.compare(labels, recalled, origin.get(cwd))
      was_plain[key_of(session, recalled)] = unsent_then
      if unsent.text(session) == recalled then
        set_plain(unsent_then)
      end
    end)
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
      note_plain(session)
      recall.texts[recall.at], recall.at = unsent.text(session), recall.at + step
      show_recalled(session, recall.texts[recall.at])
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
    decorate(session, true)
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

---Pasted mentions are counted, not marked, so that they stay text through undo and restarts.
---@param session reprise.Session
---@param buf integer
local function watch_pastes(session, buf)
  local function count()
    return mentions.count(unsent.text(session), registry.folder(session))
  end
  local function signs()
    return select(2, unsent.text(session):gsub("@", ""))
  end
  pasting.watch(buf, {
    pasting = function(replaces)
      local before, signs_before = count(), signs()
      return function()
        if replaces or signs() > signs_before then -- a path may be pasted after a typed "@"
          local real, plain = context.split(session.prompt.attachments)
          for key, present in pairs(count()) do
            local more = present - (before[key] or 0)
            plain[key] = more > 0 and (plain[key] or 0) + more or plain[key]
          end
          M.set_attachments(session, context.with_plain(real, plain))
        end
      end
    end,
    dropped = function(path)
      context.gather(path, { cwd = registry.folder(session) }, function(attachment, problem)
        if not attachment then
          return notify.error(problem --[[@as string]])
        end
        M.put(session, { text = "", attachments = { attachment } })
      end)
    end,
  })
  -- With this event in use, Neovim also inserts a register apart from the keys typed after it.
  vim.api.nvim_create_autocmd("InsertCharPre", {
    pattern = ("<buffer=%d>"):format(buf),
    callback = function()
      if vim.v.char == "@" then -- what was pasted and deleted must not mute what is typed now
        local real, plain = context.split(session.prompt.attachments)
        local present = next(plain) and count() or {}
        for key, muted in pairs(plain) do
          plain[key] = present[key] and math.min(muted, present[key])
        end
        session.prompt.attachments = context.with_plain(real, plain)
      end
    end,
  })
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
      return { id = session.id, cwd = registry.folder(session), commands = session.commands }
    end)
    watch(session, buf)
    watch_pastes(session, buf)
    vim.api.nvim_create_autocmd({ "InsertEnter", "InsertCharPre" }, {
      pattern = ("<buffer=%d>"):format(buf),
      callback = plugins.join,
    })
    vim.api.nvim_create_autocmd("BufEnter", { -- `@buffer` and its like may mean something else now
      pattern = ("<buffer=%d>"):format(buf),
      callback = vim.schedule_wrap(function()
        decorate(session)
      end),
    })
    decorate(session)
  end
  return own.buf
end

---@param session reprise.Session
function M.discard(session)
  local buf = session.prompt.buf
  note_plain(session)
  session.prompt.buf = nil
  buffers.wipe(buf)
end

return M
