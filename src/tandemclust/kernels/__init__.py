"""Searches on rows in memory. They check no input and do not import scikit-learn."""
