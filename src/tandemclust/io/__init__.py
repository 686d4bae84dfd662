"""Tables in; model files and results out."""

from tandemclust.io.csv_writing import csv_text
from tandemclust.io.models import load, save
from tandemclust.io.options import ReadOptions
from tandemclust.io.output import write_files
from tandemclust.io.reading import read_table
from tandemclust.io.table import Table

__all__ = ["ReadOptions", "Table", "csv_text", "load", "read_table", "save", "write_files"]
