-- Edits in place: a session out of sight is asked for new lines, which then replace a range.
local Range = require("reprise.inline.range")
local config = require("reprise.config")
local context = require("reprise.context")
local host = require("reprise.host")
local input = require("reprise.context.input")
local items = require("reprise.context.items")
local notify = require("reprise.notify")
local registry = require("reprise.session.registry")
local saved = require("reprise.context.saved")
local status = require("reprise.session.status")
local text = require("reprise.text")

local M = {}

---Of the buffer, so much goes along from each side of the range.
local MOST_BYTES_AROUND = 100 * 1024
local SHOW = " :Reprise edits"

---@class reprise.inline.Edit
---@field id string Its session's.
---@field agent string
---@field text string
---@field place string
---@field passage table See model/replacement.py.
---@field range reprise.inline.Range
---@field state "running"|"waiting"|"applied"|"not applied"|"cancelled"

---@type reprise.inline.Edit[] Newest first.
local edits = {}

---@param edit reprise.inline.Edit
---@return boolean
local function is_open(edit)
  return edit.state == "running" or edit.state == "waiting"
end

---@param edit reprise.inline.Edit
---@return boolean
local function has_cursor(edit)
  return is_open(edit) and edit.range:has_cursor()
end

---@param edit reprise.inline.Edit
---@param state "running"|"waiting"|"applied"|"not applied"|"cancelled"
local function set_state(edit, state)
  edit.state = state
  if not is_open(edit) then
    edit.range:release()
  end
  status.set_edits(#vim.tbl_filter(is_open, edits))
end

---@param edit reprise.inline.Edit
---@param problem? string Why nothing was replaced.
local function finish(edit, problem)
  set_state(edit, problem and "not applied" or "applied")
  local note = problem and ("Not applied to %s: %s."):format(edit.place, problem)
    or ("Applied to %s in the editor."):format(edit.place)
  host.ask.end_rewrite({ id = edit.id, note = note })
  if problem then
    notify.aside(("not edited: %s. See%s"):format(problem, SHOW), SHOW)
  end
end

---@param edit reprise.inline.Edit
---@param result { lines?: string[], problem?: string }
---@return string? problem
local function apply(edit, result)
  local range = edit.range
  if not vim.api.nvim_buf_is_loaded(range.buf) then
    return "the buffer was closed"
  elseif range:changed_on_disk() then
    return "the file was changed on disk"
  elseif not result.lines then
    return result.problem
  end
  local row = range:find()
  if not row then
    return "the lines have changed meanwhile"
  elseif vim.deep_equal(result.lines, range.lines) then
    return "the answer has the same lines"
  end
  local seen = range:in_view(row)
  local replaced, failure = pcall(range.replace, range, row, result.lines)
  if not replaced then
    return (tostring(failure):gsub("^.-:%d+: ", ""))
  elseif not seen then
    local last = row + math.max(#result.lines, 1)
    local now = { buf = range.buf, line1 = row + 1, line2 = last, cwd = vim.fn.getcwd() }
    notify.aside("edited " .. context.place(now), nil, notify.info)
  end
end

---A selection, a pending operator, a command line and a completion all count on the text as it is.
---@param range reprise.inline.Range
---@param lines? string[] The new ones.
---@param action fun()
local function when_safe(range, lines, action)
  local mode = vim.api.nvim_get_mode().mode
  local may_type_on = mode == "i" and not (lines and range:would_disturb_typing(lines))
  if vim.api.nvim_get_current_buf() ~= range.buf or mode == "n" or may_type_on then
    return action()
  elseif lines then
    range:label("● ready, lands in Normal mode", "RepriseMuted")
  end
  vim.api.nvim_create_autocmd("ModeChanged", {
    once = true,
    callback = vim.schedule_wrap(function()
      when_safe(range, lines, action)
    end),
  })
end

---@param edit reprise.inline.Edit
---@return reprise.OnFailure
local function on_failure(edit)
  return function(message)
    if is_open(edit) then
      set_state(edit, "not applied")
      notify.error(vim.trim(("not edited (%s). %s"):format(text.cut(edit.text, 200), message)))
    end
  end
end

---@param edit reprise.inline.Edit
---@param told? string The question that the user knows of.
local function await(edit, told)
  local arguments = { id = edit.id, text = edit.text, passage = edit.passage, told = told }
  host.ask.rewritten(arguments, function(result)
    if result.question then
      if is_open(edit) then
        set_state(edit, "waiting")
        edit.range:label("? needs an answer:" .. SHOW, "RepriseQuestion")
        notify.aside("an edit needs an answer. See" .. SHOW, SHOW)
      end
      return await(edit, result.question)
    end
    when_safe(edit.range, result.lines, function()
      if edit.state == "cancelled" then
        return host.ask.end_rewrite({ id = edit.id, note = "" })
      end
      finish(edit, apply(edit, result))
      if result.also_changed then
        local names = table.concat(result.also_changed, ", ")
        notify.aside(("the agent also changed %s. See%s"):format(names, SHOW), SHOW)
      end
    end)
  end, on_failure(edit))
end

---@param buf integer
---@param from integer The row next to the range, from 0.
---@param step 1|-1
---@return string[]
local function lines_beside(buf, from, step)
  local row, count = from, vim.api.nvim_buf_line_count(buf)
  local start = vim.api.nvim_buf_get_offset(buf, step > 0 and from or from + 1)
  while row >= 0 and row < count do
    local reach = vim.api.nvim_buf_get_offset(buf, step > 0 and row + 1 or row)
    if math.abs(reach - start) > MOST_BYTES_AROUND then
      break
    end
    row = row + step
  end
  local top, bottom = step > 0 and from or row + 1, step > 0 and row or from + 1
  return vim.tbl_map(items.valid_utf8, vim.api.nvim_buf_get_lines(buf, top, bottom, true))
end

---@param range reprise.inline.Range
---@param wish string
---@return string? problem
local function send(range, wish)
  local buf, cwd = range.buf, vim.fn.getcwd()
  local row = vim.api.nvim_buf_is_loaded(buf) and range:find()
  if not row then
    return "the lines have changed meanwhile"
  end
  local pasted = input.pasted(wish, cwd)
  wish = saved.expand(wish, {}) or wish
  local origin = { buf = buf, line1 = row + 1, line2 = row + #range.lines, cwd = cwd }
  local attachments, problem = context.resolve(pasted, wish, cwd, origin)
  if not attachments then
    return problem
  end
  local passage = {
    name = context.name_of(buf, cwd),
    language = vim.bo[buf].filetype,
    first = row + 1,
    lines = range.lines,
    before = lines_beside(buf, row - 1, -1),
    after = lines_beside(buf, row + #range.lines, 1),
  }
  local shown = registry.current and registry.current.status.agent
  ---@type reprise.inline.Edit
  local edit = {
    id = registry.new_id(),
    agent = config.agents()[shown] and shown or config.default_agent(),
    text = wish,
    place = context.place(origin),
    passage = passage,
    range = range,
    state = "running",
  }
  table.insert(edits, 1, edit)
  set_state(edit, "running")
  range.attached = vim.tbl_map(function(item)
    return item.label
  end, attachments)
  range:label(("● %s: %s"):format(edit.agent, text.cut(wish, 40)), "RepriseMuted")
  host.ask.start_rewrite({
    id = edit.id,
    agent = edit.agent,
    cwd = cwd,
    text = wish,
    passage = passage,
    attachments = attachments,
  }, function()
    await(edit)
  end, on_failure(edit))
end

---@param first integer A line of the current buffer.
---@param last integer
---@param wish? string Without one, the user is asked.
function M.start(first, last, wish)
  local buf = vim.api.nvim_get_current_buf()
  local whole = table.concat(vim.api.nvim_buf_get_lines(buf, first - 1, last, true), "\n")
  if not vim.bo[buf].modifiable then
    return notify.error("this buffer cannot be edited: 'modifiable' is off")
  elseif #whole > items.MOST_TEXT_BYTES then
    return notify.error("the range is over the limit of 1 MB of text")
  elseif items.valid_utf8(whole) ~= whole or whole:find("[%z\r]") then
    return notify.error("the range has bytes that a model would not give back: NUL, CR or no UTF-8")
  end
  local range = Range.new(buf, first, last)
  local function go(typed)
    if not (typed and typed:find("%S")) then
      return range:release()
    end
    local problem = send(range, typed)
    if problem then
      range:release()
      notify.error(problem)
    end
  end
  if wish then
    return go(wish)
  end
  local place = context.place({ buf = buf, line1 = first, line2 = last, cwd = vim.fn.getcwd() })
  input.ask(("Edit %s: "):format(place), go)
end

---@param among reprise.inline.Edit[]
---@param question string
---@param use fun(edit: reprise.inline.Edit)
local function choose(among, question, use)
  if #among == 1 then
    return use(among[1])
  end
  vim.ui.select(among, {
    prompt = question,
    format_item = function(edit)
      return ("%s (%s) %s"):format(edit.place, edit.state, text.cut(edit.text, 50))
    end,
  }, function(edit)
    if edit then
      use(edit)
    end
  end)
end

---@return boolean
function M.any_running()
  return vim.iter(edits):any(is_open)
end

---@param buf integer
---@return boolean
function M.runs_in(buf)
  return vim.iter(edits):any(function(edit)
    return is_open(edit) and edit.range.buf == buf
  end)
end

---Cancels the edit at the cursor; else any edit, unless the session shown is at work.
---@return boolean found
function M.cancel()
  local among, shown = vim.tbl_filter(has_cursor, edits), registry.current
  local at_work = { connecting = shown and not shown.status.draft, running = true, waiting = true }
  if #among == 0 and shown and (shown.sending > 0 or at_work[shown.status.state]) then
    return false
  end
  among = #among > 0 and among or vim.tbl_filter(is_open, edits)
  if #among > 0 then
    choose(among, "Cancel which edit?", function(edit)
      if is_open(edit) then
        set_state(edit, "cancelled")
        host.ask.cancel_rewrite({ id = edit.id })
        notify.info("cancelled the edit of " .. edit.place)
      end
    end)
  end
  return #among > 0
end

---Picks an edit that was made in this Neovim: the one at the cursor, if there is one.
---@param use fun(id: string) Gets its session.
function M.pick(use)
  if #edits == 0 then
    return notify.info("no edit was made in this Neovim. :Reprise history has earlier ones")
  end
  local here = vim.tbl_filter(has_cursor, edits)
  choose(#here > 0 and here or vim.list_slice(edits), "Open which edit?", function(edit)
    use(edit.id)
  end)
end

vim.api.nvim_create_autocmd("VimLeavePre", {
  group = vim.api.nvim_create_augroup("reprise.inline", {}),
  callback = function()
    for _, edit in ipairs(vim.tbl_filter(is_open, edits)) do
      notify.at_exit("quitting cut off the edit of " .. edit.place)
    end
  end,
})

return M
