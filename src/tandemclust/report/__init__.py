"""Explain a clustering: a summary as plain data, and a page made from it."""

from tandemclust.report.describe import summarize
from tandemclust.report.page import Code, Details, Section, Table, Verdict, render_page
from tandemclust.report.sections import render_html
from tandemclust.report.summary import Summary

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
