-- What the keys of the transcript and the prompt do.
local answering = require("reprise.answering")
local host = require("reprise.host")
local keys = require("reprise.ui.keys")
local notify = require("reprise.notify")
local panel = require("reprise.ui.panel")
local prompt = require("reprise.ui.prompt")
local prompting = require("reprise.prompting")
local transcript = require("reprise.ui.transcript")

local M = {}

local FOLDED = { "thought", "tool", "activity", "unknown", "changes" }

---@param view reprise.View
---@return reprise.Block block, reprise.Target target, reprise.Document document, integer row
function M.under_cursor(view)
  local document, row = transcript.of(view).document, vim.fn.line(".") - 1
  return document:block_at(row), document:target_at(row), document, row
end

---@param register string
---@param lines string[]
local function yank(register, lines)
  vim.fn.setreg(register, lines, "l")
  if register ~= '"' then
    vim.fn.setreg('"', lines, "l")
  end
  notify.info(("%d line%s yanked"):format(#lines, #lines == 1 and "" or "s"))
end

---@param view reprise.View
---@param direction 1|-1
local function go_to_turn(view, direction)
  local block, _, document, row = M.under_cursor(view)
  local left, goal = vim.v.count1, direction > 0 and vim.fn.line("$") - 1 or 0
  for index = block.index, direction > 0 and document.last or document.first, direction do
    local each = document.blocks[index]
    local start = each.kind == "prompt" and document:markdown_of(each).row
    if start and (start - row) * direction > 0 then
      left = left - 1
      if left == 0 then
        goal = start
        break
      end
    end
  end
  vim.cmd("normal! m'")
  vim.api.nvim_win_set_cursor(0, { goal + 1, 0 })
end

---@param view reprise.View
---@return reprise.Handlers
local function in_transcript(view)
  local function request(name, arguments, on_result)
    host.request(name, vim.tbl_extend("keep", arguments, { id = view.id }), on_result)
  end
  local handlers = {}
  function handlers.open()
    local block, target, document = M.under_cursor(view)
    if target.choice then
      answering.by_key(view, target.choice, target.question)
    elseif target.queued then
      prompting.edit_queued(view, target.queued)
    elseif target.path and (block.kind == "changes" or block.kind == "footer") then
      handlers.jump()
    elseif vim.list_contains(FOLDED, block.kind) then
      local start = document:row_of(block) + 1
      local head = vim.fn.nextnonblank(start) -- the rest may be about to go
      if vim.fn.line(".") > head then
        vim.fn.cursor(head, 1)
      end
      request("toggle", { key = block.key })
    end
  end
  function handlers.jump()
    local _, target = M.under_cursor(view)
    local named = vim.fn.expand("<cfile>")
    local line = vim.api.nvim_get_current_line():match(vim.pesc(named) .. ":(%d+)")
    if target.path or named ~= "" then
      require("reprise.ui.code").jump(
        target.path and target or { path = named, line = tonumber(line) }
      )
    end
  end
  function handlers.remove()
    local _, target = M.under_cursor(view)
    if target.queued then
      request("unqueue", { run = target.queued })
    end
  end
  function handlers.next_turn()
    go_to_turn(view, 1)
  end
  function handlers.previous_turn()
    go_to_turn(view, -1)
  end
  function handlers.yank_code()
    local block, _, document, row = M.under_cursor(view)
    local region = document:markdown_of(block)
    if region then
      local first, last = require("reprise.ui.markdown").code_block(document.buf, region, row)
      if first and last then
        return yank(vim.v.register, vim.api.nvim_buf_get_lines(0, first, last + 1, true))
      end
    end
    notify.warn("the cursor is not in a code block")
  end
  function handlers.yank_answer()
    local register = vim.v.register
    request("answer_text", { key = M.under_cursor(view).key }, function(answer)
      if answer == "" then
        return notify.warn("this turn has no answer")
      end
      yank(register, vim.split(answer, "\n"))
    end)
  end
  function handlers.review()
    require("reprise.review").review_turn(view, M.under_cursor(view).key)
  end
  function handlers.undo()
    require("reprise.review").undo_from(view, M.under_cursor(view).key)
  end
  function handlers.compose()
    panel.focus("prompt")
    vim.cmd.startinsert({ bang = true })
  end
  function handlers.send()
    prompting.send_typed(view)
  end
  return handlers
end

---@param view reprise.View
---@return reprise.Handlers
local function in_prompt(view)
  local function recalling(step)
    return {
      when = function()
        return vim.fn.line(".") == (step > 0 and 1 or vim.fn.line("$")) and vim.fn.pumvisible() == 0
      end,
      run = function()
        prompt.recall(view, step)
      end,
    }
  end
  return {
    send = function()
      prompting.send_typed(view)
    end,
    steer = function()
      prompting.send_typed(view, true)
    end,
    older = recalling(1),
    newer = recalling(-1),
    drop = function()
      prompting.drop_attachment(view)
    end,
  }
end

---The keys that answer or cancel act on the buffer's own session, wherever it is shown.
---@param view reprise.View
---@param scope "transcript"|"prompt"
---@return reprise.Handlers
local function in_panel(view, scope)
  local handlers = {
    cancel = function()
      host.request("cancel", { id = view.id })
    end,
    allow = function()
      answering.by_key(view, "allow_once")
    end,
    reject = function()
      answering.by_key(view, "reject_once")
    end,
    hide = panel.hide,
    switch = function()
      panel.focus(scope == "prompt" and "transcript" or "prompt")
    end,
    help = function()
      keys.show_help(scope, "panel")
    end,
  }
  for _, name in ipairs({ "new", "history", "next", "previous", "option" }) do
    handlers[name] = function()
      vim.cmd.Reprise(name)
    end
  end
  return handlers
end

---@param view reprise.View
---@param buf integer
---@param scope "transcript"|"prompt"
function M.map(view, buf, scope)
  keys.map(buf, "panel", in_panel(view, scope))
  keys.map(buf, scope, (scope == "prompt" and in_prompt or in_transcript)(view))
end

return M
