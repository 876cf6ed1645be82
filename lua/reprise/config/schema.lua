-- Every option, declared once with what it accepts and its default.
local keys = require("reprise.config.keys")

local M = {}

---@class reprise.McpServer
---@field cmd? string[]
---@field env? table<string, string>
---@field url? string
---@field type? "http"|"sse"
---@field headers? table<string, string>

---@class reprise.Agent
---@field cmd string[]
---@field env? table<string, string>
---@field history? string
---@field install? string
---@field options? table<string, string|boolean>
---@field mcp_servers? table<string, reprise.McpServer>
---@field additional_directories? string[]

---@class reprise.Options
---@field agent? string
---@field agents table<string, reprise.Agent|false>
---@field data_dir string
---@field python? string
---@field mcp_servers table<string, reprise.McpServer>
---@field recall boolean
---@field additional_directories string[]
---@field follow boolean
---@field markdown "rendered"|"source"
---@field on_quit "stop"|"continue"
---@field detached { notify?: string[], request_timeout: number }
---@field prompts table<string, string|false>
---@field panel { position: string, width: number, height: number, prompt_height: number }
---@field review { layout: "tab"|"inline" }
---@field worktrees { setup?: string[] }
---@field keys table<string, table<string, string|string[]|false>>
---@field timeouts table<string, number>
---@field checkpoints table<string, number|boolean>

---@class reprise.Rule
---@field expected string
---@field accepts fun(value: any): boolean
---@field default? any
---@field fields? table<string, reprise.Rule> For a table with these keys.
---@field each? reprise.Rule For a table with any keys.

---@param expected string
---@param accepts fun(value: any): boolean
---@return fun(default?: any): reprise.Rule
local function kind(expected, accepts)
  return function(default)
    return { expected = expected, accepts = accepts, default = default }
  end
end

---@param value any
---@return boolean
local function is_string(value)
  return type(value) == "string"
end

---@param value any
---@return boolean
local function is_strings(value)
  return vim.islist(value) and vim.iter(value):all(is_string)
end

---@param value any
---@return boolean
local function is_map(value)
  return type(value) == "table" and vim.iter(vim.tbl_keys(value)):all(is_string)
end

local text, texts = kind("a string", is_string), kind("a list of strings", is_strings)
local command = kind("a list of strings, the program first", function(value)
  return is_strings(value) and #value > 0
end)
local flag = kind("true or false", function(value)
  return type(value) == "boolean"
end)
local positive = kind("a number above 0", function(value)
  return type(value) == "number" and value > 0
end)
local setting = kind("a string or a boolean", function(value)
  return is_string(value) or type(value) == "boolean"
end)
local key = kind("a key, a list of keys, or false", function(value)
  return value == false or is_string(value) or is_strings(value)
end)

---@param values string[]
---@param default? string
---@return reprise.Rule
local function one_of(values, default)
  return kind("one of " .. table.concat(values, ", "), function(value)
    return vim.list_contains(values, value)
  end)(default)
end

---@param fields table<string, reprise.Rule>
---@return reprise.Rule
local function record(fields)
  return { expected = "a table of named fields", accepts = is_map, fields = fields }
end

---@param each reprise.Rule
---@return reprise.Rule
local function map(each)
  return { expected = "a table with names as keys", accepts = is_map, each = each, default = {} }
end

local mcp_server = record({
  cmd = command(),
  env = map(text()),
  url = text(),
  type = one_of({ "http", "sse" }),
  headers = map(text()),
})
mcp_server.expected = "a table with `cmd` or `url`"
mcp_server.accepts = function(value)
  return is_map(value) and (command().accepts(value.cmd) or is_string(value.url))
end

M.agent = record({
  cmd = command(),
  env = map(text()),
  history = text(),
  install = text(),
  options = map(setting()),
  mcp_servers = map(mcp_server),
  additional_directories = texts(),
})
M.agent.accepts = function(value)
  return value == false or is_map(value)
end

local prompts = map(kind("a string, or false", function(value)
  return value == false or is_string(value)
end)())
prompts.default = {
  explain = "Explain @selection: what it does, and anything in it that is surprising.",
  fix = "Fix the causes of @diagnostics in @buffer, and change nothing else.",
  test = "Write tests for @selection in the style of this project's tests, and run them.",
  review = "Review @diff for bugs and risks, the worst first. Change nothing.",
  commit = "Write a commit message for @diff in the style of this project's log. Do not commit.",
}

M.options = record({
  agent = text(),
  agents = map(M.agent),
  data_dir = text(vim.fn.stdpath("data") .. "/reprise"),
  python = text(),
  mcp_servers = map(mcp_server),
  recall = flag(false),
  additional_directories = texts({}),
  follow = flag(false),
  markdown = one_of({ "rendered", "source" }, "rendered"),
  on_quit = one_of({ "stop", "continue" }, "stop"),
  detached = record({ notify = command(), request_timeout = positive(3600) }),
  prompts = prompts,
  panel = record({
    position = one_of({ "right", "left", "top", "bottom", "tab", "float" }, "right"),
    width = positive(0.4),
    height = positive(0.5),
    prompt_height = positive(3),
  }),
  review = record({ layout = one_of({ "tab", "inline" }, "tab") }),
  worktrees = record({ setup = command() }),
  keys = record(vim.tbl_map(function(actions)
    local fields = {}
    for _, action in ipairs(actions) do
      fields[action.name] = key(action.keys)
    end
    return record(fields)
  end, keys)),
  timeouts = record({
    start = positive(30),
    request = positive(60),
    cancel = positive(10),
    idle = positive(900),
    silence = positive(120),
  }),
  checkpoints = record({
    enabled = flag(true),
    max_files = positive(100000),
    max_file_mb = positive(100),
    max_folder_mb = positive(1024),
    keep_days = positive(30),
    keep_mb = positive(2048),
  }),
})

---@param rule reprise.Rule
---@return any
local function default_of(rule)
  return rule.fields and vim.tbl_map(default_of, rule.fields) or vim.deepcopy(rule.default)
end

---@return reprise.Options
function M.defaults()
  return default_of(M.options)
end

---@param rule? reprise.Rule
---@param value any
---@param path string
---@param problems string[]
---@return any valid The value without its wrong parts.
local function check(rule, value, path, problems)
  if not rule then
    table.insert(problems, ("there is no option `%s`"):format(path))
    return nil
  elseif not rule.accepts(value) then
    local name = path == "" and "the argument of setup()" or ("option `%s`"):format(path)
    local got = vim.inspect(value, { newline = " ", indent = "" })
    table.insert(problems, ("%s must be %s, not %s"):format(name, rule.expected, got))
    return nil
  elseif not value or not (rule.fields or rule.each) then
    return vim.deepcopy(value)
  end
  local valid = {}
  for name, item in vim.spairs(value) do
    local item_path = path == "" and name or path .. "." .. name
    valid[name] = check(rule.each or rule.fields[name], item, item_path, problems)
  end
  return valid
end

---@param options any
---@return table? valid, string[] problems
function M.check(options)
  local problems = {}
  return check(M.options, options, "", problems), problems
end

return M
