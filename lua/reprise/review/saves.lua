-- Tells the host which files the user saves while an agent may be at work: those
-- changes are not the agent's.
local buffers = require("reprise.files.buffers")
local host = require("reprise.host")
local registry = require("reprise.session.registry")

---An idle agent can wake by itself.
---@return boolean
local function any_watched()
  if package.loaded["reprise.inline"] and require("reprise.inline").any_running() then
    return true
  end
  if require("reprise.host.elsewhere").any_at_work() then
    return true
  end
  return vim.iter(pairs(registry.all)):any(function(_, session)
    local attached = session.status.state == "idle" or session.status.state == "waiting"
    return session.sending > 0 or session.work ~= "none" or attached
  end)
end

---@param name string
local function tell(name)
  -- The agent may have moved the file already.
  host.ask.file_saved({ path = vim.text.hexencode(buffers.resolved(name)) })
end

---@type table<integer, { tick: integer, saves: integer }> By buffer, while a session is watched.
local known = {}

---A write from an autocommand that is not nested, as in most autosaves, fires no event.
local function find_silent_saves()
  if not any_watched() then
    known = {}
    return
  end
  for _, buf in ipairs(vim.api.nvim_list_bufs()) do
    local last, tick = known[buf], vim.api.nvim_buf_get_changedtick(buf)
    if
      not last or (last.tick ~= tick and vim.bo[buf].buftype == "" and not vim.bo[buf].modified)
    then
      known[buf] = { tick = tick, saves = vim.fn.undotree(buf).save_last }
      if last and known[buf].saves > last.saves then
        tell(vim.api.nvim_buf_get_name(buf))
        require("reprise.files.announce").saved(vim.api.nvim_buf_get_name(buf))
      end
    end
  end
end

local group = vim.api.nvim_create_augroup("reprise.review.saves", {})
vim.api.nvim_create_autocmd({ "BufWritePost", "FileWritePost", "FileAppendPost" }, {
  group = group,
  callback = function(event)
    known[event.buf] = nil
    if not vim.b[event.buf].reprise_agent_writes and any_watched() then
      tell(event.match)
    end
  end,
})
vim.api.nvim_create_autocmd("BufReadPost", { -- an undo file brings its own count
  group = group,
  callback = function(event)
    known[event.buf] = nil
  end,
})
vim.api.nvim_create_autocmd("SafeState", { group = group, callback = find_silent_saves })
