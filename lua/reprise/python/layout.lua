-- Where our files are. A checkout has the Python package inside the plugin's root; a wheel has
-- the root inside the package, as reprise_nvim/runtime.
local M = {}

local root = vim.fn.fnamemodify(debug.getinfo(1, "S").source:sub(2), ":p:h:h:h:h")
local checkout_package = root .. "/rplugin/python3/reprise_nvim"
local is_checkout = vim.uv.fs_stat(checkout_package) ~= nil

M.package_dir = is_checkout and checkout_package or vim.fs.dirname(root)
M.pins_file = root .. "/requirements.txt"
M.checkout_venv = root .. "/.venv"

---The interpreter of the virtualenv that our wheel is installed in, along with its dependencies.
---@return string? python
function M.wheel_python()
  local venv = M.package_dir:match("^(.*)/lib[^/]*/[^/]+/site%-packages/reprise_nvim$")
  if venv and vim.fn.executable(venv .. "/bin/python") == 1 then
    return vim.uv.fs_stat(venv .. "/pyvenv.cfg") and venv .. "/bin/python" or nil
  end
end

return M
