local M = {}

---@param level integer
---@return fun(text: string)
local function at(level)
  return function(text)
    vim.notify("reprise: " .. text, level)
  end
end

---For what the user did not ask for. Neovim's own `vim.notify` waits for a key after more than a
---line: that eats one, and holds up every request of the agent until then.
---@param text string
---@param more? string Says where the rest is, if the text is cut.
function M.aside(text, more)
  local built_in = debug.getinfo(vim.notify, "S").source:find("vim/_")
  local room, cut = math.max(30, vim.v.echospace - 10), require("reprise.text").cut
  if built_in and cut(text, room) ~= text then
    text = cut(text, room - #(more or "")) .. (more or "")
  end
  M.warn(text)
end

M.info = at(vim.log.levels.INFO)
M.warn = at(vim.log.levels.WARN)
M.error = at(vim.log.levels.ERROR)

---For when Neovim is quitting. A message would vanish with its screen, so in a terminal this also
---steps out of the alternate screen, to leave the line above the shell's next prompt.
---@param line string
function M.at_exit(line)
  M.warn(line)
  local ui = vim.api.nvim_list_uis()[1]
  if ui and ui.stdout_tty then
    local sequence = ("\27[?1049l\27[mreprise: %s\r\n\27[?1049h"):format(line)
    if vim.fn.has("nvim-0.12") == 1 then
      vim.api.nvim_ui_send(sequence)
    else
      vim.api.nvim_chan_send(vim.v.stderr, sequence)
    end
  end
end

return M
