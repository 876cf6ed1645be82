-- Completion in the prompt: with Neovim's own popup, unless a completion plugin claims it.

local conversations = require("reprise.completion.conversations")
local mentions = require("reprise.context.mentions")
local paths = require("reprise.completion.paths")
local saved = require("reprise.context.saved")

local M = {}

---@class reprise.completion.Session
---@field id? string
---@field cwd string
---@field commands? { name: string, description: string?, hint: string? }[]

---@class reprise.completion.Candidate
---@field word string replaces the text from the "@" or "/" on
---@field label string
---@field kind "File"|"Folder"|"Keyword"|"Reference"
---@field also? string More text that a plugin may match it by.
---@field summary? string
---@field description? string

local LONGEST_QUERY, SUMMARY_LENGTH = 200, 60
local FILES_BEFORE_CONVERSATIONS = 5
local NAMED = vim.tbl_extend("error", mentions.SOURCES, { ["chat:"] = "A past conversation" })

---@class reprise.completion.Prompt
---@field get_session fun(): reprise.completion.Session?
---@field claimed? fun() By a completion plugin, whose menu this renews.
---@field offered? table[] The agent's commands when a slash was last completed.

---@type table<integer, reprise.completion.Prompt>
local prompts = {}

---A completion plugin asks its sources whether they apply only where it is set up to use them.
---That is how we know to leave the popup to it.
---@param renew fun()
---@return boolean whether the current buffer is a prompt
function M.claim(renew)
  local prompt = prompts[vim.api.nvim_get_current_buf()]
  if prompt then
    prompt.claimed = renew
  end
  return prompt ~= nil
end

---@return string text before the cursor
local function typed()
  return vim.api.nvim_get_current_line():sub(1, vim.api.nvim_win_get_cursor(0)[2])
end

---@param value any
---@return string
local function one_line(value)
  return type(value) == "string" and vim.trim((value:gsub("[%s%c]+", " "))) or ""
end

