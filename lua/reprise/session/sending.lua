-- Sending prompts, attaching context to them, and taking them back.
local context = require("reprise.context")
local holding = require("reprise.session.holding")
local host = require("reprise.host")
local input = require("reprise.context.input")
local items = require("reprise.context.items")
local mentions = require("reprise.context.mentions")
local notify = require("reprise.notify")
local origin = require("reprise.context.origin")
local outbox = require("reprise.host.outbox")
local panel = require("reprise.panel")
local prompt = require("reprise.panel.prompt")
local registry = require("reprise.session.registry")
local saved = require("reprise.context.saved")
local status = require("reprise.session.status")
local switching = require("reprise.session.switching")
local unsent = require("reprise.session.unsent")

local M = {}

---@type table<reprise.Session, reprise.Typed> The last prompt with attachments: the record has only labels.
local last_attached = setmetatable({}, { __mode = "k" })

---Once it is accepted, the text ends up in the session's queue or in a prompt buffer.
---@param session reprise.Session
---@param typed reprise.Typed
---@param steer? boolean|integer Or a request's id: the prompt is the reason for rejecting it.
---@param from? reprise.context.Origin
---@param left? reprise.context.Attachment[] What the prompt buffer has attached from then on.
---@return boolean accepted If not, the user has been told why, and nothing has changed.
local function submit(session, typed, steer, from, left)
  local cwd = registry.folder(session)
  from = from or origin.get(cwd)
  local text = saved.expand(typed.text, session.commands, from) or typed.text
  local resolved, problem = context.resolve(typed.attachments, text, cwd, from)
  if not resolved then
    notify.error(problem --[[@as string]])
    return false
  elseif left then
    prompt.set_attachments(session, left)
  end
  local function settle()
    session.sending = session.sending - 1
    status.changed()
  end
  session.sending = session.sending + 1
  last_attached[session] = #typed.attachments > 0 and typed or last_attached[session]
  local arguments = { id = session.id, text = text, attachments = resolved, steer = steer or false }
  arguments.edit = unsent.pending(session)
  outbox.send(arguments, registry.draft_of(session), settle, function(message)
    if not session.own_worktree or session.status.worktree then -- else the reason has been told
      host.report(message)
    end
    prompt.put(registry.all[session.id] or switching.show(), typed)
    settle()
  end)
  unsent.save(session)
  status.changed()
  return true
end

---Sends this text with what is attached, and leaves what is typed in the prompt buffer.
---@param session reprise.Session
---@param text string
---@param steer? boolean
function M.send(session, text, steer)
  if not text:find("%S") then
    return notify.warn("there is nothing to send")
  elseif holding.take(session, { text = text, attachments = {} }, M.send, text, steer) then
    return
  end
  local pasted = input.pasted(text, registry.folder(session))
  local attachments, plain = context.split(session.prompt.attachments)
  local typed = { text = text, attachments = vim.list_extend(attachments, pasted) }
  if not submit(session, typed, steer, nil, context.with_plain({}, plain)) then
    prompt.put(session, { text = text, attachments = pasted })
  end
end

---Sends a prompt that was written elsewhere. A draft that has text keeps its attachments. Those
---of one that has none were meant for this, but for an earlier place of the cursor.
---@param session reprise.Session
---@param typed reprise.Typed
---@param from? reprise.context.Origin What its mentions mean, if not the code window.
---@param question? integer A request's id: the prompt is the reason for rejecting it.
---@return boolean accepted
function M.send_aside(session, typed, from, question)
  local function later(branch)
    if not M.send_aside(branch, typed, from) then
      prompt.put(branch, typed)
    end
  end
  if holding.take(session, typed, later) then
    return true
  elseif unsent.text(session):find("%S") then
    return submit(session, typed, question, from)
  end
  local waiting = vim.tbl_filter(function(attachment)
    return not (
      attachment.cursor
      or attachment.plain
      or vim.iter(typed.attachments):any(function(own)
        return vim.deep_equal(own, attachment)
      end)
    )
  end, session.prompt.attachments)
  local attachments = vim.list_extend(waiting, typed.attachments)
  return submit(session, { text = typed.text, attachments = attachments }, question, from, {})
end

