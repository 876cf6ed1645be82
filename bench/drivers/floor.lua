-- The least a client can do: it decodes the agent's lines and appends their text to one buffer,
-- once for each batch of reads. It highlights nothing and stores nothing.
local M = {}

local diff = vim.text.diff or vim.diff
local command, agent, session_id, buf, win
local callbacks, last_id, pending, partial, queued = {}, 0, {}, "", false

local function flush()
  queued = false
  if #pending > 0 then
    local lines = vim.split(table.concat(pending), "\n", { plain = true })
    pending = {}
    vim.api.nvim_buf_set_text(buf, -1, -1, -1, -1, lines)
    vim.api.nvim_win_set_cursor(win, { vim.api.nvim_buf_line_count(buf), 0 })
  end
end

local function render(update)
  if update.sessionUpdate == "agent_message_chunk" then
    return update.content.text
  elseif update.sessionUpdate == "user_message_chunk" then
    return ("\n## You\n\n%s\n\n## Agent\n\n"):format(update.content.text)
  elseif update.sessionUpdate == "tool_call" then
    return update.title .. "\n"
  end
  local item = update.content[1]
  local body = item.type == "diff" and diff(item.oldText, item.newText) or item.content.text
  return "```\n" .. body .. "```\n\n"
end

local function on_stdout(_, data)
  local lines = vim.split(partial .. (data or ""), "\n", { plain = true })
  partial = table.remove(lines)
  for _, line in ipairs(lines) do
    local message = vim.json.decode(line)
    if message.method then
      pending[#pending + 1] = render(message.params.update)
    else
      vim.schedule_wrap(callbacks[message.id])(message.result)
      callbacks[message.id] = nil
    end
  end
  if not queued then
    queued = true
    vim.schedule(flush)
  end
end

local function request(method, params, callback)
  last_id = last_id + 1
  callbacks[last_id] = callback or function() end
  local message = { jsonrpc = "2.0", id = last_id, method = method, params = params }
  agent:write(vim.json.encode(message) .. "\n")
end

function M.setup(agent_command)
  command = agent_command
end

function M.open()
  buf = vim.api.nvim_create_buf(false, true)
  vim.bo[buf].undolevels = -1
  win = vim.api.nvim_open_win(buf, true, { split = "right" })
  agent = vim.system(command, { stdin = true, stdout = on_stdout })
  request("initialize", { protocolVersion = 1 }, function()
    request("session/new", { cwd = vim.uv.cwd(), mcpServers = {} }, function(result)
      session_id = result.sessionId
    end)
  end)
end

function M.ready()
  return session_id and not next(callbacks)
end

function M.send(text)
  request("session/prompt", { sessionId = session_id, prompt = { { type = "text", text = text } } })
end

function M.history()
  request("session/list", vim.empty_dict(), function(result)
    vim.ui.select(result.sessions, {
      format_item = function(session)
        return session.title
      end,
    }, function(session)
      session_id = session.sessionId
      request("session/load", { sessionId = session_id, cwd = vim.uv.cwd(), mcpServers = {} })
    end)
  end)
end

return M
