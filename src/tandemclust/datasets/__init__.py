"""Generators and bundled tables."""

from tandemclust.datasets.bundled import TABLE_NAMES, load_table
from tandemclust.datasets.storms import make_rain_gauges, make_storms
from tandemclust.datasets.synthetic import make_hidden_clusters

__all__ = ["TABLE_NAMES", "load_table", "make_hidden_clusters", "make_rain_gauges", "make_storms"]