---As `send_aside`, for the user's own words: if they cannot be sent, they go to the prompt buffer.
---@param session reprise.Session
---@param text string
---@param question? integer
---@param about? reprise.context.Attachment
---@param from? reprise.context.Origin
function M.say(session, text, question, about, from)
  local attachments = vim.list_extend({ about }, input.pasted(text, registry.folder(session)))
  local typed = { text = text, attachments = attachments }
  if not M.send_aside(session, typed, from, question) then
    prompt.put(session, typed)
  end
end

---Sends what is in the prompt buffer.
---@param session reprise.Session
---@param steer? boolean|integer Or a request's id: the prompt is the reason for rejecting it.
function M.send_typed(session, steer)
  if not unsent.text(session):find("%S") then
    holding.take(session, nil, M.send_typed) -- the prompt that a rewind brings back
    return
  end
  local typed = prompt.take(session)
  local function send(target)
    require("reprise.panel.transcript").follow(target)
    if not submit(target, typed, target == session and steer or nil) then
      prompt.put(target, typed)
    end
  end
  if not holding.take(session, typed, send) then
    send(session)
  end
end

---@param what string A source of reprise.context, or a path.
---@param range { line1: integer, line2: integer }
---@param on_added? fun(session: reprise.Session)
function M.add(what, range, on_added)
  local win = what ~= "selection" and origin.window() or 0
  local buf = vim.api.nvim_win_get_buf(win)
  local session = switching.show()
  local from =
    { buf = buf, line1 = range.line1, line2 = range.line2, cwd = registry.folder(session) }
  context.gather(what, from, function(attachment, problem)
    if not attachment then
      return notify.error(problem --[[@as string]])
    end
    session = registry.all[session.id] or switching.show()
    prompt.put(session, { text = "", attachments = { attachment } })
    if on_added then
      on_added(session)
    elseif not panel.is_visible() then
      notify.info("attached " .. attachment.label)
    end
  end)
end

---Removes an attachment, asking which if there are several. A mention stays, as plain text.
---@param session reprise.Session
function M.drop_attachment(session)
  ---@param doomed? reprise.context.Listed
  local function drop(doomed)
    local real, plain = context.split(session.prompt.attachments)
    if doomed and doomed.key then
      plain[doomed.key] =
        mentions.count(prompt.wording(session), registry.folder(session))[doomed.key]
    end
    local left = vim.tbl_filter(function(attachment)
      return attachment ~= (doomed or {}).attachment
    end, real)
    prompt.set_attachments(session, context.with_plain(left, plain))
  end
  local listed = prompt.listed(session)
  if #listed == 0 then
    notify.info("nothing is attached")
  elseif #listed == 1 then
    drop(listed[1])
  else
    vim.ui.select(listed, {
      prompt = "Remove which attachment?",
      format_item = function(each)
        return each.label
      end,
    }, drop)
  end
end

---@param session reprise.Session
---@param typed reprise.Typed
local function edit(session, typed)
  prompt.put(registry.all[session.id] or switching.show(), typed)
  if session == registry.current then
    switching.show({ focus = true })
  end
end

---Moves a queued prompt back into the prompt buffer.
---@param session reprise.Session
---@param run string
function M.edit_queued(session, run)
  host.ask.unqueue({ id = session.id, run = run }, function(queued)
    local attachments = vim.tbl_map(items.ready, queued.attachments)
    local plain = mentions.count(queued.text, registry.folder(session)) -- what they attach is there
    edit(session, { text = queued.text, attachments = context.with_plain(attachments, plain) })
  end)
end

function M.pick_queued()
  switching.request(host.ask.queue, nil, function(queue, session)
    if #queue == 0 then
      return notify.info("no prompt is queued")
    end
    vim.ui.select(queue, {
      prompt = "Edit which queued prompt?",
      format_item = function(queued)
        return queued.text
      end,
    }, function(queued)
      if queued then
        M.edit_queued(session, queued.run)
      end
    end)
  end)
end

function M.retry()
  ---@param last { run?: string, text: string, labels: string[] }
  switching.request(host.ask.last_prompt, nil, function(last, session)
    if last.run then
      return M.edit_queued(session, last.run)
    end
    local kept = last_attached[session]
    if kept and kept.text == last.text and #last.labels > 0 then
      return edit(session, kept)
    end
    local missing, plain =
      context.compare(last.labels, last.text, origin.get(registry.folder(session)))
    edit(session, { text = last.text, attachments = context.with_plain({}, plain) })
    if #missing > 0 then
      notify.warn("no longer attached: " .. table.concat(missing, ", "))
    end
  end)
end

return M
