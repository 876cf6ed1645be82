-- Images: what kind their bytes are, and getting one from the clipboard or from a dropped path.
local digest = require("reprise.text").digest

local M = {}

local KEPT_SECONDS = 30 * 24 * 3600
local TIMEOUT_MS = 5000

local SIGNATURES = {
  ["image/png"] = "^\137PNG",
  ["image/jpeg"] = "^\255\216\255",
  ["image/gif"] = "^GIF8[79]a",
  ["image/webp"] = "^RIFF....WEBP",
}

---@param bytes string
---@return string? mime Models refuse an image whose type is misnamed, so a file's name is no guide.
function M.mime(bytes)
  for mime, signature in pairs(SIGNATURES) do
    if bytes:find(signature) then
      return mime
    end
  end
end

---@param path string
---@return boolean
function M.is_named_so(path)
  local extension = (path:match("%.(%a+)$") or ""):lower()
  return extension == "jpg" or SIGNATURES["image/" .. extension] ~= nil
end

---@param text string As a terminal pastes a dropped file: quoted, escaped or as a URI.
---@return string? path
local function image_path(text)
  local bare = text:match("^'(.*)'$") or text:match('^"(.*)"$')
  for _, name in ipairs({ text, bare and bare:gsub("'\\''", "'") or (text:gsub("\\(.)", "%1")) }) do
    local path = name:find("^file:///") and vim.uri_to_fname(name) or name
    path = path:find("^~?/") and vim.fs.normalize(path, { expand_env = false }) or ""
    if M.is_named_so(path) and vim.fn.filereadable(path) == 1 then
      return path
    end
  end
end

---@param pasted string
---@return string[] paths None, unless the text is nothing but the full paths of images.
function M.dropped(pasted)
  if #pasted > 8192 or pasted:find("%z") then
    return {}
  end
  local paths = {}
  local one_a_line = pasted:gsub("([^\\]) +(['\"]?/)", "%1\n%2"):gsub(" +(file:///)", "\n%1")
  for line in one_a_line:gmatch("[^\r\n]+") do
    local path = image_path(vim.trim(line))
    if not path then
      return {}
    end
    paths[#paths + 1] = path
  end
  return paths
end

---@return string[][]? commands Each prints one kind of image, if the clipboard holds that.
---@return string? missing The tool to install.
function M.clipboard_commands()
  if vim.fn.has("mac") == 1 then
    return { { "osascript", "-e", "the clipboard as «class PNGf»" } }
  end
  local wayland, has = vim.env.WAYLAND_DISPLAY ~= nil, vim.fn.executable
  local tool = wayland and has("wl-paste") == 1 and { "wl-paste", "--no-newline", "--type" }
    or has("xclip") == 1 and { "xclip", "-selection", "clipboard", "-out", "-target" }
    or has("wl-paste") == 1 and { "wl-paste", "--no-newline", "--type" }
  if not tool then
    return nil, wayland and "wl-paste (wl-clipboard)" or "xclip, or wl-paste on Wayland"
  end
  return vim.tbl_map(function(mime)
    return vim.list_extend(vim.list_slice(tool), { mime })
  end, { "image/png", "image/jpeg", "image/webp", "image/gif" })
end

---As a file, since unsent text is saved often, and some agents take only a link to an image.
---@param bytes string
---@param mime string
---@return string? path
---@return string? problem
local function keep(bytes, mime)
  local folder = vim.fn.stdpath("cache") .. "/reprise/pasted"
  pcall(vim.fn.mkdir, folder, "p", tonumber("700", 8))
  for name in vim.fs.dir(folder) do
    local stat = vim.uv.fs_stat(folder .. "/" .. name)
    if stat and os.time() - stat.mtime.sec > KEPT_SECONDS then
      vim.uv.fs_unlink(folder .. "/" .. name)
    end
  end
  local path = ("%s/%s.%s"):format(folder, digest(bytes), mime:match("%a+$"))
  local file = io.open(path, "wb")
  if file and file:write(bytes) and file:close() then
    return path
  end
  return nil, "Cannot keep the image in " .. folder
end

---@param callback fun(path: string?, problem: string?)
function M.from_clipboard(callback)
  local commands, missing = M.clipboard_commands()
  if not commands then
    return callback(nil, ("To paste an image, install %s."):format(missing))
  end
  local function try(index)
    local on_exit = vim.schedule_wrap(function(result)
      local hex = result.stdout:match("^«data PNGf(%x+)»")
      local bytes = hex and vim.text.hexdecode(hex) or result.stdout
      local mime = result.code == 0 and M.mime(bytes)
      local unreachable = result.stderr:match("[^\n]*display[^\n]*")
        or result.stderr:match("[^\n]*connect[^\n]*")
        or result.code == 124 and "it did not answer"
      if mime then
        callback(keep(bytes, mime))
      elseif unreachable then
        callback(nil, ("%s cannot read the clipboard: %s"):format(commands[1][1], unreachable))
      elseif commands[index + 1] then
        try(index + 1)
      else
        callback(nil, "The clipboard holds no image.")
      end
    end)
    vim.system(commands[index], { timeout = TIMEOUT_MS }, on_exit)
  end
  try(1)
end

return M
