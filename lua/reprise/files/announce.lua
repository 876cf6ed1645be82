-- Tells other Neovims' hosts that the user has saved a file. It needs no host of its own, so it
-- works before the first :Reprise, and between versions. hosts/sockets.py has the other end.
local buffers = require("reprise.files.buffers")

local M = {}

---@return string[] paths
local function sockets()
  local uid, named = vim.uv.getuid(), vim.env.REPRISE_SOCKET_DIR
  local folder = named ~= "" and named or "/tmp/reprise-" .. uid
  local stat, paths = vim.uv.fs_lstat(folder), {}
  if stat and stat.type == "directory" and stat.uid == uid and bit.band(stat.mode, 0x3f) == 0 then
    local own = package.loaded["reprise.host"] and require("reprise.host").pid()
    for name in vim.fs.dir(folder) do
      local pid = tonumber(name:match("^%x+%-(%d+)%-%x+$"))
      if pid and pid ~= own then
        table.insert(paths, folder .. "/" .. name)
      end
    end
  end
  return paths
end

---@param name string
function M.saved(name)
  local is_file = vim.startswith(name, "/") -- and not a plugin's address
  for _, socket in ipairs(is_file and sockets() or {}) do
    -- Unlike vim.uv, this has sent it before a :wq ends. It does not wait for the host.
    pcall(function()
      local channel = vim.fn.sockconnect("pipe", socket)
      local message = vim.mpack.encode({ "saved", vim.text.hexencode(buffers.resolved(name)) })
      pcall(vim.api.nvim_chan_send, channel, message)
      vim.fn.chanclose(channel)
    end)
  end
end

return M
