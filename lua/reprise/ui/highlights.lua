local M = {}

M.links = {
  RepriseUser = "Title",
  RepriseAgent = "Function",
  RepriseRule = "NonText",
  RepriseHeading = "Title",
  RepriseMuted = "Comment",
  RepriseNotice = "Comment",
  RepriseThought = "Comment",
  RepriseOutput = "Comment",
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
  RepriseSelected = "Visual",
}

local function define()
  for group, target in pairs(M.links) do
    vim.api.nvim_set_hl(0, group, { link = target, default = true })
  end
end

define()
vim.api.nvim_create_autocmd("ColorScheme", {
  group = vim.api.nvim_create_augroup("reprise.highlights", {}),
  callback = define,
})

return M
