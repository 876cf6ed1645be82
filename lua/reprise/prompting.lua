-- Sending prompts, attaching context to them, and taking them back.
local context = require("reprise.context")
local host = require("reprise.host")
local notify = require("reprise.notify")
local outbox = require("reprise.outbox")
local panel = require("reprise.ui.panel")
local prompt = require("reprise.ui.prompt")
local sessions = require("reprise.sessions")
local status = require("reprise.status")
local unsent = require("reprise.unsent")
local views = require("reprise.views")

local M = {}

---@type table<reprise.View, reprise.Typed> The last prompt with attachments: the record has only labels.
local last_attached = setmetatable({}, { __mode = "k" })

---Whatever goes wrong, the text ends up in the session's queue or in a prompt buffer.
---@param view reprise.View
---@param typed reprise.Typed
---@param steer? boolean
local function submit(view, typed, steer)
  local items, problem = context.resolve(typed.attachments, typed.text, view.status.cwd)
  if not items then
    notify.error(problem --[[@as string]])
    return prompt.put(view, typed)
  end
  local function settle()
    view.sending = view.sending - 1
    status.changed()
  end
  view.sending = view.sending + 1
  last_attached[view] = #typed.attachments > 0 and typed or last_attached[view]
  local arguments = { id = view.id, text = typed.text, attachments = items, steer = steer or false }
  arguments.edit = unsent.pending(view)
  outbox.send(view, arguments, settle, function(message)
    host.report(message)
    prompt.put(views.all[view.id] or sessions.show(), typed)
    settle()
  end)
  unsent.save(view)
  status.changed()
end

---Sends this text, and leaves what is typed in the prompt buffer.
---@param view reprise.View
---@param text string
---@param steer? boolean
function M.send(view, text, steer)
  if not text:find("%S") then
    return notify.warn("there is nothing to send")
  end
  local attachments = view.prompt.attachments
  prompt.set_attachments(view, {})
  submit(view, { text = text, attachments = attachments }, steer)
end

---Sends what is in the prompt buffer.
---@param view reprise.View
---@param steer? boolean
function M.send_typed(view, steer)
  if unsent.text(view):find("%S") then
    require("reprise.ui.transcript").follow(view)
    submit(view, prompt.take(view), steer)
  end
end

---@param what string A source of reprise.context, or a path.
---@param range { line1: integer, line2: integer }
---@param on_added? fun(view: reprise.View)
function M.add(what, range, on_added)
  local buf = vim.api.nvim_get_current_buf()
  if what ~= "selection" and panel.owns(vim.api.nvim_get_current_win()) then
    local win = require("reprise.ui.code").find()
    buf = win and vim.api.nvim_win_get_buf(win) or buf
  end
  local view = sessions.show()
  local from = { buf = buf, line1 = range.line1, line2 = range.line2, cwd = view.status.cwd }
  context.gather(what, from, function(attachment, problem)
    if not attachment then
      return notify.warn(problem --[[@as string]])
    end
    view = views.all[view.id] or sessions.show()
    prompt.put(view, { text = "", attachments = { attachment } })
    if on_added then
      on_added(view)
    elseif not panel.is_visible() then
      notify.info("attached " .. attachment.label)
    end
  end)
end

---Removes an attachment, asking which if there are several.
---@param view reprise.View
function M.drop_attachment(view)
  local function drop(doomed)
    prompt.set_attachments(
      view,
      vim.tbl_filter(function(attachment)
        return attachment ~= doomed
      end, view.prompt.attachments)
    )
  end
  local attachments = view.prompt.attachments
  if #attachments == 0 then
    notify.info("nothing is attached")
  elseif #attachments == 1 then
    drop(attachments[1])
  else
    vim.ui.select(attachments, {
      prompt = "Remove which attachment?",
      format_item = function(attachment)
        return attachment.label
      end,
    }, drop)
  end
end

---@param view reprise.View
---@param typed reprise.Typed
local function edit(view, typed)
  prompt.put(views.all[view.id] or sessions.show(), typed)
  if view == views.current then
    sessions.show({ focus = true })
  end
end

---Moves a queued prompt back into the prompt buffer.
---@param view reprise.View
---@param run string
function M.edit_queued(view, run)
  host.request("unqueue", { id = view.id, run = run }, function(queued)
    local attachments = vim.tbl_map(function(item)
      return { label = item.label, ready = item }
    end, queued.attachments)
    edit(view, { text = queued.text, attachments = attachments })
  end)
end

function M.pick_queued()
  sessions.request("queue", nil, function(queue, view)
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
        M.edit_queued(view, queued.run)
      end
    end)
  end)
end

function M.retry()
  ---@param last { run?: string, text: string, labels: string[] }
  sessions.request("last_prompt", nil, function(last, view)
    if last.run then
      return M.edit_queued(view, last.run)
    end
    local kept = last_attached[view]
    if kept and kept.text == last.text and #last.labels > 0 then
      return edit(view, kept)
    end
    edit(view, { text = last.text, attachments = {} })
    local missing = vim.tbl_filter(function(label)
      local path = label:gsub(" %(unsaved%)$", ""):gsub("/$", "")
      return not last.text:find(path, 1, true) -- a mention is attached again by itself
    end, last.labels)
    if #missing > 0 then
      notify.warn("no longer attached: " .. table.concat(missing, ", "))
    end
  end)
end

return M
