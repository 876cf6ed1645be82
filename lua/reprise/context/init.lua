-- What the user attaches to a prompt: gathered when added, and resolved to items when sent.

local conversations = require("reprise.context.conversations")
local git = require("reprise.context.git")
local images = require("reprise.context.images")
local items = require("reprise.context.items")
local mentions = require("reprise.context.mentions")

local M = {}

---@class reprise.context.Item Text, an image, or with neither a link. See model/prompts.py.
---@field label string
---@field uri string
---@field text? string
---@field data? string base64
---@field mime? string

---@class reprise.context.Attachment Plain data, which outlives this Neovim.
---@field label string
---@field ready? reprise.context.Item
---@field file? string the URI of a file or folder, read when the prompt is sent
---@field buffer? { number: integer, pid: integer } has no file; `ready` stands in once it is gone
---@field cursor? boolean It says where the user is, so a newer one takes its place.
---@field plain? table<string, integer> No attachment: by key, how many mentions are only text.

---@class reprise.context.Origin
---@field buf? integer none if no window shows code
---@field line1? integer from 1
---@field line2? integer
---@field cwd string

---@alias reprise.context.Callback fun(attachment: reprise.context.Attachment?, message: string?)

local MOST_BYTES = 20 * 1024 * 1024
local GIT_WAIT_MS = 30000

---The things that can be attached by name. Each gives an attachment, or nil and the reason.
local sources = {}

---@param buf integer
---@return string? path
local function file_of(buf)
  local name = vim.api.nvim_buf_get_name(buf)
  return vim.bo[buf].buftype == "" and name:find("^/") and name or nil
end

---@param buf integer
---@param cwd string
---@return string
local function name_of(buf, cwd)
  local name = vim.api.nvim_buf_get_name(buf)
  return name == "" and "[No Name]" or items.label(name, cwd)
end

M.name_of = name_of

---@param origin reprise.context.Origin with a buffer and lines
---@return string
function M.place(origin)
  local span = origin.line1 == origin.line2 and origin.line1 or origin.line1 .. "-" .. origin.line2
  return ("%s:%s"):format(name_of(origin.buf, origin.cwd), span)
end

---@param win integer
---@param cwd string
---@return reprise.context.Attachment? attachment Where its cursor is, if that is in a file.
function M.cursor(win, cwd)
  local buf, line = vim.api.nvim_win_get_buf(win), vim.api.nvim_win_get_cursor(win)[1]
  local path = file_of(buf)
  if path then
    local label = "cursor at " .. M.place({ buf = buf, line1 = line, line2 = line, cwd = cwd })
    local text = ("The user is at line %d of %s%s. That line is:\n%s"):format(
      line,
      path,
      vim.bo[buf].modified and ", which has unsaved edits" or "",
      vim.fn.strcharpart(vim.fn.getbufoneline(buf, line), 0, 500)
    )
    return { label = label, ready = items.of_text(text, label, ""), cursor = true }
  end
end

---@param path string absolute
---@param cwd string
---@return reprise.context.Attachment?
---@return string? message
local function of_path(path, cwd)
  local label = items.label(path, cwd)
  local item, message = items.of_path(path, label) -- refuse now, not when the prompt is sent
  return item and { label = label, file = item.uri }, message
end

---@param origin reprise.context.Origin
function sources.buffer(origin)
  local path = file_of(origin.buf)
  if path then
    return of_path(path, origin.cwd)
  end
  local attachment, message =
    items.ready(items.of_buffer(origin.buf, name_of(origin.buf, origin.cwd), ""))
  if attachment then
    attachment.buffer = { number = origin.buf, pid = vim.uv.os_getpid() }
  end
  return attachment, message
end

