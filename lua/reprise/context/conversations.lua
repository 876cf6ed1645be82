-- How a prompt names a past conversation: `@chat:words-of-its-title#1a2b3c4d`. Only the id counts.
-- It is attached as a link, for which the host puts in the text: see sessions/mentions.py.

local M = {}

M.PREFIX = "chat:"

local SHORT_ID, LONGEST_SLUG = 8, 36

---@class reprise.context.Conversation
---@field id string or its start
---@field title string
---@field is_no_id? boolean `id` is whatever else was typed.

---@param row reprise.Row
---@return string mention
function M.mention(row)
  local words = vim.trim((row.title:gsub("'", ""):gsub("[%s%p%c]+", " ")))
  local slug = vim.fn.strcharpart(words, 0, LONGEST_SLUG)
  if slug ~= words then
    slug = slug:match("^(.+) ") or slug
  end
  return ("@%s%s#%s"):format(M.PREFIX, slug:gsub(" ", "-"), row.id:sub(1, SHORT_ID))
end

---@param rest string what follows an "@"
---@return reprise.context.Conversation?
function M.read(rest)
  local slug, id = rest:match("^" .. M.PREFIX .. "([^%s#]*)#(%x+)%f[%W]")
  if id and #id >= SHORT_ID then
    return { id = id:lower(), title = (slug:gsub("%-", " ")) }
  end
  id = rest:match("^" .. M.PREFIX .. "(%x+)%f[%W]")
  if id and #id >= SHORT_ID then
    return { id = id:lower(), title = "" }
  end
  local typed = rest:match("^" .. M.PREFIX .. "(%S*[^%s%p])")
  return typed and { id = typed, title = "", is_no_id = true } or nil
end

---@param row reprise.context.Conversation
---@return string tag What every label of it has, also the host's.
function M.tag(row)
  return "#" .. row.id:sub(1, SHORT_ID)
end

---@param row reprise.context.Conversation
---@return reprise.context.Attachment
function M.attachment(row)
  local title = row.title == "" and "" or ("“%s” "):format(row.title)
  local label = "conversation " .. title .. M.tag(row)
  return { label = label, ready = { label = label, uri = "reprise:chat/" .. row.id } }
end

---@param named reprise.context.Conversation What `read` gave.
---@return reprise.context.Attachment?
---@return string? problem
function M.mentioned(named)
  if named.is_no_id then
    return nil, ("@%s%s names no conversation. Pick one from the menu"):format(M.PREFIX, named.id)
  end
  return M.attachment(named)
end

return M
