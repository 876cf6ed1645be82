"""A branch's title sets it apart, and quotes only turns that it holds."""

import pytest

from reprise_nvim.model import branch_titles


@pytest.mark.parametrize(
    ("source", "turn", "title"),
    [
        ("first", 2, "Branch 6, turn 2: next < one ‹ first"),
        ("first", 1, "Branch 6, turn 1: next < one"),
        ("Branch 2, turn 3: later ‹ first", 2, "Branch 6, turn 2: next < one ‹ first"),
        ("Branch 2, turn 1: anew", 2, "Branch 6, turn 2: next < one ‹ anew"),
    ],
)
def test_a_title_takes_the_next_number_and_only_its_first_prompt(source, turn, title):
    new = branch_titles.new(source, turn, [source, "Branch 5, turn 9"])
    assert branch_titles.with_prompt(new, "next ‹ one") == title
    assert branch_titles.with_prompt(title, "another") == title
    assert branch_titles.with_prompt("The user's name", "another") == "The user's name"
