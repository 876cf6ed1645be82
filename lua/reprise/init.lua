-- The public API (see `:help reprise-lua`), and the wiring of the layers below it.
-- Each layer is loaded when it is first needed.
local hooks = require("reprise.hooks")

local M = {}

function hooks.install_step(step)
  if package.loaded["reprise.session.status"] then
    require("reprise.session.status").set_progress(step)
  end
end

function hooks.host_event(name, event)
  local events = require("reprise.host.events")
  return (events[name] or events.handle)(name, event)
end

function hooks.status_changed()
  require("reprise.panel").draw_bars()
end

function hooks.buffer_made(session, buf, scope)
  require("reprise.panel.actions").map(session, buf, scope)
  require("reprise.panel").replace_when_unloaded(buf)
end

function hooks.prompt_drawn()
  require("reprise.panel").fit_prompt()
end

---@param options? table See `:help reprise-options`.
function M.setup(options)
  if vim.v.vim_did_enter == 0 and not package.loaded["reprise.config"] then
    table.insert(hooks.early_setups, { options = options and vim.deepcopy(options) })
    local check = vim.schedule_wrap(function()
      require("reprise.config")
    end)
    vim.api.nvim_create_autocmd("SafeState", { once = true, callback = check })
    return
  end
  require("reprise.config").set(options)
  if package.loaded["reprise.host"] then
    require("reprise.host").reconfigure()
  end
end

---Shows the panel; with an id, on that session.
---@param id? string
function M.open(id)
  vim.validate("id", id, "string", true)
  local switching = require("reprise.session.switching")
  if id then
    id = require("reprise.session.ids").whole(id)
    if not id then
      return
    end
    switching.open(id)
  end
  switching.show({ focus = true })
end

function M.toggle()
  local panel = require("reprise.panel")
  if panel.is_visible() then
    panel.hide()
  else
    M.open()
  end
end

---@param agent? string
---@param options? { worktree?: boolean }
function M.new(agent, options)
  vim.validate("agent", agent, "string", true)
  vim.validate("options", options, "table", true)
  vim.validate("options.worktree", options and options.worktree, "boolean", true)
  if require("reprise.session.switching").start_draft(agent, options and options.worktree) then
    M.open()
  end
end

---Sends to the session shown, with whatever is attached to its prompt.
---@param text string
function M.send(text)
  vim.validate("text", text, "string")
  require("reprise.session.sending").send(require("reprise.session.switching").show(), text)
end

---@param name reprise.Operator
---@return string keys For an <expr> mapping.
function M.operator(name)
  vim.validate("name", name, function(value)
    return value == "ask" or value == "add" or value == "edit"
  end, "ask, add or edit")
  return require("reprise.operators").begin(name)
end

function M.cancel()
  if package.loaded["reprise.inline"] and require("reprise.inline").cancel() then
    return
  end
  local session = require("reprise.session.registry").current
  if session then
    require("reprise.host").ask.cancel({ id = session.id })
  end
end

---Goes back to before a prompt of the session shown. It asks what the options leave open.
---@param options? reprise.RewindOptions
function M.rewind(options)
  vim.validate("options", options, "table", true)
  require("reprise.session.rewinding").start(options or {})
end

---@param query? string
function M.history(query)
  vim.validate("query", query, "string", true)
  require("reprise.history.picker").open(query)
end

---@class reprise.SessionsOptions
---@field query? string
---@field scope? "project"|"all"
---@field refresh? boolean
---@field agent? string
---@field pinned? boolean Only pinned sessions.
---@field archived? boolean Only archived sessions, or only the others. By default, both.
---@field limit? integer
---@field partial? boolean False: no rows, rather than partial matches, if none has every word.

---@param options? reprise.SessionsOptions
---@param callback fun(rows: reprise.Row[])
function M.sessions(options, callback)
  vim.validate("options", options, "table", true)
  vim.validate("callback", callback, "callable")
  require("reprise.history").list(options or {}, vim.schedule_wrap(callback)) -- its errors are its own
end

---Which turn wrote a line. By default, the one under the cursor.
---@param place? { path?: string, line?: integer }
---@param callback fun(origin?: reprise.LineOrigin)
function M.blame(place, callback)
  vim.validate("place", place, "table", true)
  vim.validate("callback", callback, "callable")
  require("reprise.blame").origin(place or {}, vim.schedule_wrap(callback))
end

---@return reprise.Status
function M.status()
  return require("reprise.session.status").get()
end

---@return string text For 'statusline', with `%` escaped. Empty until the plugin is used.
function M.statusline()
  return package.loaded["reprise.session.registry"] and require("reprise.session.status").line()
    or ""
end

return M
