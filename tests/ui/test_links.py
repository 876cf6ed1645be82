"""A page that points to another for a fact points to a place that exists."""

import re

from support.editor import ROOT

HELP = (ROOT / "doc/reprise.txt").read_text()
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / (name or page.name)
            assert target.exists() and (not anchor or anchor in anchors(target)), (page, name)


def test_the_help_and_the_pages_name_each_other_rightly():
    for name in re.findall(r"docs/\w+\.md", HELP):
        assert (ROOT / name).exists()
    for page in PAGES:
        for tag in re.findall(r"`:help (:?[rR]eprise[^`]*)`", page.read_text()):
            assert f"*{tag}*" in HELP, page
