"""Clusterers: k-means and its variants, medoids and mixtures."""
