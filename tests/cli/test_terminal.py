import logging

import click

from tandemclust.cli.terminal import print_table, status_line


def test_the_status_line_shows_log_records_as_text(monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    with status_line():
        logging.getLogger("tandemclust.any").info("Fitting [red]3\x07 groups")
    shown = capsys.readouterr()
    assert "Fitting [red]3\\x07 groups" in shown.err
    assert shown.out == ""
    assert not logging.getLogger("tandemclust").handlers


def test_a_table_in_a_pipe_keeps_each_row_on_one_line(capsys):
    print_table(["[b]name", "n"], [["word " * 40 + ":smile:\n", 3]])
    header, _, row = capsys.readouterr().out.splitlines()
    assert header.startswith("[b]name")
    assert row.split()[-2:] == [":smile:\\n", "3"]


def test_a_table_in_a_terminal_folds_at_its_edge(capsys, monkeypatch):
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "40")
    print_table(["name", "n"], [["[b]word " * 20, 3]])
    shown = click.unstyle(capsys.readouterr().out)
    assert (shown.count("[b]word"), max(map(len, shown.splitlines()))) == (20, 40)
