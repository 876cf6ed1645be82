local M = {}

---@return integer? cells Of a line, where snacks.nvim shows messages: it cuts off what is longer.
local function room_in_snacks()
  local snacks = rawget(_G, "Snacks")
  local notifier = type(snacks) == "table" and snacks.config and snacks.config.notifier
  if notifier and notifier.enabled then
    local most = vim.tbl_get(notifier, "width", "max") or 0.4
    return math.max(20, math.floor(most < 1 and most * vim.o.columns or most) - 2)
  end
end

---@param text string
---@param room integer
---@return string text With line breaks for spaces, but none inside a command.
local function folded(text, room)
  local lines = {}
  for paragraph in vim.gsplit(text, "\n") do
    local line ---@type string?
    for word in vim.gsplit((paragraph:gsub(":Reprise ", ":Reprise\1")), " ") do
      if line and vim.api.nvim_strwidth(line .. " " .. word) > room then
        lines[#lines + 1], line = line, nil
      end
      line = (line and line .. " " or "") .. word:gsub(":Reprise\1", ":Reprise ")
    end
    lines[#lines + 1] = line
  end
  return table.concat(lines, "\n")
end

---@return boolean
local function is_built_in()
  return debug.getinfo(vim.notify, "S").source:find("vim/_") ~= nil
end

---@param level integer
---@return fun(text: string)
local function at(level)
  return function(text)
    local whole, room = "reprise: " .. text, not is_built_in() and room_in_snacks()
    vim.notify(room and folded(whole, room) or whole, level)
  end
end

---For what the user did not ask for. Neovim's own `vim.notify` waits for a key after more than a
---line: that eats one, and holds up every request of the agent until then.
---@param text string
---@param more? string Says where the rest is, if the text is cut.
---@param tell? fun(text: string) By default, as a warning.
function M.aside(text, more, tell)
  local room, cut = math.max(30, vim.v.echospace - 10), require("reprise.text").cut
  if is_built_in() and cut(text, room) ~= text then
    text = cut(text, room - #(more or "")) .. (more or "")
  end
  tell = tell or M.warn
  tell(text)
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
