-- Finding and organising stored sessions, for the picker, the commands and the API.
local host = require("reprise.host")
local moving = require("reprise.history.moving")
local notify = require("reprise.notify")
local text = require("reprise.text")

local M = {}

---Calls back once, also after a failure.
---@param options reprise.SessionsOptions
---@param callback fun(rows: reprise.Row[])
---@param chats? boolean Leave out edits in place that never went on as a chat.
function M.list(options, callback, chats)
  vim.validate("query", options.query, "string", true)
  vim.validate("scope", options.scope, function(scope)
    return scope == "project" or scope == "all"
  end, true, '"project" or "all"')
  local cwd = vim.fn.getcwd()
  local wanted = {
    query = options.query or "",
    cwd = options.scope ~= "all" and cwd or nil,
    agent = options.agent,
    pinned = options.pinned,
    archived = options.archived,
    chats = chats,
    limit = options.limit,
    partial = options.partial,
  }
  local arguments = { wanted = wanted, refresh_in = options.refresh and cwd or nil }
  host.ask.find(arguments, callback, function(message)
    host.report(message)
    callback({})
  end)
end

---Shows the session; after a search, with the cursor on the hit.
---@param row reprise.Row
---@param query? string
function M.open(row, query)
  local switching = require("reprise.session.switching")
  query = row.partial or query
  local hit = row.hit and query and { position = row.hit, query = query, file = row.file } or nil
  switching.open(row.id, hit, row)
  switching.show({ focus = true })
  if hit then
    require("reprise.panel").focus("transcript")
  end
end

---Attaches the conversations to the prompt, and goes there.
---@param rows reprise.Row[]
function M.attach(rows)
  local attachments = {}
  for _, row in ipairs(rows) do
    local named = { id = row.id, title = text.cut(row.title, 40) }
    if row.stored then
      table.insert(attachments, require("reprise.context.conversations").attachment(named))
    else
      notify.warn(("“%s” is only listed. Open it once to fetch its text"):format(named.title))
    end
  end
  if #attachments > 0 then
    local session = require("reprise.session.switching").show({ focus = true })
    require("reprise.panel.prompt").put(session, { text = "", attachments = attachments })
  end
end

---Reopens the newest chat of this project, other than the one that is shown.
function M.open_last()
  local shown, cwd = require("reprise.session.registry").current, vim.fn.getcwd()
  M.list({ archived = false, limit = 2 }, function(rows)
    local row = shown and rows[2] and rows[1].id == shown.id and rows[2] or rows[1]
    if not row then
      moving.candidates(cwd, function(gone)
        if #gone == 0 then
          return notify.info("this project has no session yet")
        end
        moving.ask(gone, cwd, function(moved)
          if moved then
            return M.open_last()
          end
          notify.info("this project has no session yet")
        end)
      end)
    elseif require("reprise.session.registry").current == shown then
      M.open(row)
    end
  end, true)
end

---@param rows { id: string }[]
---@return string[]
local function ids_of(rows)
  return vim.tbl_map(function(row)
    return row.id
  end, rows)
end

---@param rows { id: string, title: string }[]
---@param title? string Asked for, if not given. An empty one brings back the agent's.
function M.rename(rows, title)
  local function set(value)
    if value then
      host.ask.set_field({ ids = ids_of(rows), name = "user_title", value = value })
    end
  end
  if title then
    set(title)
  else
    vim.ui.input({ prompt = "Title: ", default = rows[1].title }, set)
  end
end

---Sets the mark on all of them; if all have it, takes it off.
---@param rows table[]
---@param name "pinned"|"archived"
---@param on_done? fun(value: boolean)
function M.toggle(rows, name, on_done)
  local value = not vim.iter(rows):all(function(row)
    return row[name]
  end)
  host.ask.set_field({ ids = ids_of(rows), name = name, value = value }, function()
    if on_done then
      on_done(value)
    end
  end)
end

---@param rows { id: string, title: string }[]
function M.delete(rows)
  local ids = ids_of(rows)
  host.ask.agents_that_may_delete({ ids = ids }, function(agents)
    local what = #rows == 1 and ("“%s”"):format(text.cut(rows[1].title, 50))
      or #rows .. " sessions"
    local choices = { "Delete from this history", "Keep" }
    if #agents > 0 then
      table.insert(choices, 2, "Delete here and in " .. table.concat(agents, ", "))
    end
    vim.ui.select(choices, { prompt = ("Delete %s for good?"):format(what) }, function(_, index)
      if index and index < #choices then
        host.ask.delete({ ids = ids, on_agent = index == 2 })
      end
    end)
  end)
end

---@param path string As typed.
---@return string
local function absolute(path)
  return vim.fs.abspath(vim.fs.normalize(path, { expand_env = false }))
end

---@param session { id: string, title: string }
---@param path? string By default, a Markdown file named after the title.
---@param overwrite boolean
function M.export(session, path, overwrite)
  local name = text.cut(session.title, 60):gsub("…$", ""):gsub("[%p%s]+", "-"):gsub("^-", "")
  path = path or (name:gsub("-$", ""):gsub("^$", "session") .. ".md")
  path = absolute(path)
  host.ask.export({ id = session.id, path = path, overwrite = overwrite }, function()
    notify.info("exported to " .. vim.fn.fnamemodify(path, ":~:."))
  end)
end

---@param path? string By default, today's backup in the data folder.
---@param overwrite boolean
function M.back_up(path, overwrite)
  local arguments = { path = path and absolute(path), overwrite = overwrite }
  host.ask.back_up(arguments, function(written)
    notify.info("backed up to " .. vim.fn.fnamemodify(written, ":~:."))
  end)
end

return M
