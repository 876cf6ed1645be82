-- Buffer-local keys as the user has configured them, and the `g?` list.
local buffers = require("reprise.ui.buffers")
local config = require("reprise.config")
local defaults = require("reprise.config.keys")
local registry = require("reprise.session.registry")
local text = require("reprise.text")

local M = {}

---Longer than it takes from a count to its command.
local FOLLOWING_MS = 250

---The subcommand that does an action from any window.
local COMMANDS = {
  allow = "allow",
  reject = "reject",
  cancel = "cancel",
  waiting = "back",
  history = "history",
  preview = "preview",
  review = "review",
  undo = "undo",
}

---@class reprise.Conditional
---@field when fun(...): boolean While this is false, the key does what it does elsewhere.
---@field run fun(...)

---@class reprise.Numbered
---@field numbered fun(number: integer, key: string): fun(...)|reprise.Conditional For each of the action's keys in a mode, from 1.

---@alias reprise.Handlers table<string, fun(...)|reprise.Conditional|reprise.Numbered>

---@param scope string
---@param name string
---@return string[]
local function keys_of(scope, name)
  local keys = config.options.keys[scope][name]
  return type(keys) == "table" and keys or { keys or nil }
end

---@param scope string
---@param name string
---@param insert? boolean Prefer one that works in Insert mode.
---@return string? key To show in a hint.
function M.first(scope, name, insert)
  local keys = keys_of(scope, name)
  local key = vim.iter(keys):find(function(each)
    return vim.startswith(each, "i_") == (insert or false)
  end) or keys[1]
  return key and (key:gsub("^i_", ""))
end

---@return "n"|"i"|nil mode The mode whose keys count now, or once the command in hand is over.
function M.mode()
  local mode = vim.api.nvim_get_mode().mode
  return (mode:find("^[iR]") or mode:find("^ni")) and "i" or mode:find("^[ncr]") and "n" or nil
end

---What to show for an action of the panel, given the user's present mode and window.
---@param name string
---@param session? reprise.Session The one that the hint is about. By default this tab page's.
---@param number? integer Which of its keys, for an action that has one for each number.
---@return string? hint A key that does it from here, else a command, else nothing.
function M.hint(name, session, number)
  local skipped = 1
  session = session or registry.current
  local owner, scope = registry.owner_of(vim.api.nvim_get_current_buf())
  local mode = M.mode()
  if not (mode and session) then
    return nil
  end
  local front = vim.t.reprise_front_window -- the live view's preview
  local previewed = front and registry.owner_of(vim.fn.winbufnr(front)) == session
  for _, each in ipairs(owner == session and { scope, "panel" } or previewed and { "live" } or {}) do
    for _, key in ipairs(keys_of(each, name)) do
      local lhs, insert = key:gsub("^i_", "")
      if (insert == 1) == (mode == "i") then
        if skipped == (number or 1) then
          return lhs ~= tostring(number) and lhs or nil -- the number is shown anyway
        end
        skipped = skipped + 1
      end
    end
  end
  local by_command = mode == "n" and COMMANDS[name] and session == registry.current and not front
  return by_command and ":Reprise " .. COMMANDS[name] or nil
end

