-- Installs the Python environment ahead of the first :Reprise. lazy.nvim runs this file by
-- itself after an install or update. Anything else can run `nvim -l build.lua`.
local this_file = vim.fn.fnamemodify(debug.getinfo(1, "S").source:sub(2), ":p")

local function install()
  vim.opt.runtimepath:prepend(vim.fn.escape(vim.fs.dirname(this_file), ","))
  -- Whole lines, each in one write. Neovim ends a message only when the next one begins.
  vim.notify = function(message) ---@diagnostic disable-line: duplicate-set-field
    io.stderr:write(message .. "\n")
  end
  local done, failure = false, nil
  require("reprise.python").install(function(_, message)
    done, failure = true, message
  end)
  repeat
    local _, reason = vim.wait(1000, function()
      return done
    end)
  until reason ~= -1 -- Anything but a timeout: done, or interrupted.
  if failure or not done then
    vim.notify("reprise: " .. (failure or "the install was interrupted"))
    vim.cmd.cquit()
  end
end

-- Another Neovim does the work: this one may hold our modules from before the update, or not
-- have loaded the plugin at all. lazy.nvim shows what we yield as progress.
local function install_for_lazy()
  local output, shown, result = "", 0, nil
  local process = vim.system({ vim.v.progpath, "--clean", "-l", this_file }, {
    text = true,
    stderr = function(_, chunk)
      output = output .. (chunk or "")
    end,
  }, function(completed)
    result = completed
  end)
  while not result do
    local news = vim.trim(output:sub(shown + 1))
    shown = #output
    if coroutine.yield(news ~= "" and news or nil) == "abort" then
      process:kill("sigterm")
    end
  end
  if result.code ~= 0 then
    error(output, 0)
  end
end

local thread, is_main = coroutine.running()
if thread and not is_main then
  install_for_lazy()
else
  install()
end
