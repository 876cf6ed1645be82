-- What the keys of a review do.
local Change = require("reprise.review.change")
local ask = require("reprise.review.ask")
local hunks = require("reprise.review.hunks")
local input = require("reprise.context.input")
local items = require("reprise.context.items")
local kept = require("reprise.review.kept")
local keys = require("reprise.ui.keys")
local notify = require("reprise.notify")
local prompt = require("reprise.panel.prompt")
local undo = require("reprise.review.undo")

local M = {}

local MOST_TOLD_BYTES = 4000

---@param review reprise.review.Review
local function move_on(review)
  if not review:step(1) and not review:step(-1) then
    notify.info("nothing else is left to review")
  end
end

---With no list of files to pick from, a revert leads on as keeping does.
---@param review reprise.review.Review
---@param file reprise.review.File
local function after_revert(review, file)
  local is_shown = review:shown() and file == review.files[review.index]
  if is_shown and not review.windows.list and not review:is_done() then
    move_on(review)
  end
end

---@param review reprise.review.Review
---@param change reprise.review.Change
---@param chosen string[] Keys.
---@param keep boolean Or else the user takes that back, and stays.
local function set_kept(review, change, chosen, keep)
  kept.set(review.session, change.file, chosen, keep)
  change.file.kept = change:is_kept()
  if review.closed then
    return
  end
  local is_shown = change.file == review.files[review.index]
  review:draw(not is_shown)
  local here = is_shown and review:hunk_at_cursor()
  local stays = not (keep and is_shown) or (here and not review:is_kept(here))
  if not stays then
    move_on(review)
  end
end

---@param review reprise.review.Review
local function keep_file(review)
  local function toggle(change)
    set_kept(review, change, change:keys(), not change:is_kept())
  end
  local pair, file = review:shown(), review.files[review.index]
  if pair then
    return toggle(pair)
  end
  review:with_old(review.index, function(old)
    toggle(Change.read(review.root, file, old))
  end)
end

---With its last hunk, a file's move or new mode is kept too.
---@param review reprise.review.Review
---@param pair reprise.review.Pair
---@param hunk reprise.review.Hunk
local function keep_hunk(review, pair, hunk)
  local keep = not review:is_kept(hunk)
  local is_last = #review:open_hunks() == (keep and 1 or 0)
  set_kept(review, pair, { hunk.key, is_last and pair:own_key() or nil }, keep)
end

---@param review reprise.review.Review
local function revert_file(review)
  local file = review.files[review.index]
  local paths = { file.id, file.source }
  undo.run(
    review.session,
    "undo",
    { file = { runs = review.runs, paths = paths } },
    function(changed)
      if changed then
        after_revert(review, file)
      end
    end
  )
end

---@param review reprise.review.Review
---@param pair reprise.review.Pair
---@param hunk reprise.review.Hunk
local function revert_hunk(review, pair, hunk)
  if not pair.textual then
    return revert_file(review)
  elseif pair:is_unsaved() then
    return notify.warn("this file has unsaved edits. :write it first")
  end
  local diff = pair:quote(hunk)
  ask.revert_hunk({
    id = review.session.id,
    path = pair.id,
    runs = review.runs,
    was = vim.base64.encode(pair.new),
    now = vim.base64.encode(hunks.revert(pair.old, pair.new, hunk)),
    diff = #diff > MOST_TOLD_BYTES and diff:sub(1, MOST_TOLD_BYTES) .. "\n[…]" or diff,
  }, function()
    if review:shown() == pair then
      local line = review:line()
      review.display(pair.old) -- Anew, as the file's line ends may have changed.
      local open = review:open_hunks()
      local following = vim.iter(open):find(function(each)
        return each.old.first > hunk.old.first
      end)
      review:land(following and review:lines_of(following) or line)
      if not following and (open[1] or pair.file.reverted or pair.file.kept) then
        after_revert(review, pair.file)
      end
    end
  end, undo.refused)
end

---Outside a hunk, the lines around the cursor are quoted.
---@param review reprise.review.Review
local function quote(review)
  local pair = review:shown()
  if not pair then
    return notify.warn("the review shows no file")
  end
  local here = { first = vim.api.nvim_win_get_cursor(review.windows.after)[1], count = 0 }
  local hunk = review:hunk_at_cursor() or { old = here, new = here, key = "" }
  local place = ("%s:%d"):format(items.label(pair.path, review.root), hunk.new.first)
  local uri = ("%s#L%d"):format(vim.uri_from_fname(pair.path), hunk.new.first)
  local item, problem = items.of_text(pair:quote(hunk), place .. " (hunk)", uri)
  if not item then
    return notify.warn(problem --[[@as string]])
  end
  input.ask(("Comment on %s: "):format(place), function(comment)
    if comment then
      local text = comment ~= "" and ("%s: %s"):format(place, comment) or ""
      local attachments = input.pasted(comment, review.session.status.cwd)
      table.insert(attachments, (items.ready(item)))
      prompt.put(review.session, { text = text, attachments = attachments })
      vim.cmd.redraw()
      notify.info("added to the next prompt")
    end
  end)
end

---@param review reprise.review.Review
---@param close fun()
---@param switch fun() To the other layout.
---@return reprise.Handlers
function M.of(review, close, switch)
  local function with(act, extra)
    return function()
      act(review, extra)
    end
  end
  local function hunk_or_file(for_hunk, for_file)
    return function()
      if vim.api.nvim_get_current_win() == review.windows.list then
        return for_file(review)
      end
      local pair, hunk = review:shown(), review:hunk_at_cursor()
      if pair and hunk then
        return for_hunk(review, pair, hunk)
      elseif pair and #pair:hunks() == 0 and pair:own_key() then
        return for_file(review)
      end
      notify.warn("the cursor is not on a hunk")
    end
  end
  local function step_hunk(_, direction)
    for _ = 1, vim.v.count1 do
      if not review:step(direction) then
        return notify.info("no more hunks")
      elseif not review:shown() then
        return
      end
    end
  end
  local function step_file(_, direction)
    review:show((review.index - 1 + direction * vim.v.count1) % #review.files + 1)
  end
  return {
    next_hunk = with(step_hunk, 1),
    previous_hunk = with(step_hunk, -1),
    next_file = with(step_file, 1),
    previous_file = with(step_file, -1),
    keep = hunk_or_file(keep_hunk, keep_file),
    revert = hunk_or_file(revert_hunk, revert_file),
    keep_file = with(keep_file),
    revert_file = with(revert_file),
    quote = with(quote),
    close = close,
    layout = switch,
    stage = function()
      require("reprise.review.stage").run(review.session, review)
    end,
    redo = function()
      undo.run(review.session, "redo")
    end,
    quickfix = function()
      close()
      require("reprise.review.quickfix").fill(review.session, review)
    end,
    help = function()
      keys.show_help("review", review.windows.list and "review_list" or nil)
    end,
    open = function()
      if vim.fn.line(".") ~= review.index or not review:shown() then
        review:show(vim.fn.line("."))
      end
      vim.api.nvim_set_current_win(review.windows.after)
    end,
  }
end

return M
