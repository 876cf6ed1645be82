-- The default keys, by where they work. This table drives the mappings, `g?` and the `keys` option.
-- A key is for Normal mode, or with "i_" before it for Insert mode.

---@class reprise.Key
---@field name string
---@field keys string[]
---@field desc string

---@param name string
---@param keys string Separated by spaces. "*" before a key stands for both modes.
---@param desc string
---@return reprise.Key
local function key(name, keys, desc)
  return { name = name, keys = vim.split(keys:gsub("%*(%S+)", "%1 i_%1"), " "), desc = desc }
end

local NUMBERS = "1 2 3 4 5 6 7 8 9"
  .. " i_<M-1> i_<M-2> i_<M-3> i_<M-4> i_<M-5> i_<M-6> i_<M-7> i_<M-8> i_<M-9>"

---@type table<string, reprise.Key[]>
return {
  panel = {
    key("cancel", "<C-c> i_<M-c>", "Cancel the turn"),
    key("allow", "ga i_<M-y>", "Allow the oldest request, once"),
    key("reject", "gd i_<M-n>", "Reject the oldest request, once"),
    key("explain", "gD i_<M-e>", "Reject it, and say why"),
    key("choose", NUMBERS, "Answer it with that option"),
    key("waiting", "gW i_<M-w>", "Go to the session that waits"),
    key("mode", "*<S-Tab>", "Switch to the next mode"),
    key("preview", "gp i_<M-p>", "Preview a requested edit in the code window"),
    key("new", "gN", "Start a new draft"),
    key("history", "gh", "Search the history"),
    key("next", "]r", "Next live session"),
    key("previous", "[r", "Previous live session"),
    key("next_branch", "]b", "Next branch of this conversation"),
    key("previous_branch", "[b", "Previous branch of this conversation"),
    key("option", "go", "Set the mode, model or an option"),
    key("switch", "<Tab>", "Go to the other window"),
    key("hide", "q", "Hide the panel"),
    key("help", "g? i_<C-/> i_<C-_>", "List the keys"),
  },
  prompt = {
    key("send", "*<C-s> <CR>", "Send"),
    key("steer", "gs i_<M-s>", "Send into the running turn"),
    key("older", "<C-p> *<Up>", "Earlier prompt, on the first line"),
    key("newer", "<C-n> *<Down>", "Later prompt, on the last line"),
    key("drop", "gX", "Remove an attachment"),
    key("image", "gV i_<M-v>", "Attach the clipboard's image"),
    key("review", "gR i_<M-r>", "Review the last changes"),
  },
  transcript = {
    key("open", "<CR>", "Expand, follow, choose or edit this"),
    key("jump", "gf", "Go to this file and line"),
    key("browse", "gx", "Open this address or image"),
    key("remove", "dd", "Drop this queued prompt, or stop this subagent"),
    key("next_turn", "]]", "Next turn"),
    key("previous_turn", "[[", "Previous turn"),
    key("yank_code", "gy", "Yank this code block"),
    key("yank_answer", "gY", "Yank this answer"),
    key("review", "R", "Review this turn's changes"),
    key("undo", "U", "Put the files back as before this turn"),
    key("rewind", "gb", "Go back to before this turn"),
    key("compose", "i a", "Write a prompt"),
    key("send", "<C-s>", "Send what is in the prompt"),
  },
  review = {
    key("next_hunk", "]c", "Next hunk, also in the next file"),
    key("previous_hunk", "[c", "Previous hunk, also in the previous file"),
    key("next_file", "]f", "Next file"),
    key("previous_file", "[f", "Previous file"),
    key("keep", "dp", "Keep this hunk; in the list, this file"),
    key("revert", "do", "Revert this hunk; in the list, this file"),
    key("keep_file", "dP", "Keep this file"),
    key("revert_file", "dO", "Revert this file"),
    key("redo", "du", "Take back the last revert"),
    key("quote", "dc", "Comment on this hunk in the next prompt"),
    key("quickfix", "dq", "Move the changes to the quickfix list"),
    key("stage", "dS", "Stage what is kept, in all files"),
    key("layout", "dD", "Switch between your window and the tab page"),
    key("close", "q", "Close the review"),
    key("help", "g?", "List the keys"),
  },
  review_list = {
    key("open", "<CR>", "In the list: go to this file"),
  },
  conflict = {
    key("next_conflict", "]c", "Next conflict, also in the next file"),
    key("previous_conflict", "[c", "Previous conflict, or another file's"),
    key("take_main", "d<", "Take the main folder's side, on the left"),
    key("take_worktree", "d>", "Take the worktree's side, on the right"),
    key("take_both", "d=", "Take both, the main folder's first"),
    key("close", "q", "Close; :Reprise merge comes back here"),
    key("help", "g?", "List the keys"),
  },
  preview = {
    key("allow", "ga", "Allow this edit, once"),
    key("reject", "gd", "Reject this edit, once"),
    key("explain", "gD", "Reject it, and say why"),
    key("next_hunk", "]c", "Next hunk, also in the next file"),
    key("previous_hunk", "[c", "Previous hunk, also in the previous file"),
    key("next_file", "]f", "Next file"),
    key("previous_file", "[f", "Previous file"),
    key("close", "q", "Close the preview, and answer later"),
    key("help", "g?", "List the keys"),
  },
  history = {
    key("live", "*<C-l>", "Live sessions, or the history"), -- first, so that another may take its key
    key("open", "*<CR>", "Open the session"),
    key("down", "*<C-n> *<Down> j", "Next row"),
    key("up", "*<C-p> *<Up> k", "Previous row"),
    key("mark", "*<Tab>", "Mark the row, to act on several"),
    key("scope", "*<C-a>", "This project, or all"),
    key("agent", "*<C-g>", "One agent, or all"),
    key("filter", "*<C-f>", "Current, pinned or archived"),
    key("attach", "*<C-o> @", "Attach it to the prompt"),
    key("rename", "*<C-e>", "Rename"),
    key("pin", "*<C-t>", "Pin to the top, or unpin"),
    key("archive", "*<C-y>", "Archive, or bring back"),
    key("delete", "*<C-x>", "Delete"),
    key("scroll_down", "*<C-d>", "Scroll the preview down"),
    key("scroll_up", "*<C-u>", "Scroll the preview up"),
    key("close", "<Esc> q *<C-c>", "Close"),
    key("help", "g? i_<C-/> i_<C-_>", "List the keys"),
  },
  blame = {
    key("open", "<CR>", "Open the conversation at this turn"),
    key("file", "gh", "List the conversations that changed the file"),
    key("close", "q <Esc>", "Close"),
  },
  live = {
    key("allow", "ga i_<M-y>", "Allow the request shown, once"),
    key("reject", "gd i_<M-n>", "Reject it, once"),
    key("explain", "gD i_<M-e>", "Reject it, and say why"),
    key("choose", NUMBERS, "Answer it with that option"),
    key("waiting", "gW i_<M-w>", "Select the next session that waits"),
    key("cancel", "gc i_<M-c>", "Cancel this session's turn"),
  },
  race = {
    key("compare", "<CR>", "Compare the versions of this file"),
    key("next_file", "]f", "Compare the next file"),
    key("previous_file", "[f", "Compare the previous file"),
    key("next", "<Tab>", "Next column"),
    key("previous", "<S-Tab>", "Previous column"),
    key("allow", "ga", "Allow its request, once"),
    key("reject", "gd", "Reject it, once"),
    key("explain", "gD", "Reject it, and say why"),
    key("choose", "1 2 3 4 5 6 7 8 9", "Answer it with that option"),
    key("cancel", "gc", "Cancel its turn"),
    key("merge", "gm", "Merge this one"),
    key("review", "R", "Review its changes"),
    key("open", "go", "Open its session in the panel"),
    key("live", "gl", "Watch it in the live view"),
    key("close", "q", "Back to the results; from there, close"),
    key("help", "g?", "List the keys"),
  },
  help = {
    key("close", "q <Esc> g?", "Close the list of keys"),
  },
  log = {
    key("close", "q", "Close the log"),
  },
}
