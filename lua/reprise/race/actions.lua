-- What the keys of a race's tab page do. They act on the column that the cursor is in.
local answering = require("reprise.session.answering")
local host = require("reprise.host")
local keys = require("reprise.ui.keys")
local notify = require("reprise.notify")
local registry = require("reprise.session.registry")
local requests = require("reprise.panel.requests")
local status = require("reprise.session.status")
local switching = require("reprise.session.switching")

local M = {}

---@param session reprise.Session
---@return boolean
local function is_at_work(session)
  return session.work == "turn" or session.work == "background"
end

---@param session reprise.Session
---@param done fun() Called once it has stopped.
local function stop(session, done)
  if not is_at_work(session) then
    return done()
  end
  local unwatch
  unwatch = status.watch(function()
    if not is_at_work(session) or registry.all[session.id] ~= session then
      unwatch()
      vim.schedule(done)
    end
  end)
  host.ask.cancel({ id = session.id })
end

---One after the other, since each may have a question.
---@param columns reprise.race.Column[]
---@param done fun()
local function discard(columns, done)
  if not columns[1] then
    return done()
  end
  local session = columns[1]:session()
  stop(session, function()
    require("reprise.worktrees.discarding").discard(nil, nil, nil, session, function()
      discard(vim.list_slice(columns, 2), done)
    end)
  end)
end

---@param race reprise.race.Comparison
---@param winner reprise.race.Column
local function offer_to_discard(race, winner)
  local others = vim.tbl_filter(function(column)
    return column ~= winner and column:has_worktree()
  end, race.columns)
  if not others[1] then
    return
  end
  local names = vim.tbl_map(function(column)
    return column:name()
  end, others)
  local running = vim.iter(others):any(function(column)
    return is_at_work(column:session())
  end)
  local verb = running and "Cancel and discard " or "Discard "
  local choices = { "Keep them", verb .. table.concat(names, ", ") }
  local question = "Merged. Discard the others? Their work stays saved."
  vim.ui.select(choices, { prompt = question }, function(_, index)
    if index == 2 then
      discard(others, function()
        race:look_again()
      end)
    end
  end)
end

---@param race reprise.race.Comparison
---@return reprise.Handlers
function M.handlers(race)
  ---@param step 1|-1
  local function stepping(step)
    return function()
      local files = race:files()
      if not files[1] then
        return notify.info("none of them has changed a file")
      end
      local index = race:file_index() or (step > 0 and 0 or 1)
      race:compare(files[(index - 1 + step) % #files + 1])
    end
  end
  ---@param step 1|-1
  local function moving(step)
    return function()
      local index = vim.fn.index(race.ids, race.column.id)
      vim.api.nvim_set_current_win(race.columns[(index + step) % #race.columns + 1].win)
    end
  end
  ---A request is read in its column, so the cursor goes there first.
  local function in_column(run, ...)
    local arguments = { ... }
    return function()
      if race.file and race.column.request then
        race:arrange()
      end
      vim.api.nvim_set_current_win(race.column.win)
      run(race.column:session(), unpack(arguments))
    end
  end
  local answers = answering.handlers(in_column, function()
    local is_inside = vim.api.nvim_get_current_buf() == race.column.document.buf
    return is_inside and race.column:session() or nil
  end)
  return vim.tbl_extend("error", answers, {
    cancel = function()
      if not is_at_work(race.column:session()) and race.column.status.state ~= "connecting" then
        return notify.info("this session is not at work")
      end
      host.ask.cancel({ id = race.column.id })
    end,
    compare = {
      when = function()
        return not race.file
      end,
      run = function()
        local document = race.column.document
        local is_inside = document.buf == vim.api.nvim_get_current_buf()
        local target = is_inside and document:target_at(vim.fn.line(".") - 1) or {}
        if target.choice then
          return requests.by_key(race.column:session(), target.choice, target.question)
        end
        local file = vim.iter(race:files()):find(function(each)
          return each.id == target.path
        end)
        if file then
          race:compare(file)
        else
          stepping(1)()
        end
      end,
    },
    next_file = stepping(1),
    previous_file = stepping(-1),
    next = moving(1),
    previous = moving(-1),
    merge = function()
      local winner = race.column
      require("reprise.worktrees.merge").run(winner:session(), false, function()
        offer_to_discard(race, winner)
      end)
    end,
    review = function()
      require("reprise.review").open(race.column:session(), { "session", "tab" })
    end,
    live = function()
      require("reprise.history.picker").open_live(nil, race.column:session().id)
    end,
    open = function()
      local id = race.column.id
      if vim.api.nvim_win_is_valid(race.origin) then
        vim.api.nvim_set_current_win(race.origin)
      end
      switching.open(id)
      switching.show({ focus = true })
    end,
    close = function()
      if race.file then
        race:arrange()
      else
        race:close()
      end
    end,
    help = function()
      keys.show_help("race")
    end,
  })
end

return M
