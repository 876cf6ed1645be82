-- :Reprise discard: the questions before it, and leaving the folder after it.
local host = require("reprise.host")
local notify = require("reprise.notify")
local panel = require("reprise.panel")
local paths = require("reprise.worktrees.paths")
local prompt = require("reprise.panel.prompt")
local registry = require("reprise.session.registry")
local switching = require("reprise.session.switching")

local M = {}

---@alias reprise.Standing { win: integer, command: "cd"|"tcd"|"lcd", folder: string }

---@return reprise.Standing[] # Taken beforehand: Neovim cannot name a folder that is gone.
local function current_folders()
  local all = {}
  for _, win in ipairs(vim.api.nvim_list_wins()) do
    local tab, number = unpack(vim.fn.win_id2tabwin(win))
    local function add(command, is_set, ...)
      all[#all + 1] = is_set and { win = win, command = command, folder = vim.fn.getcwd(...) }
        or nil
    end
    add("cd", #all == 0, -1, -1)
    add("tcd", number == 1 and vim.fn.haslocaldir(-1, tab) == 1, -1, tab)
    add("lcd", number > 0 and vim.fn.haslocaldir(number, tab) == 1, number, tab)
  end
  return all
end

---@return integer[] pids The terminal's interface is a process too, and follows `:cd`.
local function own_processes()
  local pids = { vim.uv.os_getpid() }
  for _, ui in ipairs(vim.api.nvim_list_uis()) do
    local pid = vim.tbl_get(vim.api.nvim_get_chan_info(ui.chan), "client", "attributes", "pid")
    pids[#pids + 1] = tonumber(pid) or ui.stdout_tty and vim.uv.os_getppid() or nil
  end
  return pids
end

---@return string[] paths Not the panel's buffers, whose names Neovim puts in the current folder.
local function unsaved_files()
  local names = {}
  for _, info in ipairs(vim.fn.getbufinfo({ bufmodified = 1 })) do
    local kind = vim.bo[info.bufnr].buftype
    names[#names + 1] = (kind == "" or kind == "acwrite") and info.name or nil
  end
  return names
end

---@param tree reprise.Tree
---@param folders reprise.Standing[]
local function leave_folders(tree, folders)
  for _, each in ipairs(folders) do
    local below = paths.below(tree.top, each.folder)
    if below and vim.api.nvim_win_is_valid(each.win) then
      local folder = vim.fs.joinpath(tree.main, below)
      vim.api.nvim_win_call(each.win, function()
        vim.cmd[each.command](vim.fn.fnameescape(vim.uv.fs_stat(folder) and folder or tree.main))
      end)
    end
  end
end

---Its files give way to the main folder's, so that no window closes.
---@param tree reprise.Tree
local function leave_buffers(tree)
  for _, buf in ipairs(paths.buffers_under(tree.top)) do
    if not vim.bo[buf].modified then
      local path = vim.fs.joinpath(tree.main, paths.below(tree.top, vim.api.nvim_buf_get_name(buf)))
      for _, win in ipairs(vim.fn.win_findbuf(buf)) do
        local other = vim.fn.filereadable(path) == 1 and vim.fn.bufadd(path)
          or vim.api.nvim_create_buf(true, false)
        vim.bo[other].buflisted = true
        pcall(vim.api.nvim_win_set_buf, win, other) -- not with 'winfixbuf'
      end
      pcall(vim.api.nvim_buf_delete, buf, {}) -- 'bufhidden' may have done it
    end
  end
end

---@param tree reprise.Tree
---@param folders reprise.Standing[]
local function leave(tree, folders)
  for _, tab in ipairs(vim.api.nvim_list_tabpages()) do
    if vim.t[tab].reprise_worktree == tree.top then
      pcall(vim.cmd.tabclose, vim.api.nvim_tabpage_get_number(tab)) -- the last one stays
    end
  end
  leave_folders(tree, folders)
  leave_buffers(tree)
end

---A draft has nothing to come back to, so what was typed in it goes to a new one.
---@param draft reprise.Session
local function replace_draft(draft)
  local typed = prompt.take(draft)
  local session = registry.current == draft and switching.start_draft(draft.status.agent)
  prompt.put(session or draft, typed)
end

---@param tree reprise.Tree
---@param doubts reprise.Doubts
---@param go_on fun(keep_files: boolean)
---@param kept fun()
local function ask(tree, doubts, go_on, kept)
  local title, choices = ("Discard %s?"):format(tree.name), { "Discard it", "Keep the worktree" }
  local files, others = paths.a_few(doubts.files), paths.a_few(doubts.sessions)
  if doubts.for_good and tree.exists then
    title = ("%s cannot be saved: its repository is gone. Delete it for good?"):format(tree.name)
    choices = { "Keep it", "Delete it" }
  elseif doubts.for_good then
    title = ("Delete the saved work of %s for good?"):format(tree.name)
    choices = { "Delete it", "Keep it" }
  elseif doubts.files[1] then
    title = title .. (others == "" and " Git cannot save some new files" or "")
    choices = { "Discard, and set aside " .. files, "Discard, and delete " .. files, choices[2] }
  end
  title = title .. (others == "" and "" or " Also open in it: " .. others)
  local listing = #doubts.files > paths.NAMED and ("List all %d"):format(#doubts.files) or nil
  choices[#choices + 1] = listing
  vim.ui.select(choices, { prompt = title }, function(choice, index)
    if choice and choice == listing then
      vim.ui.select(doubts.files, { prompt = "Ignored files, and new repositories" }, function()
        ask(tree, doubts, go_on, kept)
      end)
    elseif choice and not vim.startswith(choice, "Keep") then
      go_on(index == 1)
    else
      kept()
    end
  end)
end

---@param name? string By default, the worktree of the session shown.
---@param agreed? reprise.Doubts
---@param keep_files? boolean
---@param session? reprise.Session
---@param done? fun() Called at the end, also if it was not discarded.
function M.discard(name, agreed, keep_files, session, done)
  done = done or function() end
  session = session or registry.current
  local folders, was_in = current_folders(), session and session.status.worktree
  host.ask.discard_worktree({
    id = session and session.id,
    name = name,
    cwd = panel.working_folder(),
    pids = own_processes(),
    unsaved = unsaved_files(),
    agreed = agreed,
    keep_files = keep_files,
  }, function(outcome)
    local tree, doubts = outcome.worktree, outcome.doubts
    if doubts then
      return ask(tree, doubts, function(keep)
        M.discard(tree.name, doubts, keep, session, done)
      end, done)
    end
    leave(tree, folders)
    local is_its = session ~= nil and (was_in or session.status.worktree or tree.name) == tree.name
    if session and is_its and session.own_worktree and session.status.draft then
      replace_draft(session)
    end
    local again = outcome.saved and (". :Reprise visit %s brings it back"):format(tree.name) or ""
    notify.info(("discarded %s%s"):format(tree.name, again))
    if outcome.unnamed[1] then
      local list = table.concat(outcome.unnamed, ", ")
      notify.warn("its inner branches and stashes come back only by their commits: " .. list)
    end
    done()
  end, function(message)
    host.report(message)
    done()
  end)
end

return M
