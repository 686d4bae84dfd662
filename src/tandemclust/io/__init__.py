"""Tables in; model files and results out."""

from tandemclust.io.output import csv_text, write_files

__all__ = ["csv_text", "write_files"]
