"""Reading the tab page of a race."""

COLUMNS = """
local found = {}
for _, win in ipairs(vim.api.nvim_tabpage_list_wins(0)) do
  local buf = vim.api.nvim_win_get_buf(win)
  if vim.t.reprise_race and vim.fn.win_gettype(win) == "" and vim.fn.win_id2win(win) > 1 then
    local bar = vim.api.nvim_eval_statusline(vim.wo[win].winbar, { winid = win, use_winbar = true })
    local lines = vim.api.nvim_buf_get_lines(buf, 0, -1, false)
    local text = table.concat(lines, "\\n")
    table.insert(found, { bar = bar.str, text = text, diff = vim.wo[win].diff })
  end
end
return found"""


def columns(editor, part="text"):
    return [column[part] for column in editor.lua(COLUMNS)]


def wait_states(editor, *states):
    def shown():
        bars = columns(editor, "bar")
        return len(bars) == len(states) and all(map(str.__contains__, bars, states))

    editor.wait(shown)
