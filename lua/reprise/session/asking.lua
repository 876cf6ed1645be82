-- Prompts that start in the code: a question about some lines, and the saved prompts.
local context = require("reprise.context")
local input = require("reprise.context.input")
local mentions = require("reprise.context.mentions")
local notify = require("reprise.notify")
local origin = require("reprise.context.origin")
local prompt = require("reprise.panel.prompt")
local registry = require("reprise.session.registry")
local saved = require("reprise.context.saved")
local sending = require("reprise.session.sending")
local switching = require("reprise.session.switching")
local text = require("reprise.text")

local M = {}

---@alias reprise.Lines { line1: integer, line2: integer }

---@param session reprise.Session
local function start_typing(session)
  switching.show({ focus = true })
  if vim.api.nvim_get_current_buf() == session.prompt.buf then
    vim.fn.cursor(vim.fn.line("$"), 1)
    vim.cmd.startinsert({ bang = true })
  end
end

---@param from reprise.context.Origin
---@return reprise.context.Attachment? attachment Without one, the user has been told why.
local function selection(from)
  local attachment, problem = context.gather_now("selection", from)
  if problem then
    notify.error(problem)
  end
  return attachment
end

---@param lines? reprise.Lines Of the current buffer. Without any, the cursor's place is attached.
---@param question? string Without one, the user goes to the prompt to type it.
function M.ask(lines, question)
  if lines and not question then
    return sending.add("selection", lines, start_typing)
  end
  local win, buf = origin.window(), vim.api.nvim_get_current_buf()
  local session = switching.show()
  local cwd = registry.folder(session)
  if lines and question then
    local from = { buf = buf, line1 = lines.line1, line2 = lines.line2, cwd = cwd }
    local about = selection(from)
    return about and sending.say(session, question, nil, about, from)
  end
  local cursor = win and context.cursor(win, cwd)
  if question then
    return sending.say(session, question, nil, cursor)
  end
  local attachments = vim.tbl_filter(function(attachment)
    return not attachment.cursor
  end, session.prompt.attachments)
  attachments[#attachments + 1] = cursor
  prompt.set_attachments(session, attachments)
  start_typing(session)
end

---@param name? string Without one, the user picks.
---@param lines? reprise.Lines
---@param more? string Goes after the saved text.
function M.saved(name, lines, more)
  local from = origin.get(vim.fn.getcwd())
  if lines then
    from.buf, from.line1, from.line2 = vim.api.nvim_get_current_buf(), lines.line1, lines.line2
  end
  ---@param chosen? string
  local function use(chosen)
    local wording = chosen and saved.text(chosen, from)
    if not wording then
      local names = table.concat(saved.names(), ", ")
      return chosen and notify.error(("no prompt is named %s. There are: %s"):format(chosen, names))
    end
    local session = switching.show()
    from.cwd = registry.folder(session)
    local function is_selection(mention)
      return mention.source == "selection" and not mention.in_code
    end
    local attachments = more and input.pasted(more, from.cwd) or {}
    if lines and not vim.iter(mentions.find(wording, from.cwd)):any(is_selection) then
      local about = selection(from)
      if not about then
        return
      end
      table.insert(attachments, about)
    end
    wording = wording .. (more and "\n\n" .. more or "")
    sending.send_aside(session, { text = wording, attachments = attachments }, from)
  end
  if name then
    return use(name)
  end
  vim.ui.select(saved.names(), {
    prompt = "Send which prompt?",
    format_item = function(each)
      return ("%s: %s"):format(each, text.cut(saved.text(each) or "", 60))
    end,
  }, use)
end

return M