---@param session reprise.completion.Session
---@param query string
---@return reprise.completion.Candidate[]
local function commands(session, query)
  local offered = vim.list_slice(session.commands or {})
  for _, name in ipairs(saved.names(session.commands)) do
    offered[#offered + 1] = { name = name, description = saved.text(name) }
  end
  local all = vim.tbl_map(function(command)
    local word, description = "/" .. one_line(command.name), one_line(command.description)
    local summary = vim.fn.strcharpart(description, 0, SUMMARY_LENGTH)
    return {
      word = word,
      label = vim.trim(word .. " " .. vim.fn.strcharpart(one_line(command.hint), 0, 30)),
      kind = "Keyword", -- after a "Function", plugins add brackets
      summary = summary == description and summary or summary .. "…",
      description = description,
    }
  end, offered)
  return query == "" and all or vim.fn.matchfuzzy(all, query, { key = "word" })
end

---@param text string before the cursor
---@return integer? position of the "@" of the mention being typed
local function mention_start(text)
  local from = math.max(1, #text - LONGEST_QUERY)
  local at = text:find("@%S*$", from)
  while at and not mentions.starts_at(text, at) do
    at = text:find("@", at + 1, true)
  end
  return at
end

---@param query string
---@param session reprise.completion.Session
---@param matches string[] paths
---@param chats reprise.completion.Candidate[]
---@return reprise.completion.Candidate[]
local function mentionable(query, session, matches, chats)
  local found = {}
  for name, summary in vim.spairs(session.id and NAMED or mentions.SOURCES) do
    if vim.startswith(name, query) and not vim.list_contains(matches, name) then
      local word = "@" .. name
      found[#found + 1] =
        { word = word, label = word, kind = "Keyword", summary = summary, description = summary }
    end
  end
  local files = vim.tbl_map(function(path)
    return { word = "@" .. path, label = path, kind = path:find("/$") and "Folder" or "File" }
  end, matches)
  local first = query == "" and #files or FILES_BEFORE_CONVERSATIONS
  vim.list_extend(found, files, 1, first)
  vim.list_extend(found, chats)
  return vim.list_extend(found, files, first + 1)
end

---@param buf integer
local function renew(buf)
  local claimed = vim.tbl_get(prompts, buf, "claimed")
  if not claimed then
    M.show(buf)
  elseif vim.fn.mode() == "i" then
    pcall(claimed)
  end
end

---@param buf integer
---@param row integer from 1
---@param text string before the cursor
---@param callback fun(found: reprise.completion.Candidate[], start: integer) the byte, from 0, at
---which they start. Called once.
local function find(buf, row, text, callback)
  local session = prompts[buf] and prompts[buf].get_session()
  local at = mention_start(text)
  if session and row == 1 and #text <= LONGEST_QUERY and text:find("^/%S*$") then
    prompts[buf].offered = session.commands
    return callback(commands(session, text:sub(2)), 0)
  elseif not (session and session.cwd and at) then
    return callback({}, #text)
  end
  local query = text:sub(at + 1)
  conversations.match(session, query, function(chats)
    if conversations.are_asked_for(query) then
      return callback(chats, at - 1)
    end
    paths.match(session.cwd, query, function(matches)
      callback(mentionable(query, session, matches, chats), at - 1)
    end)
  end, function()
    if vim.api.nvim_get_current_buf() == buf and typed() == text then
      renew(buf)
    end
  end)
end

---Like `find`, as LSP completion items whose positions count bytes.
---@param buf integer
---@param row integer
---@param text string
---@param callback fun(items: lsp.CompletionItem[])
function M.find_lsp_items(buf, row, text, callback)
  find(buf, row, text, function(found, start)
    local items = {}
    for index, item in ipairs(found) do
      local from, to = { line = row - 1, character = start }, { line = row - 1, character = #text }
      items[index] = {
        label = item.label,
        kind = vim.lsp.protocol.CompletionItemKind[item.kind],
        documentation = item.description,
        labelDetails = item.kind == "Reference" and { description = item.summary } or nil,
        filterText = item.also and item.word .. " " .. item.also or item.word,
        sortText = ("%04d"):format(index),
        textEdit = { newText = item.word, range = { start = from, ["end"] = to } },
      }
    end
    callback(items)
  end)
end

---Opens or renews the popup, as when the agent's commands arrive after the slash was typed.
---@param buf integer
---@param asked? boolean by the user, so not left to a completion plugin
function M.show(buf, asked)
  local function may_show()
    return vim.api.nvim_get_current_buf() == buf
      and vim.api.nvim_get_mode().mode:find("^i") ~= nil
      and (asked or not vim.tbl_get(prompts, buf, "claimed"))
      and vim.fn.complete_info({ "selected" }).selected < 0
  end
  local prompt = prompts[buf] or {}
  local late = prompt.offered and prompt.offered ~= (prompt.get_session() or {}).commands
  if
    late
    and prompt.claimed
    and vim.api.nvim_get_current_buf() == buf
    and vim.fn.mode() == "i"
    and typed():find("^/%S*$")
  then
    pcall(prompt.claimed)
  end
  if not may_show() then
    return
  end
  local row, text = vim.fn.line("."), typed()
  find(buf, row, text, function(found, start)
    if not may_show() or vim.fn.line(".") ~= row or typed() ~= text then
      return
    end
    if #found > 0 or vim.fn.complete_info({ "mode" }).mode == "eval" then
      local items = vim.tbl_map(function(item)
        -- `equal`: we have filtered, and Neovim would keep only matches by prefix.
        return { word = item.word, abbr = item.label, menu = item.summary, equal = 1 }
      end, found)
      vim.fn.complete(start + 1, items)
    end
  end)
end

---The 'omnifunc'. Files are listed in the background, so it opens the popup by itself.
---@return integer
function M.omnifunc()
  local buf = vim.api.nvim_get_current_buf()
  vim.schedule(function()
    M.show(buf, true)
  end)
  return -3
end

---@param buf integer A new prompt buffer.
---@param get_session fun(): reprise.completion.Session?
function M.attach(buf, get_session)
  prompts[buf] = { get_session = get_session }
  vim.bo[buf].omnifunc = "v:lua.require'reprise.completion'.omnifunc"
  vim.bo[buf].completeopt = "menuone,noselect"

  local group = vim.api.nvim_create_augroup("reprise.completion", { clear = false })
  local pattern = ("<buffer=%d>"):format(buf)
  local function on(events, callback)
    vim.api.nvim_create_autocmd(events, { group = group, pattern = pattern, callback = callback })
  end
  -- Scheduled, so that a completion plugin has had its turn to claim the buffer.
  local show_soon = vim.schedule_wrap(M.show)
  local answered ---@type string? the text that needs no new popup

  on({ "TextChangedI", "TextChangedP" }, function()
    if typed() ~= answered then
      answered = typed()
      show_soon(buf)
    end
  end)
  on("CompleteDone", function()
    local reason = vim.v.event.reason
    if reason == "accept" or reason == "cancel" then
      answered = typed()
    end
    if reason == "accept" and (vim.v.completed_item.word or ""):find("^@.*[/:]$") then
      show_soon(buf) -- go on into the folder, or the conversations
    end
  end)
  on("InsertLeave", function()
    answered = nil
  end)
  on("BufWipeout", function()
    prompts[buf] = nil
  end)
end

return M
