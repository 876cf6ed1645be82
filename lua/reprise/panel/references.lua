-- The ways in which agents and tools name a place in a file.
local M = {}

local LINE_FORMS = {
  "^(.-)#L?(%d+)C(%d+)",
  "^(.-)#L?(%d+)",
  "^(.-):(%d+):(%d+)",
  "^(.-):L?(%d+)",
  "^(.-)%((%d+), ?(%d+)%)",
  "^(.-)%((%d+)%)$",
}
local LOCAL_SCHEMES = { "^file://localhost", "^file://", "^vscode://file", "^cursor://file" }
local IMAGES = { "png", "jpg", "jpeg", "gif", "webp", "bmp", "avif" }

---@param address string
---@return string? rest Without its scheme, if that is one for files.
function M.is_local(address)
  for _, scheme in ipairs(LOCAL_SCHEMES) do
    local rest, count = address:gsub(scheme, "")
    if count > 0 then
      return rest
    end
  end
end

---@param place reprise.Target
---@return boolean
function M.is_image(place)
  return vim.list_contains(IMAGES, (place.path:match("%.(%w+)$") or ""):lower())
end

---@param address string
---@return reprise.Target
function M.parse(address)
  address = M.is_local(address) or address
  for _, form in ipairs(LINE_FORMS) do
    local path, line, column = address:match(form)
    if path and path ~= "" then
      return { path = path, line = tonumber(line), column = tonumber(column) }
    end
  end
  return { path = address:match("^(.-)::") or address:match("^(.+)#[^/]*$") or address }
end

---@param line string
---@param column integer From 1.
---@return string? address What is written there, if it has the look of one.
function M.at(line, column)
  local traced, number = line:match('^%s*File "(.-)", line (%d+)')
  if traced then
    return traced .. ":" .. number
  end
  local head = line:sub(math.max(1, column - 500), column - 1):reverse()
  local start = column - #head:match("^[^%s\"'`<>(%[]*")
  local word, after = line:match("^[(%[\"'`<@]*([^%s\"'`<>]*)()", start)
  word = word:find("(", 1, true) and word:gsub("[.,;:]+$", "") or word:gsub("[.,;:!?)%]]+$", "")
  number = line:match("^[\"'`]?,? %(?lines? (%d+)", after)
  if word:find("%w%.%a") or word:find("%w/%w") or word:find("%a:%d") then
    return number and word .. ":" .. number or word
  end
end

return M
