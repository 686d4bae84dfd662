"""Thresholds that the report still quotes."""

GAP_FOR_GROUPS, GAP_WITHOUT_FIT = 2.5, 4.0
