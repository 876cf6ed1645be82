local M = {}

M.links = {
  RepriseUser = "Title",
  RepriseAgent = "Function",
  RepriseRule = "RepriseFaint",
  RepriseHeading = "Title",
  RepriseMuted = "Comment",
  RepriseNotice = "Comment",
  RepriseThought = "Comment",
  RepriseOutput = "RepriseQuiet",
  RepriseTool = "Identifier",
  RepriseCommand = "String",
  ReprisePath = "Directory",
  RepriseAttachment = "Directory",
  RepriseQuestion = "DiagnosticWarn",
  RepriseKey = "Special",
  RepriseMatch = "Search",
  RepriseAdded = "Added",
  RepriseRemoved = "Removed",
  RepriseRunning = "DiagnosticInfo",
  RepriseSuccess = "DiagnosticOk",
  RepriseWarning = "DiagnosticWarn",
  RepriseError = "DiagnosticError",
  RepriseEditing = "CursorLine",
  RepriseBlamed = "RepriseDiffAdd",
  RepriseSelected = "Visual",
  RepriseInlineCode = "String",
  RepriseQuiet = "Comment",
  RepriseFaint = "NonText",
  RepriseLineNumber = "LineNr",
  RepriseAnsiRed = "DiagnosticError",
  RepriseAnsiGreen = "DiagnosticOk",
  RepriseAnsiYellow = "DiagnosticWarn",
  RepriseAnsiBlue = "Function",
  RepriseAnsiMagenta = "Statement",
  RepriseAnsiCyan = "DiagnosticInfo",
  RepriseLink = "Underlined",
  RepriseCode = "CursorLine",
  RepriseDiffAdd = "DiffAdd",
  RepriseDiffAddText = "DiffText",
  RepriseDiffDelete = "DiffDelete",
  RepriseDiffDeleteText = "DiffText",
  RepriseBar = "Normal",
  RepriseAlert = "WarningMsg",
}

---Colours that are mixed from the background and a share of a group's text colour. A scheme's own
---Diff groups often make code unreadable, and its comments are too faint and slanted for output.
local MIXES = {
  RepriseCode = { bg = { "Normal", 0.06 } },
  RepriseInlineCode = { bg = { "Normal", 0.06 }, fg = { "String", 1 } },
  RepriseLink = { fg = { "Directory", 1 } },
  RepriseQuiet = { fg = { "Normal", 0.6, contrast = 3.6 } },
  RepriseFaint = { fg = { "Normal", 0.3, contrast = 1.7 } },
  RepriseLineNumber = { fg = { "Normal", 0.5, contrast = 3 } },
  RepriseDiffAdd = { bg = { "Added", 0.14 } },
  RepriseDiffAddText = { bg = { "Added", 0.26 } },
  RepriseDiffDelete = { bg = { "Removed", 0.14 } },
  RepriseDiffDeleteText = { bg = { "Removed", 0.26 } },
}

---@param group string
---@return vim.api.keyset.get_hl_info
local function look_of(group)
  return vim.api.nvim_get_hl(0, { name = group, link = false })
end

---@param base integer
---@param colour integer
---@param share number
---@return integer
local function mix(base, colour, share)
  local mixed = 0
  for _, unit in ipairs({ 0x10000, 0x100, 1 }) do
    local from, to = math.floor(base / unit) % 256, math.floor(colour / unit) % 256
    mixed = mixed + unit * math.floor(from + (to - from) * share + 0.5)
  end
  return mixed
end

---@param ... integer Two colours.
---@return number ratio From 1 to 21, about as WCAG has it.
local function contrast(...)
  local lights = vim.tbl_map(function(colour)
    local light = 0.05
    for unit, weight in pairs({ [0x10000] = 0.2126, [0x100] = 0.7152, [1] = 0.0722 }) do
      light = light + weight * (math.floor(colour / unit) % 256 / 255) ^ 2.2
    end
    return light
  end, { ... })
  return math.max(unpack(lights)) / math.min(unpack(lights))
end

---@param group string
---@return vim.api.keyset.highlight
local function default_of(group)
  local link, base = M.links[group], look_of("Normal").bg
  if not (base and MIXES[group]) then
    return { link = link }
  end
  local plain = look_of(link) -- for a terminal without true colours
  local look =
    { ctermfg = plain.ctermfg, ctermbg = plain.ctermbg, underline = group == "RepriseLink" }
  for part, recipe in pairs(MIXES[group]) do
    local colour = look_of(recipe[1]).fg
    if not colour then
      return { link = link }
    end
    local share = recipe[2]
    while share < 0.95 and contrast(base, mix(base, colour, share)) < (recipe.contrast or 1) do
      share = share + 0.05
    end
    look[part] = mix(base, colour, share)
  end
  return look
end

local function define()
  for group in pairs(M.links) do
    vim.api.nvim_set_hl(0, group, vim.tbl_extend("force", default_of(group), { default = true }))
  end
end

define()
vim.api.nvim_create_autocmd("ColorScheme", {
  group = vim.api.nvim_create_augroup("reprise.highlights", {}),
  callback = define,
})

return M