---Fills in a label such as "{review} review  {undo} undo". A phrase is left out if its action
---cannot be done from where the user is, or if there is no room for all of it.
---@param label string
---@param buf integer The transcript that it is drawn in.
---@param room? integer In cells. It counts only for phrases with an action.
---@param pointed? boolean Its actions need the cursor on it, as those of an earlier turn do.
---@return string
function M.fill(label, buf, room, pointed)
  local session, phrases = registry.owner_of(buf), {}
  local usable = session and (not pointed or buf == vim.api.nvim_get_current_buf())
  for phrase in vim.gsplit(label, "  ", { plain = true }) do
    local before, name, number, after = phrase:match("^(.-){([%l_]+)(%d*)}(.*)$")
    local keys = config.options.keys
    if name and (keys.panel[name] ~= nil or keys.transcript[name] ~= nil) then
      local hint = usable and M.hint(name, session, tonumber(number))
      local says_it = hint and vim.startswith(hint, ":Reprise") and after == " " .. name
      phrases[#phrases + 1] = hint and before .. hint .. (says_it and "" or after) or nil
      if hint and room and vim.api.nvim_strwidth(table.concat(phrases, "  ")) > room then
        table.remove(phrases)
      end
    else
      table.insert(phrases, phrase)
    end
  end
  return table.concat(phrases, "  ")
end

---@return string keys What a mapping has used up of a command, for a key that it passes on.
local function typed_before()
  local once = vim.api.nvim_get_mode().mode:find("^ni") and vim.keycode("<C-\\><C-o>") or ""
  local unnamed = vim.o.clipboard:find("unnamedplus") and "+"
    or vim.o.clipboard:find("unnamed") and "*"
    or '"'
  local register = vim.v.register ~= unnamed and '"' .. vim.v.register or ""
  return once .. register .. (vim.v.count > 0 and vim.v.count or "")
end

---@param key string
---@return string? following Another key that comes at once, as in `2j`. It stays unread.
function M.following(key)
  local following = ""
  vim.wait(FOLLOWING_MS, function()
    following = vim.fn.getcharstr(1)
    return following ~= ""
  end, 5)
  return following ~= "" and following ~= vim.keycode(key) and following or nil
end

---Through tmux or a slow link, `<Esc>yy` after some typing arrives as `<M-y>y`.
---@param key string
---@return boolean
local function is_escape(key)
  return key:find("^<M%-.>$") ~= nil and vim.fn.wordcount().words > 0 and M.following(key) ~= nil
end

---@param buf integer
---@param scope string
---@param handlers reprise.Handlers
---@param ... any What each handler is called with.
function M.map(buf, scope, handlers, ...)
  local arguments = { ... }
  for _, action in ipairs(defaults[scope]) do
    local counts = { [0] = 0, 0 }
    for _, key in ipairs(keys_of(scope, action.name)) do
      local lhs, insert = key:gsub("^i_", "")
      local handler = handlers[action.name]
      if not handler then
        break
      end
      counts[insert] = counts[insert] + 1
      if type(handler) == "table" and handler.numbered then
        handler = handler.numbered(counts[insert], lhs)
      end
      local function run()
        if insert == 1 and action.name ~= "steer" and is_escape(lhs) then
          vim.api.nvim_feedkeys(vim.keycode("<Esc>") .. lhs:sub(4, 4), "in", false)
        elseif type(handler) == "function" then
          handler(unpack(arguments))
        elseif handler.when(unpack(arguments)) then
          handler.run(unpack(arguments))
        else
          vim.api.nvim_feedkeys(
            (insert == 0 and typed_before() or "") .. vim.keycode(lhs),
            "in",
            false
          )
        end
      end
      -- Not vim.keymap.set: its option for the buffer has another name from Neovim 0.12 on.
      local options = { callback = run, noremap = true, nowait = true, desc = action.desc }
      vim.api.nvim_buf_set_keymap(buf, insert == 1 and "i" or "n", lhs, "", options)
    end
  end
end

---As if typed, so that Neovim itself says why the last window cannot close.
function M.close_window()
  vim.api.nvim_feedkeys(vim.keycode("<C-w>c"), "in", false)
end

---@param keys string[]
---@return string label A key that works in both modes is named once.
local function label(keys)
  local shown = vim.tbl_filter(function(key)
    return not (vim.startswith(key, "i_") and vim.list_contains(keys, key:sub(3)))
  end, keys)
  local joined = table.concat(shown, " "):gsub("1 2 3 4 5 6 7 8 9", "1…9")
  return (joined:gsub("(i_<M%-1>) .* i_(<M%-9>)", "%1…%2"))
end

---@param ... string Scopes.
function M.show_help(...)
  M.show_help_of(nil, ...)
end

---@param handlers? reprise.Handlers Only the actions that these have.
---@param ... string Scopes.
function M.show_help_of(handlers, ...)
  local rows, key_width, desc_width = {}, 0, 0
  for _, scope in ipairs({ ... }) do
    for _, action in ipairs(defaults[scope]) do
      local keys = label(keys_of(scope, action.name))
      if keys ~= "" and (not handlers or handlers[action.name]) then
        table.insert(rows, { keys, action.desc })
        key_width = math.max(key_width, vim.api.nvim_strwidth(keys))
        desc_width = math.max(desc_width, #action.desc)
      end
    end
  end
  buffers.stop_insert()
  local buf = buffers.create()
  local drawn = vim.tbl_map(function(row)
    return { { " " }, { text.fit(row[1], key_width + 2), "RepriseKey" }, { row[2] } }
  end, rows)
  buffers.draw(buf, drawn)
  local columns, lines = buffers.screen()
  local width = math.min(key_width + desc_width + 4, columns - 2)
  local height = math.min(#rows, lines - 2)
  local win = vim.api.nvim_open_win(buf, true, {
    relative = "editor",
    row = (lines - height - 2) / 2,
    col = (columns - width - 2) / 2,
    width = math.max(1, width),
    height = math.max(1, height),
    border = buffers.border(),
    title = " Keys ",
    zindex = 60,
  })
  vim.bo[buf].bufhidden = "wipe"
  M.map(buf, "help", { close = M.close_window })
  vim.api.nvim_create_autocmd({ "WinLeave", "VimResized" }, {
    once = true,
    callback = vim.schedule_wrap(function()
      buffers.wipe(buf)
    end),
  })
  buffers.dress(win, "reprise-keys", { wrap = false })
end

return M
