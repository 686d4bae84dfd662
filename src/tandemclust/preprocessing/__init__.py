"""Fitted steps that turn one block of rows into another."""
