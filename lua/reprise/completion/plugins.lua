-- Fits the prompt's completion in with the plugins that are loaded. A user's own set-up wins.
local cmp_source = require("reprise.completion.cmp")

local M = {}

local FILETYPE, BLINK_SOURCE = "reprise-prompt", "reprise.completion.blink"

---@type table<string, fun(plugin: table)> By the module that shows the plugin to be in use.
local joiners = {}

joiners["blink.cmp"] = function(blink)
  local sources = require("blink.cmp.config").sources
  local id = vim.iter(pairs(sources.providers)):find(function(_, provider)
    return provider.module == BLINK_SOURCE
  end)
  if not id then
    id = "reprise"
    blink.add_source_provider(id, { name = "Reprise", module = BLINK_SOURCE })
  end
  -- Not beside the default sources, whose paths would double ours.
  sources.per_filetype[FILETYPE] = sources.per_filetype[FILETYPE] or {}
  blink.add_filetype_source(FILETYPE, id)
end

function joiners.cmp(cmp)
  local function is_ours(each)
    return each.name == "reprise"
  end
  if not vim.iter(vim.tbl_values(cmp.core.sources)):any(is_ours) then
    cmp.register_source("reprise", cmp_source.new())
  end
  local own = require("cmp.config").filetypes[FILETYPE] or {}
  if not vim.iter(own.sources or {}):any(is_ours) then
    local sources = vim.list_extend({ { name = "reprise" } }, own.sources or {})
    cmp.setup.filetype(FILETYPE, vim.tbl_extend("force", own, { sources = sources }))
  end
end

---Its menu always opens downwards, and at the foot of the screen is pushed up over the typed line.
function joiners.noice()
  local menu = require("noice.ui.popupmenu.nui")
  local options_for = menu.opts
  menu.opts = function(state)
    local options, padding = options_for(state)
    if vim.bo.filetype == FILETYPE and state.grid ~= -1 then
      local row = vim.fn.win_screenpos(0)[1] + vim.fn.winline()
      local upwards = row > vim.o.lines / 2
      options.anchor = upwards and "SW" or "NW"
      options.position.row = upwards and 1 - options.position.row or options.position.row
      if upwards and type(options.size) == "table" then
        options.size.max_height = math.min(options.size.max_height or row, row - 3)
      end
    end
    return options, padding
  end
end

---Call whenever typing starts, since these plugins are often loaded only then.
function M.join()
  local loaded = {
    ["blink.cmp"] = package.loaded["blink.cmp"],
    cmp = package.loaded["cmp"],
    noice = package.loaded["noice"],
  }
  for name, plugin in pairs(loaded) do
    if joiners[name] and type(plugin) == "table" then
      pcall(joiners[name], plugin) -- if this fails with some version, Neovim's own popup serves
      joiners[name] = nil
    end
  end
end

return M
