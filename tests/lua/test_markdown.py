import pytest

# Draws the current buffer, from its second row on, as the transcript does, and notes the marks.
SETUP = """
local markdown = require("reprise.render.markdown")
function _G.show(text)
  vim.api.nvim_buf_set_lines(0, 0, -1, false, vim.split("# not ours\\n" .. text, "\\n"))
  _G.region = { row = 1, count = vim.fn.line("$") - 1, version = 0, cache = {} }
end
function _G.append(text)
  vim.api.nvim_buf_set_text(0, -1, -1, -1, -1, vim.split(text, "\\n"))
  region.count, region.version = vim.fn.line("$") - 1, region.version + 1
  vim.cmd.redraw()
end
vim.api.nvim_set_decoration_provider(vim.api.nvim_create_namespace(""), {
  on_win = function(_, _, buf, top, bottom)
    _G.marks = {}
    if region then markdown.highlight(buf, region, top, bottom) end
  end,
})
"""
RECORD = """
local set_extmark = vim.api.nvim_buf_set_extmark
vim.api.nvim_buf_set_extmark = function(buf, namespace, row, column, mark)
  local last = mark.end_row == row and mark.end_col or -1
  local text = vim.fn.getline(row + 1):sub(column + 1, last):sub(1, 80)
  table.insert(marks, { text, mark.hl_group })
  return set_extmark(buf, namespace, row, column, mark)
end
"""

ANSWER = """## Plan
- [x] **bold** and *slanted*, `a*b*c`, ~~gone~~
1. [docs](https://example.com/a_(b)) or https://example.com/x_y_z.
snake_case_name, 2*3*4, \\*escaped\\* and 日本語 **太字**
> quoted
````text
```
**not bold**
````
  ```lua
  local answer = 42 --[[ a
  long comment ]]
  ```
```diff
+added
```
**after**"""


@pytest.fixture
def view(bare):
    bare.lua(RECORD + SETUP)
    return bare


def marks(view):
    return {tuple(mark) for mark in view.lua("vim.cmd('redraw!'); return marks") if mark[0]}


def test_markup_and_code_get_standard_groups(view):
    view.lua("show(...)", ANSWER)
    view.wait(lambda: ("42", "@number.lua") in marks(view))
    seen = marks(view)
    assert {m for m in seen if not m[1].endswith(".lua") and "```" not in m[0]} == {
        ("## Plan", "@markup.heading.2"),
        ("-", "@markup.list"),
        ("[x]", "@markup.list.checked"),
        ("**bold**", "@markup.strong"),
        ("*slanted*", "@markup.italic"),
        ("`a*b*c`", "@markup.raw"),
        ("~~gone~~", "@markup.strikethrough"),
        ("1.", "@markup.list"),
        ("[docs]", "@markup.link.label"),
        ("https://example.com/a_(b)", "@markup.link.url"),
        ("https://example.com/x_y_z", "@markup.link.url"),
        ("**太字**", "@markup.strong"),
        ("> quoted", "@markup.quote"),
        ("text", "@label"),
        ("**not bold**", "@markup.raw.block"),
        ("lua", "@label"),
        ("diff", "@label"),
        ("+added", "@diff.plus"),
        ("**after**", "@markup.strong"),
    }
    assert ("  long comment ]]", "@comment.lua") in seen
    assert view.lua("return vim.fn.screenattr(2, 1) ~= vim.fn.screenattr(1, 1)")


def test_streamed_text_ends_up_like_text_shown_at_once(view):
    view.lua("show(...)", ANSWER)
    view.wait(lambda: ("42", "@number.lua") in marks(view))
    expected = marks(view)
    view.lua("show(''); for _, c in ipairs(...) do append(c) end", list(ANSWER))
    view.wait(lambda: {tuple(m) for m in view.lua("return marks") if m[0]} == expected)


def test_the_language_is_carried_to_the_end_of_a_long_block(view):
    code = "".join(f"local n{n} = {n}\n" for n in range(20_000))
    view.lua("show(...)", f"```lua\n{code}```\n**{'x' * 1_000_000}")
    view.command("set nowrap | normal! G")
    view.wait(lambda: ("19999", "@number.lua") in marks(view))
    assert len(marks(view)) < 200


def test_code_block_finds_the_inside_of_a_fence(view):
    view.lua("show(...)", "text\n```c\na\nb\n```\n```\n```\n~~~\nstill streaming")
    code = "return { require('reprise.render.markdown').code_block(0, region, ...) }"
    found = [view.lua(code, row) for row in range(11)]
    assert found == [[], [], *[[3, 4]] * 4, [], [], [9, 9], [9, 9], []]
