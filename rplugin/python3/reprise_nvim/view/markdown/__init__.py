"""Markdown as lines: rendered, or as it was written."""

from reprise_nvim.view import libraries
from reprise_nvim.view.block import Growth, Style
from reprise_nvim.view.output import Output


def growth(style: Style) -> Growth:
    if libraries.missing():
        return Output(indent="")
    from reprise_nvim.view.markdown.flow import Flow

    return Flow(style)
