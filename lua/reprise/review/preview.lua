-- Shows an edit that waits for permission in the code window, and answers it from there. It is
-- drawn on a copy, so neither the file nor its buffer changes.
local Window = require("reprise.review.window")
local ask = require("reprise.review.ask")
local buffers = require("reprise.ui.buffers")
local file_buffers = require("reprise.files.buffers")
local host = require("reprise.host")
local hunks = require("reprise.review.hunks")
local keys = require("reprise.ui.keys")
local marks = require("reprise.review.marks")
local notify = require("reprise.notify")
local proposals = require("reprise.review.proposal")
local requests = require("reprise.panel.requests")
local text = require("reprise.text")

local M = {}

local GROUP = "reprise.preview"

---@class reprise.review.Preview
---@field session reprise.Session
---@field proposal reprise.Proposal
---@field files reprise.review.Proposed[]
---@field window reprise.review.Window
---@field handlers reprise.Handlers
---@field shown_at number
---@field index integer
---@field hunks reprise.review.Hunk[]
---@field buf? integer
---@field drawn? string The window's size, when the marks were drawn.
---@field cursor? integer

---@type reprise.review.Preview?
local open

---@param stay? boolean The user has gone elsewhere, and keeps the focus there.
function M.close(stay)
  local own = open
  if own then
    open = nil
    vim.api.nvim_del_augroup_by_name(GROUP)
    own.window:give_back(not stay)
    buffers.wipe(own.buf)
  end
end