---The lines as they are now: by the time of sending, their numbers may mean other text.
---@param origin reprise.context.Origin
function sources.selection(origin)
  local buf = assert(origin.buf)
  local first = origin.line1 or vim.api.nvim_buf_get_mark(buf, "<")[1]
  local last = origin.line2 or origin.line1 or vim.api.nvim_buf_get_mark(buf, ">")[1]
  local lines = first > 0 and vim.api.nvim_buf_get_lines(buf, first - 1, last, false) or {}
  if #lines == 0 then
    return nil, "Nothing is selected. Select lines, then use :'<,'>Reprise add."
  end
  last = first + #lines - 1
  local label = M.place({ buf = buf, line1 = first, line2 = last, cwd = origin.cwd })
  local path = file_of(buf)
  local uri = path and ("%s#L%d:%d"):format(vim.uri_from_fname(path), first, last) or ""
  return items.ready(items.of_text(table.concat(lines, "\n") .. "\n", label, uri))
end

---@param title string
---@param lines string[]
---@return reprise.context.Attachment?
---@return string? message
local function listing(title, lines)
  local text = ("%s:\n%s\n"):format(title, table.concat(lines, "\n"))
  return items.ready(items.of_text(text, ("%s (%d)"):format(title, #lines), ""))
end

---Those of the buffer, or of a range of several lines. From a buffer with no file, all.
---@param origin reprise.context.Origin
function sources.diagnostics(origin)
  local buf = origin.buf and file_of(origin.buf) and origin.buf or nil
  local ranged = buf and origin.line1 and origin.line2 and origin.line2 > origin.line1
  local found = vim.tbl_filter(function(item)
    return not ranged or (item.end_lnum + 1 >= origin.line1 and item.lnum + 1 <= origin.line2)
  end, vim.diagnostic.get(buf))
  local where = buf and " in " .. name_of(buf, origin.cwd) or ""
  if #found == 0 then
    return nil, ("There are no diagnostics%s."):format(ranged and " on those lines" or where)
  end
  table.sort(found, function(a, b)
    return a.bufnr < b.bufnr or (a.bufnr == b.bufnr and a.lnum < b.lnum)
  end)
  local lines = vim.tbl_map(function(item)
    local place = ("%s:%d:%d"):format(name_of(item.bufnr, origin.cwd), item.lnum + 1, item.col + 1)
    local checker = vim.trim(("%s %s"):format(item.source or "", item.code or ""))
    local severity = vim.diagnostic.severity[item.severity]:lower()
    local suffix = checker == "" and "" or (" [%s]"):format(checker)
    return ("%s: %s: %s%s"):format(place, severity, item.message, suffix)
  end, found)
  return listing("Diagnostics" .. where, lines)
end

---@param origin reprise.context.Origin
function sources.quickfix(origin)
  local lines = vim.tbl_map(function(item)
    if item.bufnr == 0 then
      return item.text
    end
    return ("%s:%d:%d: %s"):format(name_of(item.bufnr, origin.cwd), item.lnum, item.col, item.text)
  end, vim.fn.getqflist())
  if #lines == 0 then
    return nil, "The quickfix list is empty."
  end
  return listing("Quickfix list", lines)
end

---Everything uncommitted: staged and unstaged changes, and the names of untracked files.
---@param origin reprise.context.Origin
---@param callback reprise.context.Callback
function sources.diff(origin, callback)
  ---@param args string[]
  ---@param use fun(output: string)
  local function run(args, use)
    git.read(args, origin.cwd, items.MOST_TEXT_BYTES, function(output, failure)
      if failure then
        return callback(nil, "Cannot attach the git diff: " .. failure)
      end
      use(output)
    end)
  end
  run(
    { "ls-files", "--others", "--exclude-standard", "--directory", "--no-empty-directory" },
    function(untracked)
      run({ "rev-parse", "--revs-only", "HEAD" }, function(head)
        local base = head:match("%x+") or "--cached" -- before the first commit, there is no HEAD
        run({ "diff", "--no-color", "--no-ext-diff", base, "--" }, function(diff)
          local text = diff .. (untracked == "" and "" or "\nUntracked files:\n" .. untracked)
          if text == "" then
            return callback(nil, "There are no uncommitted changes.")
          end
          callback(items.ready(items.of_text(text, "git diff", "")))
        end)
      end)
    end
  )
end

---@param _ reprise.context.Origin
---@param callback reprise.context.Callback
function sources.clipboard(_, callback)
  images.from_clipboard(function(path, problem)
    if not path then
      return callback(nil, problem)
    end
    local label = ("pasted image (%d KB)"):format(math.ceil(vim.fn.getfsize(path) / 1024))
    local item, message = items.of_path(path, label)
    callback(item and { label = label, file = item.uri }, message)
  end)
end

---@type string[]
M.sources = vim.fn.sort(vim.tbl_keys(sources))

---@param what string one of `sources`, or a path
---@param origin reprise.context.Origin
---@param callback reprise.context.Callback called once; at once unless a program is needed
function M.gather(what, origin, callback)
  if what == "diff" or what == "clipboard" then
    return sources[what](origin, callback)
  elseif (what == "buffer" or what == "selection") and not origin.buf then
    return callback(nil, ("No window shows a file, so there is no %s to attach."):format(what))
  elseif sources[what] then
    return callback(sources[what](origin))
  end
  local path = items.absolute(what, origin.cwd)
  local attachment, message = of_path(path, origin.cwd)
  if message and not vim.uv.fs_stat(path) then -- it may be a source's name, mistyped
    message = ("%s Give a path, or one of: %s."):format(message, table.concat(M.sources, ", "))
  end
  callback(attachment, message)
end

---@param attachment reprise.context.Attachment
---@return reprise.context.Item?
---@return string? message
local function resolve_one(attachment)
  local buffer = attachment.buffer
  if buffer and buffer.pid == vim.uv.os_getpid() and vim.api.nvim_buf_is_loaded(buffer.number) then
    return items.of_buffer(buffer.number, attachment.label, "")
  end
  if attachment.file then
    return items.of_path(vim.uri_to_fname(attachment.file), attachment.label)
  end
  return attachment.ready, not attachment.ready and "Cannot read " .. attachment.label or nil
end

---@param attachments reprise.context.Attachment[]
---@return reprise.context.Attachment[] real
---@return table<string, integer> plain
function M.split(attachments)
  local real, plain = {}, {}
  for _, attachment in ipairs(attachments) do
    real[#real + 1] = not attachment.plain and attachment or nil
    for key, count in pairs(attachment.plain or {}) do
      plain[key] = (plain[key] or 0) + count
    end
  end
  return real, plain
end

---@param attachments reprise.context.Attachment[]
---@param plain table<string, integer>
---@return reprise.context.Attachment[] attachments With these counts in the place of their own.
function M.with_plain(attachments, plain)
  local real = M.split(attachments)
  real[#real + 1] = next(plain) and { label = "", plain = plain } or nil
  return real
end

---@param mention reprise.context.Mention with a path
---@param cwd string
---@return string
local function label_of(mention, cwd)
  local first = mention.first and (":%d"):format(mention.first) or ""
  local last = mention.last ~= mention.first and ("-%d"):format(mention.last) or ""
  return items.label(assert(mention.path), cwd) .. first .. last
end

---It waits for git, so that no later prompt, cancel or quit can overtake this one.
---@param source string
---@param origin reprise.context.Origin
---@return reprise.context.Attachment?
---@return string? message
function M.gather_now(source, origin)
  local attachment, message
  M.gather(source, origin, function(...)
    attachment, message = ...
  end)
  local function has_come()
    return (attachment or message) ~= nil
  end
  if not (has_come() or vim.wait(GIT_WAIT_MS, has_come, 5)) then
    message = "git did not finish."
  end
  return attachment, message
end

---@param mention reprise.context.Mention
---@param origin reprise.context.Origin
---@return reprise.context.Attachment?
---@return string? message
local function of_mention(mention, origin)
  if mention.conversation then
    return conversations.mentioned(mention.conversation)
  elseif mention.source then
    local attachment, message = M.gather_now(mention.source, origin)
    return attachment, message and ("@%s: %s"):format(mention.source, message)
  end
  local path, label = assert(mention.path), label_of(mention, origin.cwd)
  if mention.first then
    return items.ready(items.of_lines(path, label, mention.first, mention.last))
  end
  return { label = label, file = vim.uri_from_fname(path) }
end

---@class reprise.context.Listed
---@field label string
---@field problem? boolean The label says why the prompt cannot be sent.
---@field attachment? reprise.context.Attachment
---@field key? string of a mention

---What `resolve` would send. It runs no program, and reads no whole file that is only named.
---@param attachments reprise.context.Attachment[]
---@param text string
---@param origin reprise.context.Origin
---@return reprise.context.Listed[]
function M.list(attachments, text, origin)
  local real, plain = M.split(attachments)
  local listed, seen = {}, {}
  for index, attachment in ipairs(real) do
    listed[index], seen[attachment.label] =
      { label = attachment.label, attachment = attachment }, true
  end
  for _, mention in ipairs(mentions.live(text, origin.cwd, plain)) do
    local attachment, problem = { label = "git diff" }, nil ---@type table?, string?
    if mention.source ~= "diff" then
      attachment, problem = of_mention(mention, origin)
    end
    local label = attachment and attachment.label or problem --[[@as string]]
    if not seen[label] then
      listed[#listed + 1] = { label = label, problem = not attachment, key = mention.key }
      seen[label] = true
    end
  end
  return listed
end

---The items to send: the attachments, then what `text` names with "@". Each comes once.
---@param attachments reprise.context.Attachment[]
---@param text string
---@param cwd string
---@param origin? reprise.context.Origin what `@buffer` and its like mean
---@return reprise.context.Item[]?
---@return string? message why nothing may be sent
function M.resolve(attachments, text, cwd, origin)
  local all, plain = M.split(attachments)
  for _, mention in ipairs(mentions.live(text, cwd, plain)) do
    local attachment, message = of_mention(mention, origin or { cwd = cwd })
    if not attachment then
      return nil, message
    end
    local function is_same(other)
      return attachment.ready ~= nil and vim.deep_equal(other.ready, attachment.ready)
    end
    all[#all + 1] = not vim.iter(all):any(is_same) and attachment or nil
  end
  local resolved, seen, bytes = {}, {}, 0
  for _, attachment in ipairs(all) do
    if not seen[attachment.file] then
      local item, message = resolve_one(attachment)
      if not item then
        return nil, message
      end
      bytes = bytes + #(item.text or item.data or "")
      if bytes > MOST_BYTES then
        return nil, "The attachments together are over the limit of 20 MB. Remove some."
      end
      resolved[#resolved + 1], seen[item.uri or ""] = item, true
    end
  end
  return resolved
end

---How a source's label looks, whatever the source held at the time.
local LABELS = {
  buffer = ".",
  selection = ":[%d-]+$",
  diagnostics = "^Diagnostics",
  quickfix = "^Quickfix list",
  diff = "^git diff$",
}

---For a prompt of which only the record is left.
---@param labels string[] of the items that were sent with `text`
---@param text string
---@param origin reprise.context.Origin
---@return string[] missing the labels that the text alone would not attach again
---@return table<string, integer> plain the mentions that attached nothing
function M.compare(labels, text, origin)
  local mentioned, plain = {}, mentions.count(text, origin.cwd)
  for _, each in ipairs(M.list({}, text, origin)) do
    local key, unsaved = assert(each.key), items.unsaved(each.label)
    local was_sent = vim.list_contains(labels, each.label) or vim.list_contains(labels, unsaved)
    local function is_of_source(label)
      return LABELS[key] ~= nil and label:find(LABELS[key]) ~= nil
    end
    local named = conversations.read(key)
    local filled_in = named
      and vim.iter(labels):find(function(label)
        return label:find(conversations.tag(named), 1, true) ~= nil
      end)
    if filled_in then
      mentioned[filled_in], plain[key] = true, nil
    elseif was_sent or vim.iter(labels):any(is_of_source) then
      mentioned[each.label], mentioned[unsaved] = true, true
      plain[key] = nil
    end
  end
  return vim.tbl_filter(function(label)
    return not mentioned[label]
  end, labels), plain
end

return M
