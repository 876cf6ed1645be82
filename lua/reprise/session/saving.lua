-- Adds the conversations to a file that :mksession has written. restoring.lua is the other side.
-- It gets a line of its own, since 'sessionoptions' may leave out our windows and all variables,
-- and since that line also makes a plugin manager load us.
local registry = require("reprise.session.registry")

local M = {}

local CALL = 'silent! lua require("reprise.session.restoring").restore'
---SessionWritePost also follows :mkview, and at exit the file may be yesterday's.
local FRESH_SECONDS = 5

---@param session? reprise.Session
---@return string? id Nothing for a draft, which is no conversation yet.
local function id_of(session)
  return session and not session.status.draft and session.id:match("^%x+$") or nil
end

---@return reprise.SavedSessions
local function describe()
  local tabs = vim.list_contains(vim.opt.sessionoptions:get(), "tabpages")
      and vim.api.nvim_list_tabpages()
    or { vim.api.nvim_get_current_tabpage() }
  local saved, focus = { open = {}, tabs = {} }, vim.api.nvim_get_current_win()
  for _, session in ipairs(registry.sorted_by("number")) do
    saved.open[#saved.open + 1] = id_of(session)
  end
  for number, tab in ipairs(tabs) do
    local seat = registry.seat(tab)
    local panel = seat.panel
    local here = panel and panel.tab == tab and panel or {}
    saved.tabs[number] = {
      id = id_of(seat.session),
      -- A float would cover the code, and take the focus.
      panel = panel and not panel.floating or nil,
      size = here.by_hand,
      focus = here.prompt == focus and "prompt" or here.transcript == focus and "transcript" or nil,
    }
    if here.position == "tab" then
      saved.tabs[number].of = vim.iter(ipairs(tabs)):find(function(_, other)
        return other ~= tab and registry.seat(other) == seat
      end)
    end
  end
  return saved
end

function M.amend()
  local path = vim.v.this_session
  local stat = path ~= "" and vim.uv.fs_stat(path)
  if not stat or stat.type ~= "file" or os.time() - stat.mtime.sec > FRESH_SECONDS then
    return
  end
  local lines = vim.fn.readfile(path)
  for index, line in ipairs(lines) do
    if vim.startswith(line, CALL) then
      return
    end
    -- The name may still be in use when the file is read, which would be an error.
    local ours = line:find("^file .*Reprise:\\ ") or line:find("^file reprise://")
    lines[index] = ours and "file reprise://closed/" .. index or line
  end
  if next(registry.all) then
    table.insert(
      lines,
      ("%s(%s)"):format(CALL, vim.inspect(describe(), { newline = " ", indent = "" }))
    )
    vim.fn.writefile(lines, path)
  end
end

return M
