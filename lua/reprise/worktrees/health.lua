-- The worktrees' part of :checkhealth.
local M = {}

---@param each reprise.Measured
---@return string
local function size(each)
  return ("%s%.1f MB"):format(each.whole and "" or "over ", each.bytes / 2 ^ 20)
end

---@param each reprise.Measured
local function report_one(each)
  local tree, name = each.worktree, each.worktree.name
  local sessions = ("%d session%s"):format(each.sessions, each.sessions == 1 and "" or "s")
  local line = ("%s, from %s: "):format(name, vim.fn.fnamemodify(tree.main, ":~"))
  if tree.exists then
    line = line .. ("%s, %s\n%s"):format(size(each), sessions, vim.fn.fnamemodify(tree.top, ":~"))
  else
    local kept = each.bytes > 0 and (", %s set aside"):format(size(each)) or ""
    line = line .. ("%s%s, %s"):format(each.discarded and "discarded" or "gone", kept, sessions)
  end
  if vim.fn.isdirectory(tree.main) == 0 then
    vim.health.warn(
      line,
      "Its main folder is gone. If that has moved, run :Reprise relocate there."
    )
  elseif each.sessions == 0 then
    local advice = ":Reprise visit %s opens it, and :Reprise discard %s removes it."
    vim.health.warn(line, advice:format(name, name))
  else
    vim.health.info(line)
  end
end

---@param measured reprise.Outcome
function M.report(measured)
  vim.health.start("Worktrees")
  if measured.failure then
    return vim.health.error("They cannot be listed: " .. measured.failure)
  end
  local put_away = 0
  for _, each in ipairs(measured.result) do
    if each.discarded and each.sessions > 0 and each.bytes == 0 then
      put_away = put_away + 1
    else
      report_one(each)
    end
  end
  if put_away > 0 then
    vim.health.ok(("%d discarded, which their sessions can make again"):format(put_away))
  elseif #measured.result == 0 then
    vim.health.ok("None is left")
  end
end

return M
