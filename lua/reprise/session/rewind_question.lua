-- Asks whether a rewind takes back the conversation, the files or both. Every row is an answer.
local bar = require("reprise.review.bar")
local buffers = require("reprise.ui.buffers")
local keys = require("reprise.ui.keys")
local questions = require("reprise.review.questions")
local text = require("reprise.text")

local M = {}

---What an 80-column screen leaves, after a picker's border and numbers.
local WIDTH = 68
local VERBS = { added = "remove", deleted = "restore", modified = "revert", renamed = "move back" }

---@param lead string
---@param files reprise.review.File[]
---@return string label With as many of them as fit.
local function naming(lead, files)
  local function more(named)
    return named < #files and (", %d more"):format(#files - named) or ""
  end
  local verb = VERBS[files[1].status] .. " "
  local label = lead .. verb .. bar.cut_path(files[1].path, WIDTH - #lead - #verb - #more(1))
  for index = 2, #files do
    local same = files[index].status == files[index - 1].status
    local name = (same and "" or VERBS[files[index].status] .. " ")
      .. text.one_line(files[index].path)
    if vim.api.nvim_strwidth(label .. ", " .. name .. more(index)) > WIDTH then
      return label .. more(index - 1)
    end
    label = label .. ", " .. name
  end
  return label
end

---@param file reprise.review.File
---@return reprise.Chunk[] row What going back does to it.
local function row_of(file)
  local row = { { " " .. text.fit(VERBS[file.status], 10) }, { text.one_line(file.path) } }
  if file.binary or not file.added then
    table.insert(row, { file.binary and " binary" or " changed since", "RepriseMuted" })
  else
    table.insert(row, { " +" .. file.removed, "RepriseAdded" })
    table.insert(row, { " -" .. file.added, "RepriseRemoved" })
  end
  return row
end

---@param plan reprise.Rewind
---@param on_close fun()
local function list(plan, on_close)
  buffers.stop_insert()
  local buf, columns, lines = buffers.create(), buffers.screen()
  buffers.draw(buf, vim.tbl_map(row_of, plan.files))
  local width = math.max(1, math.min(WIDTH + 8, columns - 2))
  local height = math.max(1, math.min(#plan.files, lines - 2))
  local close = keys.first("help", "close")
  local win = vim.api.nvim_open_win(buf, true, {
    relative = "editor",
    row = (lines - height - 2) / 2,
    col = (columns - width - 2) / 2,
    width = width,
    height = height,
    border = buffers.border(),
    title = (" Going back to before turn %d would "):format(plan.turn),
    footer = close and (" %s back to the question "):format(close) or "",
    zindex = 60,
  })
  vim.bo[buf].bufhidden = "wipe"
  keys.map(buf, "help", { close = keys.close_window })
  vim.api.nvim_create_autocmd("WinLeave", {
    pattern = ("<buffer=%d>"):format(buf),
    once = true,
    callback = vim.schedule_wrap(function()
      buffers.wipe(buf)
      on_close()
    end),
  })
  buffers.dress(win, "reprise-rewind", { wrap = false })
end

---@param plan reprise.Rewind With files.
---@param conversation? boolean True if that is settled.
---@param on_choice fun(choice?: reprise.RewindOptions)
function M.ask(plan, conversation, on_choice)
  local files = questions.files(#plan.files)
  local them = #plan.files == 1 and "file" or files
  local choices = {
    { naming(("Conversation and %s: "):format(files), plan.files), files = true },
    { "Conversation only", files = false },
    { "Only the " .. them, files = true, conversation = false },
    { ("List the %s first"):format(them) },
  }
  if conversation then
    table.remove(choices, 3)
  end
  vim.ui.select(choices, {
    prompt = ("Rewind to before turn %d, “%s”"):format(plan.turn, text.cut(plan.text, 40)),
    format_item = function(choice)
      return choice[1]
    end,
  }, function(choice)
    if not choice or choice.files ~= nil then
      return on_choice(choice)
    end
    vim.schedule(function() -- a picker gives the focus back after this call
      list(plan, function()
        M.ask(plan, conversation, on_choice)
      end)
    end)
  end)
end

return M
