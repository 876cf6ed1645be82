if vim.g.loaded_reprise then
  return
end
vim.g.loaded_reprise = true

vim.api.nvim_create_user_command("Reprise", function(command)
  if vim.fn.has("nvim-0.11") == 0 then
    return vim.notify("reprise: Neovim 0.11 or newer is needed", vim.log.levels.ERROR)
  end
  require("reprise.commands").run(command)
end, {
  desc = "Chat with a coding agent",
  nargs = "*",
  range = true,
  bang = true,
  complete = function(lead, line, position)
    return require("reprise.commands").complete(lead, line:sub(1, position))
  end,
})

local plugs = "open toggle new history last next previous cancel retry allow reject answer add"
  .. " mode model option review preview undo redo rewind blame live back detach"
for name in plugs:gmatch("%S+") do
  local run = "<Cmd>Reprise " .. name .. "<CR>"
  vim.api.nvim_set_keymap("n", "<Plug>(reprise-" .. name .. ")", run, { noremap = true })
end
vim.api.nvim_set_keymap("x", "<Plug>(reprise-add)", ":Reprise add<CR>", {
  noremap = true,
  silent = true,
})
for plug, name in pairs({ ask = "ask", edit = "edit", ["add-operator"] = "add" }) do
  local keys = "v:lua.require'reprise'.operator('" .. name .. "')"
  for _, mode in ipairs({ "n", "x" }) do
    vim.api.nvim_set_keymap(
      mode,
      "<Plug>(reprise-" .. plug .. ")",
      keys,
      { expr = true, noremap = true }
    )
  end
end

-- What is pasted after `:Reprise ask` attaches nothing, also if that is the plugin's first use.
vim.api.nvim_create_autocmd("CmdlineEnter", {
  group = vim.api.nvim_create_augroup("reprise.first_input", {}),
  once = true,
  callback = function()
    return vim.fn.has("nvim-0.11") == 1 and require("reprise.context.input").begin()
  end,
})

-- An agent may be at work for another Neovim, or for one that has gone.
vim.api.nvim_create_autocmd({ "BufWritePost", "FileWritePost", "FileAppendPost" }, {
  group = vim.api.nvim_create_augroup("reprise.saves", {}),
  callback = function(event)
    if vim.fn.has("nvim-0.11") == 1 and not vim.b[event.buf].reprise_agent_writes then
      require("reprise.files.announce").saved(event.match)
    end
  end,
})

local group = vim.api.nvim_create_augroup("reprise.session", {})

-- Session managers write from an autocommand at exit, where SessionWritePost does not fire.
vim.api.nvim_create_autocmd({ "SessionWritePost", "VimLeave" }, {
  group = group,
  callback = function()
    if package.loaded["reprise.panel"] then
      require("reprise.session.saving").amend()
    end
  end,
})

-- A session file brings the panel back as empty buffers.
vim.api.nvim_create_autocmd("SessionLoadPost", {
  group = group,
  pattern = { "reprise://*", "Reprise: *" },
  callback = vim.schedule_wrap(function()
    require("reprise.session.restoring").remove_leftovers()
  end),
})