---@param own reprise.review.Preview
local function draw(own)
  local file, win, buf = own.files[own.index], own.window.id, own.buf --[[@as integer]]
  local counted = ("%d hunk%s"):format(#own.hunks, #own.hunks == 1 and "" or "s")
  own.window:draw_bar({
    hints = "preview",
    count = #own.files > 1 and ("Proposed %d/%d"):format(own.index, #own.files) or "Proposed",
    title = vim.fn.fnamemodify(file.path, ":~:."),
    is_path = true,
    state = file.note or counted,
  })
  own.drawn = marks.size(win)
  marks.clear(buf)
  local command = own.proposal.command ~= "" and "$ " .. own.proposal.command or nil
  local first = own.hunks[1] and own.hunks[1].new.first or 1
  marks.heading(win, first, { "? " .. own.proposal.title, command })
  if file.deleted then
    return marks.lines(buf, { first = 1, count = #file.old }, "RepriseDiffDelete")
  end
  local rest = "The transcript has all"
  marks.hunks({ win = win, buf = buf, old = file.old, hunks = own.hunks, rest = rest })
end

---@param own reprise.review.Preview
---@param hunk? reprise.review.Hunk
local function land(own, hunk)
  vim.api.nvim_win_call(own.window.id, function()
    vim.fn.cursor(hunk and hunk.new.first or 1, 1)
    vim.cmd("normal! zvzz")
  end)
  marks.reveal(own.window.id, true)
end

---@param own reprise.review.Preview
---@param index integer
---@param last? boolean On its last hunk.
local function show(own, index, last)
  local file, previous = own.files[index], own.buf
  local buf = buffers.create("proposed/" .. text.one_line(vim.fs.basename(file.path)))
  own.index, own.buf, own.hunks = index, buf, hunks.between(file.old, file.new)
  buffers.fill(buf, file.deleted and file.old or file.new)
  own.window:show(buf)
  buffers.wipe(previous)
  local real = file_buffers.find(file.path)
  vim.api.nvim_win_call(own.window.id, function()
    vim.bo[buf].filetype = real and vim.bo[real].filetype
      or vim.filetype.match({ buf = buf, filename = file.path })
      or ""
  end)
  vim.bo[buf].tabstop = vim.bo[real or buf].tabstop
  keys.map(buf, "preview", own.handlers)
  draw(own)
  land(own, own.hunks[last and #own.hunks or 1])
end

---@param own reprise.review.Preview
---@param proposal reprise.Proposal
local function present(own, proposal)
  own.proposal, own.files, own.shown_at = proposal, proposals.files(proposal), vim.uv.hrtime() / 1e6
  show(own, 1)
end

---The request may have been answered elsewhere or withdrawn, and the agent can change its diff.
---@param own reprise.review.Preview
---@param if_same? fun()
local function look_again(own, if_same)
  ask.proposed_edit({ id = own.session.id, question = own.proposal.question }, function(proposal)
    if open == own and not vim.deep_equal(proposal, own.proposal) then
      present(own, proposal)
      notify.warn("the agent has changed this edit")
    elseif open == own and if_same then
      if_same()
    end
  end, function()
    file_buffers.outside_cmdwin(function()
      local _ = open == own and M.close()
    end)
  end)
end

---@param own reprise.review.Preview
---@param direction 1|-1
local function step(own, direction)
  local found, line = own.hunks, vim.fn.line(".")
  for at = direction > 0 and 1 or #found, direction > 0 and #found or 1, direction do
    if (math.min(found[at].new.first, vim.fn.line("$")) - line) * direction > 0 then
      return land(own, found[at])
    end
  end
  if own.files[own.index + direction] then
    return show(own, own.index + direction, direction < 0)
  end
  notify.info("no more hunks")
end

---@param own reprise.review.Preview
---@return reprise.Handlers
local function handlers_of(own)
  ---@param act fun(question: integer)
  local function once_read(act)
    return function()
      requests.note_press()
      if vim.uv.hrtime() / 1e6 - own.shown_at < requests.READING_MS then
        return notify.info("not answered: too soon. Read the edit, then press again")
      end
      look_again(own, function()
        act(own.proposal.question)
      end)
    end
  end
  local function answering(choice)
    return once_read(function(question)
      host.ask.answer({ id = own.session.id, question = question, choice = choice })
      M.close()
    end)
  end
  local handlers = {
    allow = answering("allow_once"),
    reject = answering("reject_once"),
    explain = once_read(function(question) -- The edit stays in view until its request ends.
      require("reprise.session.rejecting").ask_why(own.session, question)
    end),
    close = M.close,
    help = function()
      keys.show_help("preview")
    end,
  }
  for name, direction in pairs({ next = 1, previous = -1 }) do
    handlers[name .. "_hunk"] = function()
      for _ = 1, vim.v.count1 do
        step(own, direction)
      end
    end
    handlers[name .. "_file"] = function()
      show(own, (own.index - 1 + direction * vim.v.count1) % #own.files + 1)
    end
  end
  return handlers
end

---@param own reprise.review.Preview
local function watch(own)
  local group, win = vim.api.nvim_create_augroup(GROUP, {}), own.window.id
  vim.api.nvim_create_autocmd("User", {
    group = group,
    pattern = { "RepriseSessionChanged", "ReprisePermission" },
    callback = function()
      look_again(own)
    end,
  })
  vim.api.nvim_create_autocmd("SafeState", {
    group = group,
    nested = true,
    callback = function()
      if vim.fn.getcmdwintype() ~= "" then
        return
      elseif not vim.api.nvim_win_is_valid(win) or vim.api.nvim_win_get_buf(win) ~= own.buf then
        return M.close(true)
      end
      local cursor, resized = vim.api.nvim_win_get_cursor(win)[1], own.drawn ~= marks.size(win)
      if resized then
        draw(own)
      end
      if resized or cursor ~= own.cursor then
        own.cursor = cursor
        marks.reveal(win)
      end
    end,
  })
end

---Shows the session's oldest request that has a diff.
---@param session reprise.Session
---@param make_way fun() Closes whatever else has the code window.
function M.open(session, make_way)
  ask.proposed_edit({ id = session.id }, function(proposal)
    M.close()
    make_way()
    local own = { session = session, window = Window.take() }
    own.handlers = handlers_of(own)
    open = own
    watch(own)
    present(own, proposal)
  end, notify.info)
end

return M
