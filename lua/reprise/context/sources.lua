-- The things that can be attached. Each gives an attachment, or nil and the reason.

local git = require("reprise.context.git")
local items = require("reprise.context.items")

local M = { named = {} }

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

---@param path string absolute
---@param cwd string
---@return reprise.context.Attachment?
---@return string? message
function M.path(path, cwd)
  local label = items.label(path, cwd)
  local item, message = items.of_path(path, label) -- refuse now, not when the prompt is sent
  return item and { label = label, file = item.uri }, message
end

---@param origin reprise.context.Origin
function M.named.buffer(origin)
  local path = file_of(origin.buf)
  if path then
    return M.path(path, origin.cwd)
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
function M.named.selection(origin)
  local buf = origin.buf
  local first = origin.line1 or vim.api.nvim_buf_get_mark(buf, "<")[1]
  local last = origin.line2 or origin.line1 or vim.api.nvim_buf_get_mark(buf, ">")[1]
  local lines = first > 0 and vim.api.nvim_buf_get_lines(buf, first - 1, last, false) or {}
  if #lines == 0 then
    return nil, "Nothing is selected. Select lines, then use :'<,'>Reprise add."
  end
  last = first + #lines - 1
  local span = first == last and first or first .. "-" .. last
  local label = ("%s:%s"):format(name_of(buf, origin.cwd), span)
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
function M.named.diagnostics(origin)
  local buf = file_of(origin.buf) and origin.buf or nil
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
function M.named.quickfix(origin)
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
function M.named.diff(origin, callback)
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

return M
