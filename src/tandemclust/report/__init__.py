"""Explain a clustering: a summary as plain data, and a page made from it."""

from tandemclust.report.blocks import Code, Details, Section, TableBlock, Verdict
from tandemclust.report.describe import summarize
from tandemclust.report.page import render_page
from tandemclust.report.sections import render_html
from tandemclust.report.summary import Summary

# Within the package, `Table` is a table that was read from a file.
Table = TableBlock

__all__ = [
    "Code",
    "Details",
    "Section",
    "Summary",
    "Table",
    "Verdict",
    "render_html",
    "render_page",
    "summarize",
]
